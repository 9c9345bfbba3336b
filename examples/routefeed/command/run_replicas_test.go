package command_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// A replicaSet is a namespace with routes, and processes that write their status.
type replicaSet struct {
	*testing.T
	cluster *testcluster.Cluster
	ns      string
	routes  int

	mu      sync.Mutex
	written map[string]int // how often the server has taken each route's status
}

// A replicaProcess reaches the server through a proxy that counts its writes.
type replicaProcess struct {
	*exec.Cmd
	log    output
	admin  string
	writes atomic.Int32
	// killAt is the write of a status after which the process is killed, before
	// it hears the answer.
	killAt atomic.Int32
}

func (s *replicaSet) start() *replicaProcess {
	p, config := &replicaProcess{}, s.cluster.Config()
	server, err := url.Parse(config.Host)
	require.NoError(s, err)
	proxy := httputil.NewSingleHostReverseProxy(server)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(config)
	require.NoError(s, err)
	started := make(chan struct{})
	proxy.ModifyResponse = func(r *http.Response) error {
		if r.Request.Method == http.MethodPatch && r.StatusCode == http.StatusOK {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.written[path.Base(path.Dir(r.Request.URL.Path))]++
			if <-started; p.writes.Add(1) == p.killAt.Load() {
				assert.NoError(s, p.Process.Kill())
			}
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	s.Cleanup(front.Close)

	file := tempFile(s, "config.yaml", fmt.Sprintf(`
version: 1
sources: [{type: kube, config: {kubeconfig: %q, namespaces: [%s], referenceNamespaces: [%[2]s]}}]
sinks: [{type: status, config: {controller: example.com/%[2]s}}]
leaderElection: {type: lease, config: {namespace: %[2]s, duration: 6s}}
`, testcluster.Kubeconfig(s, &rest.Config{Host: front.URL}), s.ns))
	p.Cmd = exec.CommandContext(s.Context(), os.Args[0], "run", "--config", file, "--admin", "127.0.0.1:0")
	p.Env, p.Stderr = append(os.Environ(), asCommand+"=1"), &p.log
	require.NoError(s, p.Start())
	close(started)
	s.Cleanup(func() {
		_ = p.Wait() // it has been killed, unless the test has waited for it
		if s.Failed() {
			s.Log(p.log.String())
		}
	})
	p.admin = adminURL(s, &p.log)
	return p
}

// awaitAll waits until every route has one entry with the given ResolvedRefs,
// and until there are that many Events, each recorded once.
func (s *replicaSet) awaitAll(resolved bool, events int) {
	s.Helper()
	require.EventuallyWithT(s, func(c *assert.CollectT) {
		var routes gatewayv1.HTTPRouteList
		require.NoError(c, s.cluster.Client.List(context.Background(), s.ns, &routes))
		require.Len(c, routes.Items, s.routes)
		for _, r := range routes.Items {
			require.Len(c, r.Status.Parents, 1)
			require.True(c, meta.IsStatusConditionTrue(r.Status.Parents[0].Conditions, "Accepted"))
			require.Equal(c, resolved, meta.IsStatusConditionTrue(r.Status.Parents[0].Conditions, "ResolvedRefs"))
		}
	}, time.Minute, 100*time.Millisecond)
	var list corev1.EventList
	require.NoError(s, s.cluster.Client.List(s.Context(), s.ns, &list))
	assert.Len(s, list.Items, events)
	for _, e := range list.Items {
		assert.EqualValues(s, 1, e.Count, e.Name)
	}
}

func TestReplicasWriteOnceAndTakeOver(t *testing.T) {
	s := &replicaSet{T: t, cluster: testcluster.Shared(t), routes: 30, written: map[string]int{}}
	s.ns = s.cluster.Namespace(t)
	const header = "---\napiVersion: gateway.networking.k8s.io/v1\nkind: "
	s.cluster.ApplyIn(t, s.ns, strings.ReplaceAll(header+"GatewayClass\nmetadata: {name: $NS}\nspec: {controllerName: example.com/$NS}\n"+
		header+"Gateway\nmetadata: {name: edge}\nspec: {gatewayClassName: $NS, listeners: [{name: http, port: 80, protocol: HTTP}]}", "$NS", s.ns))
	first := s.start()
	awaitPage(t, first.admin+"/metrics", "routefeed_leader 1")
	second := s.start()
	second.log.await(t, "another replica leads")
	for i := range s.routes {
		s.cluster.ApplyIn(t, s.ns, fmt.Sprintf(header+"HTTPRoute\nmetadata: {name: r%d}\n"+
			"spec: {parentRefs: [{name: edge}], hostnames: [r%[1]d.test], rules: [{backendRefs: [{name: cart, port: 80}]}]}", i))
	}
	s.awaitAll(false, s.routes)
	awaitPage(t, first.admin+"/metrics", `routefeed_sink_backlog{sink="status"} 0`)
	awaitPage(t, second.admin+"/metrics", fmt.Sprint("routefeed_routes ", s.routes)) // a follower keeps its own table
	awaitPage(t, second.admin+"/readyz", "200 ready")
	assert.EqualValues(t, s.routes, first.writes.Load())
	assert.Zero(t, second.writes.Load())

	first.killAt.Store(int32(s.routes + 5))
	s.cluster.ApplyIn(t, s.ns, "apiVersion: v1\nkind: Service\nmetadata: {name: cart}\nspec: {clusterIP: None, ports: [{port: 80}]}")
	require.ErrorContains(t, first.Wait(), "killed")
	s.awaitAll(true, 2*s.routes)
	assert.Positive(t, second.writes.Load())

	require.NoError(t, second.Process.Signal(syscall.SIGTERM))
	require.NoError(t, second.Wait())
	assert.Nil(t, testcluster.Get[coordinationv1.Lease](t, s.cluster, s.ns, "routefeed").Spec.HolderIdentity)
	s.mu.Lock()
	defer s.mu.Unlock()
	for route, writes := range s.written {
		assert.LessOrEqual(t, writes, 2, "%s has changed twice", route)
	}
}
