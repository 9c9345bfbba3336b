package kube_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

// beforeFault and meanwhile are the objects before a fault and the changes
// that the feed misses during it.
var beforeFault = gatewayYAML + httpRouteYAML("steady", "steady-route.test", "steady") + ingressYAML("steady", "steady.test", "steady") +
	doomed + ingressYAML("edited", "edited.test", "old") + ingressYAML("giver", "moved.test", "giver")

var doomed = ingressYAML("doomed", "doomed.test", "doomed") + httpRouteYAML("doomed", "doomed-route.test", "doomed")

func meanwhile(t *testing.T, c *testcluster.Cluster, ns string) {
	c.ApplyIn(t, ns, ingressYAML("edited", "edited.test", "new")+ingressYAML("taker", "moved.test", "taker"))
	c.DeleteIn(t, ns, doomed+ingressYAML("giver", "moved.test", "giver"))
}

func startReading(t *testing.T, src source.Source) *liveFeed {
	f := startFeed(t, src)
	f.keepReading("steady.test", "steady")
	f.keepReading("steady-route.test", "steady")
	f.keepReading("moved.test", "giver", "taker")
	return f
}

func (f *liveFeed) requireCaughtUp() {
	f.t.Helper()
	f.await("doomed.test", "")
	f.await("doomed-route.test", "")
	f.await("edited.test", "new")
	f.await("moved.test", "taker")
	f.requireRecovered()
}

func TestChangesMissedDuringAnOutage(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, beforeFault)
	relay := testcluster.NewRelay(t, c.Config())
	f := startReading(t, kube.New(relay.Config, kube.WithNamespaces(ns)))

	relay.Cut()
	f.awaitTrouble(relay.Config.Host)
	meanwhile(t, c, ns)
	assert.Equal(t, "doomed", f.target("doomed.test"), "the last known state")
	relay.Restore()
	f.requireCaughtUp()
}

func TestRelistIsOneStepOfDifferences(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	gone, reborn := ingressYAML("gone", "a.test", "a"), ingressYAML("reborn", "b.test", "b")
	c.ApplyIn(t, ns, gone+reborn+ingressYAML("same", "c.test", "c"))
	relay := testcluster.NewRelay(t, c.Config())
	var expired atomic.Bool
	config := intercept(relay.Config, func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if query := req.URL.Query(); !query.Has("watch") || query.Has("sendInitialEvents") {
			expired.Store(false)
		} else if expired.Load() {
			answer := httptest.NewRecorder()
			answer.WriteHeader(http.StatusGone)
			return answer.Result(), nil
		}
		return next.RoundTrip(req)
	})
	r := record(t, kube.New(config, kube.WithNamespaces(ns)), source.Watch{Resource: kinds.Ingress, Routes: true})
	r.expect("put gone", "put reborn", "put same")
	r.expect("complete")

	relay.Cut()
	r.expect("down")
	c.DeleteIn(t, ns, gone+reborn)
	c.ApplyIn(t, ns, reborn)
	expired.Store(true)
	relay.Restore()
	r.skipOutage()
	r.expect("delete reborn", "put reborn", "delete gone")
	r.expect("healthy")
}

func TestExpiredWatch(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, beforeFault)
	var expire, listed atomic.Bool
	var paused, resume sync.WaitGroup
	paused.Add(1)
	resume.Add(1)
	config := intercept(c.Config(), func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if query := req.URL.Query(); query.Has("watch") && strings.HasSuffix(req.URL.Path, "/httproutes") {
			query.Set("timeoutSeconds", "2")
			if !query.Has("sendInitialEvents") && expire.Swap(false) {
				paused.Done()
				resume.Wait()
				query.Set("resourceVersion", "1") // older than the CRD, whereas Ingresses are remembered from the start
			}
			req.URL.RawQuery = query.Encode()
		}
		if query := req.URL.Query(); strings.HasSuffix(req.URL.Path, "/httproutes") && (!query.Has("watch") || query.Has("sendInitialEvents")) {
			listed.Store(true)
		}
		return next.RoundTrip(req)
	})
	f := startReading(t, kube.New(config, kube.WithNamespaces(ns)))

	expire.Store(true)
	paused.Wait()
	meanwhile(t, c, ns)
	listed.Store(false)
	resume.Done()
	f.await("doomed-route.test", "")
	assert.True(t, listed.Load(), "the server has refused the watch, rather than replayed its history")
	f.requireCaughtUp()
}

