package faults

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

// The tests that disturb the whole server are not parallel.

func TestServerKilledAndRestarted(t *testing.T) {
	s := newScene(t)
	relay := testcluster.NewRelay(t, s.cluster.Config())
	r := s.start(relay.Config)

	relay.Cut() // so that the server dies with changes that the feed has not seen
	s.change()
	s.cluster.Kill()
	restart := sync.OnceFunc(func() { s.cluster.Restart(t) })
	defer restart()
	relay.Restore()
	r.awaitTrouble(relay.Config.Host)
	assert.Equal(t, "doomed@2", r.lookUp("doomed.test"), "the last known state")

	t.Log("the other source goes on")
	s.write("late.yaml", ingress("late", "steady"))
	r.awaitRoute("late.test", "steady@1")

	t.Log("a feed that starts without the cluster prunes nothing of it")
	late := s.follow(routefeed.From(s.clusterSource(s.cluster.Config()), routefeed.Named("cluster"), routefeed.Optional()))
	s.await(func(c *assert.CollectT) {
		assert.True(c, late.sinkStatus("remote").Synced && late.sinkStatus("apisix").Synced)
	})
	assert.Contains(t, s.apisix.IDs(), s.upstream("doomed"))

	restart()
	r.awaitChange()
	late.awaitChange()
	r.requireEqualsRebuild()
	s.await(func(c *assert.CollectT) { assert.Equal(c, feedtest.Dump(r.table), feedtest.Dump(late.table)) })
}

func TestWatchExpiresByCompaction(t *testing.T) {
	s := newScene(t)
	w := &ingressWatches{}
	config := s.cluster.Config()
	config.Timeout = feedtest.Patience // the source must not give up on the watch that is held
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchTransport{w, next} })
	r := s.start(config)
	// A watch that ends without any event is followed by a list, not by another watch.
	s.apply(ingress("first", "steady"))
	r.awaitRoute("first.test", "steady@1")

	w.gate.Lock()
	resume := sync.OnceFunc(w.gate.Unlock)
	defer resume()
	require.NoError(t, w.current.Load().Close())
	s.change()
	s.cluster.Compact(t)
	assert.Equal(t, "steady@1", r.lookUp("edited.test"), "no watch of Ingresses is open")
	resume()

	r.awaitChange()
	assert.True(t, w.expired.Load(), "the server has answered that the watch has expired")
	r.requireEqualsRebuild()
}

// ingressWatches lets a test end the watch of Ingresses as a server would, hold
// the next one back, and see its answer.
type ingressWatches struct {
	gate    sync.RWMutex
	current atomic.Pointer[watchBody]
	expired atomic.Bool
}

type watchTransport struct {
	*ingressWatches
	next http.RoundTripper
}

func (w watchTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if path.Base(req.URL.Path) != "ingresses" || !req.URL.Query().Has("watch") {
		return w.next.RoundTrip(req)
	}
	w.gate.RLock()
	defer w.gate.RUnlock()
	ctx, end := context.WithCancel(req.Context())
	response, err := w.next.RoundTrip(req.WithContext(ctx))
	if err != nil {
		end()
		return nil, err
	}
	body := &watchBody{ingressWatches: w.ingressWatches, body: response.Body, end: end}
	w.current.Store(body)
	response.Body = body
	return response, nil
}

type watchBody struct {
	*ingressWatches
	body io.ReadCloser
	end  context.CancelFunc
	read []byte
}

func (b *watchBody) Read(p []byte) (int, error) {
	n, err := b.body.Read(p)
	if b.read = append(b.read, p[:n]...); bytes.Contains(b.read, []byte(metav1.StatusReasonExpired)) {
		b.expired.Store(true)
	}
	if err != nil {
		err = io.EOF
	}
	return n, err
}

func (b *watchBody) Close() error {
	b.end()
	return b.body.Close()
}

func TestCRDRemovedAndInstalledAgain(t *testing.T) {
	s := newScene(t)
	grpc := gatewayRoute("GRPCRoute", "grpc", "steady")
	s.apply(grpc)
	relay := testcluster.NewRelay(t, s.cluster.Config())
	r := s.start(relay.Config)
	routes := r.table.Len()
	awaitRoutes := func(n int) { s.await(func(c *assert.CollectT) { assert.Equal(c, n, r.table.Len()) }) }

	for _, unseen := range []bool{false, true} {
		t.Log("the removal falls into an outage:", unseen)
		if unseen {
			relay.Cut()
		}
		s.cluster.RemoveCRD(t, "grpcroutes.gateway.networking.k8s.io")
		relay.Restore()
		awaitRoutes(routes - 1)
		r.requireEqualsRebuild()

		s.cluster.InstallCRDs(t, testcluster.Standard, "grpcroutes")
		s.apply(grpc)
		awaitRoutes(routes)
	}
	r.requireEqualsRebuild()
}

func TestRightsRevokedAndRestored(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	read := source.Permission{Group: "*", Resource: "*", Verbs: []string{"list", "watch"}}
	user := s.cluster.User(t, read)
	relay := testcluster.NewRelay(t, user.Config)
	r := s.start(relay.Config)

	user.Revoke(t)
	relay.Cut() // open watches outlive their rights
	relay.Restore()
	r.awaitTrouble("forbidden")
	s.change()
	r.awaitResyncs()
	assert.Equal(t, "doomed@2", r.lookUp("doomed.test"), "the last known state")
	assert.Contains(t, s.apisix.IDs(), s.upstream("doomed"))

	user.Grant(t, read)
	r.awaitChange()
	r.requireEqualsRebuild()
}
