package policystatus_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/apisixtest"
	"github.com/routefeed/routefeed/internal/feedtest"
	"github.com/routefeed/routefeed/internal/testcluster"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/sink/policystatus"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

const (
	service = `{apiVersion: v1, kind: Service, metadata: {name: cart}, spec: {clusterIP: None, ports: [{name: http, port: 80}]}}`
	tick    = 20 * time.Millisecond
)

func policy(spec string) string {
	return `{apiVersion: apisix.apache.org/v2, kind: ApisixUpstream, metadata: {name: cart}, spec: ` + spec + `}`
}

func slice(address string) string {
	return `{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: cart, labels: {kubernetes.io/service-name: cart}}, addressType: IPv4,
		ports: [{name: http, port: 8080}], endpoints: [{addresses: [` + address + `], targetRef: {kind: Pod, name: one}}]}`
}

// A rig runs the resolver, the APISIX sink and the writer in one namespace, as a
// user with just the rights that they declare.
type rig struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	apisix    *apisixtest.Server
	options   []apisix.Option
	extra     []routefeed.Option
	user      *testcluster.User
	writes    *testcluster.Writes
	feed      *routefeed.Feed
	stop      func()
}

func newRig(t *testing.T, options ...apisix.Option) *rig {
	r := &rig{T: t, cluster: testcluster.Shared(t), apisix: apisixtest.Start(t), options: options}
	crd, err := os.ReadFile("../../examples/crds/apisixupstream.yaml")
	require.NoError(t, err)
	r.cluster.Apply(t, string(crd))
	r.namespace = r.cluster.Namespace(t)
	src := r.build(&rest.Config{})
	r.user = r.cluster.User(t, slices.Concat(src.Permissions(r.feed.Watches()), r.feed.Permissions())...)
	r.writes = testcluster.CountWrites(r.user.Config)
	return r
}

func (r *rig) build(config *rest.Config) *kube.Source {
	src := kube.New(config, kube.WithNamespaces(r.namespace), kube.WithReferenceNamespaces(r.namespace))
	upstreams, err := apisix.New(r.apisix.URL, func() (string, error) { return apisixtest.Key, nil },
		append(r.options, apisix.WithResync(tick), apisix.WithRetry(tick, tick))...)
	require.NoError(r, err)
	r.feed, err = routefeed.New(append(r.extra, routefeed.From(src), routefeed.Without("httproute", "grpcroute", "class", "attach", "grant"),
		routefeed.Resolve(upstream.New(upstream.WithSubsets())), routefeed.To(upstreams), routefeed.To(policystatus.New(config)),
		routefeed.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(r, err)
	return src
}

func (r *rig) run() {
	r.build(r.writes.Config)
	ctx, cancel := context.WithCancel(r.Context())
	feed := r.feed
	require.NoError(r, feed.Start(ctx))
	r.stop = sync.OnceFunc(func() {
		cancel()
		assert.NoError(r, feed.Wait())
	})
	r.Cleanup(r.stop)
}

func (r *rig) apply(manifest string)  { r.cluster.ApplyIn(r.T, r.namespace, manifest) }
func (r *rig) delete(manifest string) { r.cluster.DeleteIn(r.T, r.namespace, manifest) }

func (r *rig) await(check func(*assert.CollectT)) {
	r.Helper()
	require.EventuallyWithT(r, check, feedtest.Patience, tick)
}

func (r *rig) awaitUpstream(want, id string, path ...string) {
	r.Helper()
	r.await(func(t *assert.CollectT) { assert.Equal(t, want, r.apisix.Get(id, path...)) })
}

func (r *rig) policy(t require.TestingT) (*unstructured.Unstructured, []metav1.Condition) {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apisix.apache.org/v2", "kind": "ApisixUpstream"}}
	require.NoError(t, r.cluster.Client.Get(r.Context(), client.ObjectKey{Namespace: r.namespace, Name: "cart"}, obj))
	var typed struct {
		Status struct {
			Conditions []metav1.Condition `json:"conditions"`
		} `json:"status"`
	}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &typed))
	return obj, typed.Status.Conditions
}

// awaitCondition waits for the condition of the current generation.
func (r *rig) awaitCondition(available bool, message string) {
	r.Helper()
	r.await(func(t *assert.CollectT) {
		obj, conditions := r.policy(t)
		c := meta.FindStatusCondition(conditions, "ResourcesAvailable")
		require.NotNil(t, c)
		assert.Equal(t, map[bool]string{true: "True ResourcesSynced", false: "False ResourceSyncAborted"}[available], string(c.Status)+" "+c.Reason)
		assert.Contains(t, c.Message, message)
		assert.Equal(t, obj.GetGeneration(), c.ObservedGeneration)
		assert.NotZero(t, c.LastTransitionTime)
	})
}

func (r *rig) events(t require.TestingT) (events []string) {
	var list corev1.EventList
	require.NoError(t, r.cluster.Client.List(r.Context(), &list, client.InNamespace(r.namespace)))
	for _, e := range list.Items {
		events = append(events, fmt.Sprintf("%s %s %s/%s x%d", e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Count))
	}
	return events
}

// rest waits until the writer is idle and the APISIX sink has resynced thrice.
func (r *rig) rest() {
	r.Helper()
	lists := r.apisix.Lists()
	r.await(func(t *assert.CollectT) {
		assert.Greater(t, r.apisix.Lists(), lists+3)
		sinks := r.feed.Status().Sinks
		writer := sinks[slices.IndexFunc(sinks, func(s sink.SinkStatus) bool { return s.Name == "policystatus" })]
		assert.True(t, writer.Synced && writer.Backlog == 0)
	})
}

// writesOf returns what f makes the feed write, to the cluster and to APISIX.
func (r *rig) writesOf(f func()) (cluster, apisix []string) {
	r.Helper()
	r.rest()
	c, a := r.writes.Count(), len(r.apisix.Writes())
	f()
	r.rest()
	return r.writes.Requests()[c:], r.apisix.Writes()[a:]
}

func (r *rig) restart() {
	r.stop()
	r.run()
}