func TestRightsRevokedAndRestored(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, beforeFault)
	read := source.Permission{Group: "*", Resource: "*", Verbs: []string{"list", "watch"}}
	user := c.User(t, read)
	relay := testcluster.NewRelay(t, user.Config)
	f := startReading(t, kube.New(relay.Config, kube.WithNamespaces(ns)))

	user.Revoke(t)
	relay.Cut() // open watches outlive their rights
	relay.Restore()
	f.awaitTrouble("forbidden")
	meanwhile(t, c, ns)

	user.Grant(t, source.Permission{Group: "networking.k8s.io", Resource: "*", Verbs: read.Verbs})
	f.await("edited.test", "new")
	assert.NotEmpty(t, f.trouble(), "other kinds are still forbidden")
	user.Grant(t, read)
	f.requireCaughtUp()
}

func TestKindDeniedByAStartingServer(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, httpRouteYAML("web", "a.test", "web"))
	var denying, starting, removed atomic.Bool
	relay := testcluster.NewRelay(t, c.Config())
	config := intercept(relay.Config, func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		answer := httptest.NewRecorder()
		switch {
		case starting.Load() && req.URL.Path == "/readyz":
			answer.WriteHeader(http.StatusInternalServerError)
		case removed.Load() && strings.Contains(req.URL.Path, "/customresourcedefinitions/"):
			req.URL.Path += "-removed"
			return next.RoundTrip(req)
		case denying.Load() && strings.Contains(req.URL.Path, "/gateway.networking.k8s.io/"):
			answer.WriteHeader(http.StatusNotFound)
		default:
			return next.RoundTrip(req)
		}
		return answer.Result(), nil
	})
	r := record(t, kube.New(config, kube.WithNamespaces(ns)), source.Watch{Resource: kinds.HTTPRoute, Routes: true})
	r.expect("put web")
	r.expect("complete")
	deny := func(until string) {
		denying.Store(true)
		relay.Cut()
		relay.Restore()
		for {
			if err := r.expect("down")[0].Err; strings.Contains(err.Error(), until) {
				return
			}
		}
	}

	starting.Store(true)
	deny("not ready")
	starting.Store(false)
	assert.ErrorContains(t, r.expect("down")[0].Err, "does not serve")
	denying.Store(false)
	r.skipOutage()
	r.expect("healthy")

	// A kind that is not served is unknown, until the server says that it has no CRD.
	deny("does not serve this kind in v1")
	removed.Store(true)
	r.expect("delete web")
	r.expect("healthy")
	assert.True(t, r.expect("complete")[0].Unserved)
	denying.Store(false)
	r.expect("put web")
	assert.False(t, r.expect("complete")[0].Unserved)
}

func TestARefusedWatchGoesOnWithoutAList(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	var lists atomic.Int32
	relay := testcluster.NewRelay(t, c.Config())
	config := intercept(relay.Config, func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if query := req.URL.Query(); strings.HasSuffix(req.URL.Path, "/ingresses") && (!query.Has("watch") || query.Has("sendInitialEvents")) {
			lists.Add(1)
		}
		return next.RoundTrip(req)
	})
	r := record(t, kube.New(config, kube.WithNamespaces(ns)), source.Watch{Resource: kinds.Ingress, Routes: true})
	r.expect("complete")
	c.ApplyIn(t, ns, ingressYAML("before", "a.test", "a"))
	r.expect("put before")
	before := lists.Load()

	relay.Cut()
	r.expect("down")
	c.ApplyIn(t, ns, ingressYAML("during", "b.test", "b"))
	relay.Restore()
	r.skipOutage()
	r.expect("healthy")
	r.expect("put during")
	assert.Equal(t, before, lists.Load())
}

