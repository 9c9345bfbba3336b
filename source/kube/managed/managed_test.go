package managed_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	managerlog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	managermetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/kube/managed"
)

func TestMain(m *testing.M) {
	managerlog.SetLogger(logr.Discard()) // without one it prints a stack trace after 30 seconds
	testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs))
}

func ingress(host string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s},
 spec: {rules: [{host: %[1]s, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`, host)
}

// A writer notes whether it runs.
type writer struct{ running atomic.Bool }

func (*writer) Needs() sink.Needs                        { return sink.Needs{LeaderOnly: true} }
func (*writer) Apply(context.Context, *sink.Batch) error { return nil }

func (w *writer) Run(ctx context.Context, _ *sink.Control) error {
	w.running.Store(true)
	defer w.running.Store(false)
	<-ctx.Done()
	return nil
}

type replica struct {
	manager.Manager
	t      *testing.T
	probes string
	table  *memory.Table
	writer writer
}

// newReplica returns a manager for one namespace, which also holds its Lease.
func newReplica(t *testing.T, config *rest.Config, namespace string, elect bool) *replica {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	r := &replica{t: t, table: memory.New(), probes: free.Addr().String()}
	r.Manager, err = manager.New(config, manager.Options{
		Cache:   cache.Options{DefaultNamespaces: map[string]cache.Config{namespace: {}}},
		Metrics: metricsserver.Options{BindAddress: "0"}, HealthProbeBindAddress: r.probes,
		LeaderElection: elect, LeaderElectionNamespace: namespace, LeaderElectionID: "test", LeaderElectionReleaseOnCancel: true,
		LeaseDuration: new(10 * time.Minute), RenewDeadline: new(5 * time.Minute), RetryPeriod: new(200 * time.Millisecond),
	})
	require.NoError(t, err)
	return r
}

func (r *replica) feed(src source.Source) *routefeed.Feed {
	feed, err := routefeed.New(routefeed.From(src), routefeed.To(r.table), routefeed.To(&r.writer), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(r.t, err)
	return feed
}

func (r *replica) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- r.Start(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(r.t, <-ended)
	})
	r.t.Cleanup(stop)
	return stop
}

func (r *replica) await(host string, routed bool) {
	r.t.Helper()
	writertest.Eventually(r.t, func(c *assert.CollectT) {
		_, err := r.table.Get(host, "/")
		assert.Equal(c, routed, err == nil, "%s: %v", host, err)
	})
}

func (r *replica) awaitProbe(status int) {
	r.t.Helper()
	writertest.Eventually(r.t, func(c *assert.CollectT) {
		resp, err := http.Get("http://" + r.probes + "/readyz")
		require.NoError(c, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		assert.Equal(c, status, resp.StatusCode, "%s", body)
	})
}

func (r *replica) awaitWriter() {
	r.t.Helper()
	writertest.Eventually(r.t, func(c *assert.CollectT) { assert.True(c, r.writer.running.Load()) })
}

func TestEveryReplicaHasRoutesAndOnlyTheLeaderWrites(t *testing.T) {
	cluster := testcluster.Shared(t)
	for name, add := range map[string]func(r *replica, name string) error{
		"managed.Add": func(r *replica, name string) error { return managed.Add(r, name, r.feed(managed.Source(r))) },
		"mgr.Add":     func(r *replica, _ string) error { return r.Add(r.feed(kube.New(cluster.Config()))) },
	} {
		t.Run(name, func(t *testing.T) {
			ns := cluster.Namespace(t)
			cluster.ApplyIn(t, ns, ingress("old."+ns))
			first, second := newReplica(t, cluster.Config(), ns, true), newReplica(t, cluster.Config(), ns, true)
			require.NoError(t, add(first, "first"))
			require.NoError(t, add(second, "second"))
			stopFirst := first.start()
			first.awaitWriter()
			second.start()
			second.await("old."+ns, true)

			cluster.ApplyIn(t, ns, ingress("new."+ns))
			cluster.DeleteIn(t, ns, ingress("old."+ns))
			for _, r := range []*replica{first, second} {
				r.await("new."+ns, true)
				r.await("old."+ns, false)
			}
			assert.False(t, second.writer.running.Load(), "a follower writes")

			stopFirst()
			assert.False(t, first.writer.running.Load(), "the writer outlives its manager")
			second.awaitWriter()
			cluster.ApplyIn(t, ns, ingress("later."+ns))
			second.await("later."+ns, true)
		})
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheManagersCacheMetricsAndProbesAreShared(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns, config := cluster.Namespace(t), cluster.Config()
	cluster.ApplyIn(t, ns, ingress("shop.test"))
	var watches atomic.Int32
	gate := make(chan struct{})
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			switch r.URL.Path {
			case "/api/v1/namespaces/" + ns + "/services":
				select {
				case <-gate:
				case <-r.Context().Done():
				}
			case "/apis/networking.k8s.io/v1/namespaces/" + ns + "/ingresses":
				if r.URL.Query().Has("sendInitialEvents") { // each informer starts with one
					watches.Add(1)
				}
			}
			return next.RoundTrip(r)
		})
	})
	r := newReplica(t, config, ns, false)
	_, err := r.GetCache().GetInformer(t.Context(), &networkingv1.Ingress{}) // as a controller does
	require.NoError(t, err)
	require.NoError(t, managed.Add(r, "routes", r.feed(managed.Source(r))))
	require.ErrorContains(t, managed.Add(r, "routes", r.feed(managed.Source(r))), `"routes"`)
	r.start()
	r.awaitProbe(http.StatusInternalServerError)
	close(gate)
	r.awaitProbe(http.StatusOK)
	r.awaitWriter()
	assert.EqualValues(t, 1, watches.Load())

	families, err := managermetrics.Registry.Gather()
	require.NoError(t, err)
	routes := map[string]float64{}
	for _, family := range families {
		if family.GetName() == "routefeed_routes" {
			for _, m := range family.GetMetric() {
				routes[m.GetLabel()[0].GetValue()] = m.GetGauge().GetValue()
			}
		}
	}
	assert.Equal(t, map[string]float64{"routes": 1}, routes)

	t.Log("CRDs may come later, and need not be in the scheme")
	cluster.InstallCRDs(t, testcluster.Standard, "gatewayclasses", "gateways", "httproutes")
	cluster.ApplyIn(t, ns, `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: late},
 spec: {parentRefs: [{name: edge}], hostnames: [late.test], rules: [{backendRefs: [{name: web, port: 80}]}]}}`)
	r.await("late.test", true)
}

func TestAMissingRightStopsTheManager(t *testing.T) {
	cluster := testcluster.Shared(t)
	r := newReplica(t, cluster.User(t).Config, cluster.Namespace(t), false)
	require.NoError(t, managed.Add(r, "routes", r.feed(managed.Source(r, managed.WithSyncTimeout(time.Second)))))
	require.ErrorContains(t, r.Start(t.Context()), "the rights to list and watch")
}