func TestABusyServerIsLeftAloneForAsLongAsItAsks(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	times := make(chan time.Time, 100)
	config := intercept(c.Config(), func(req *http.Request, next http.RoundTripper) (*http.Response, error) {
		if strings.HasSuffix(req.URL.Path, "/ingresses") {
			if times <- time.Now(); len(times) == 1 {
				answer := httptest.NewRecorder()
				answer.Header().Set("Retry-After", "1")
				answer.Header().Set("Content-Type", "application/json")
				answer.WriteHeader(http.StatusTooManyRequests)
				fmt.Fprint(answer, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "TooManyRequests", "code": 429}`)
				return answer.Result(), nil
			}
		}
		return next.RoundTrip(req)
	})
	record(t, kube.New(config, kube.WithNamespaces(c.Namespace(t))), source.Watch{Resource: kinds.Ingress, Routes: true}).expect("complete")
	refused, again := <-times, <-times
	assert.GreaterOrEqual(t, again.Sub(refused), time.Second)
}

// These faults disturb the whole server, so they take turns on their own.
func TestFaultsOfTheServer(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, testcluster.WithCRDs(testcluster.NoCRDs))
	c.Apply(t, ingressYAML("steady", "steady.test", "steady"))
	// No rights on CRDs.
	user := c.User(t, kube.New(nil).Permissions(startFeed(t, kube.New(c.Config())).Watches())...)
	f := startFeed(t, kube.New(user.Config))
	f.keepReading("steady.test", "steady")
	require.Empty(t, f.trouble())

	t.Log("the CRDs are installed late")
	c.InstallCRDs(t, testcluster.Standard, "gatewayclasses", "gateways", "httproutes")
	c.Apply(t, beforeFault)
	f.await("steady-route.test", "steady")

	t.Log("a CRD is removed and installed again")
	c.RemoveCRD(t, "httproutes.gateway.networking.k8s.io")
	f.await("steady-route.test", "")
	f.requireRecovered()
	c.InstallCRDs(t, testcluster.Standard, "httproutes")
	c.Apply(t, beforeFault)
	f.await("steady-route.test", "steady")
	f.requireRecovered()

	t.Log("ReferenceGrant is served in v1, and then as in older releases, only in v1beta1")
	c.InstallCRDs(t, testcluster.Standard, "referencegrants")
	ch := newChain(c.Namespace(t), c.Namespace(t))
	c.Apply(t, ch.namespace+ch.route+ch.gateway+ch.service+ch.slice+ch.grant)
	f.awaitChain(served)
	require.NoError(t, c.Client.List(t.Context(), "", &gatewayv1.ReferenceGrantList{}))
	older := testcluster.Get[apiextensionsv1.CustomResourceDefinition](t, c, "", "referencegrants.gateway.networking.k8s.io")
	older.Spec.Versions = slices.DeleteFunc(older.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name == "v1" })
	require.Len(t, older.Spec.Versions, 1)
	older.ResourceVersion = "" // the server may still write its status
	require.NoError(t, c.Client.Merge(t.Context(), older))
	require.Eventually(t, func() bool {
		err := c.Client.List(t.Context(), "", &gatewayv1.ReferenceGrantList{})
		return apierrors.IsNotFound(err)
	}, patience, tick)
	for _, f := range []*liveFeed{f, f.fresh()} {
		c.Delete(t, ch.grant)
		f.awaitChain("not-permitted")
		c.Apply(t, ch.grant)
		f.awaitChain(served)
	}

	t.Log("the server is killed and restarted")
	f.keepReading("steady-route.test", "steady")
	f.keepReading("moved.test", "giver", "taker")
	c.Kill()
	f.awaitTrouble("connection refused")
	c.Restart(t)
	meanwhile(t, c, "default")
	f.requireCaughtUp()
}
