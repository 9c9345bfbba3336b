package policystatus_test

import (
	"fmt"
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

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/upstream"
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
	*writertest.Process
	cluster   *testcluster.Cluster
	namespace string
	apisix    *apisixtest.Server
	options   []apisix.Option
	extra     []routefeed.Option
}

func newRig(t *testing.T, options ...apisix.Option) *rig {
	r := &rig{T: t, cluster: writertest.WithCRDs(t, "../../examples/crds/apisixupstream.yaml"), apisix: apisixtest.Start(t), options: options}
	r.namespace = r.cluster.Namespace(t)
	r.Process = writertest.New(t, r.cluster, func(config *rest.Config) []routefeed.Option {
		upstreams, err := apisix.New(r.apisix.URL, func() (string, error) { return apisixtest.Key, nil },
			append(r.options, apisix.WithResync(tick), apisix.WithRetry(tick, tick))...)
		require.NoError(t, err)
		writer, err := policystatus.New(config, policystatus.WithNamespaces(r.namespace))
		require.NoError(t, err)
		return append(r.extra, routefeed.Without("httproute", "grpcroute", "class", "attach", "grant"), routefeed.Resolve(upstream.New(upstream.WithSubsets())),
			routefeed.To(upstreams), routefeed.To(writer))
	}, kube.WithNamespaces(r.namespace), kube.WithReferenceNamespaces(r.namespace))
	return r
}

func (r *rig) apply(manifest string)  { r.cluster.ApplyIn(r.T, r.namespace, manifest) }
func (r *rig) delete(manifest string) { r.cluster.DeleteIn(r.T, r.namespace, manifest) }

func (r *rig) awaitUpstream(want, id string, path ...string) {
	r.Helper()
	writertest.Eventually(r.T, func(t *assert.CollectT) { assert.Equal(t, want, r.apisix.Get(id, path...)) })
}

func (r *rig) policy(t require.TestingT) (*unstructured.Unstructured, []metav1.Condition) {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "apisix.apache.org/v2", "kind": "ApisixUpstream"}}
	require.NoError(t, r.cluster.Client.Get(r.Context(), r.namespace, "cart", obj))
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
	writertest.Eventually(r.T, func(t *assert.CollectT) {
		obj, conditions := r.policy(t)
		c := meta.FindStatusCondition(conditions, "ResourcesAvailable")
		require.NotNil(t, c)
		assert.Equal(t, map[bool]string{true: "True ResourcesSynced", false: "False ResourceSyncAborted"}[available], string(c.Status)+" "+c.Reason)
		assert.Contains(t, c.Message, message)
		assert.Equal(t, obj.GetGeneration(), c.ObservedGeneration)
		assert.NotZero(t, c.LastTransitionTime)
		accepted := meta.FindStatusCondition(conditions, "Accepted")
		require.NotNil(t, accepted)
		assert.Equal(t, c.Status, accepted.Status)
		assert.Contains(t, map[bool][]string{true: {"Accepted"}, false: {"InvalidSpec", "SyncFailed"}}[available], accepted.Reason)
	})
}

func (r *rig) events(t require.TestingT) (events []string) {
	var list corev1.EventList
	require.NoError(t, r.cluster.Client.List(r.Context(), r.namespace, &list))
	for _, e := range list.Items {
		events = append(events, fmt.Sprintf("%s %s %s/%s x%d", e.Type, e.Reason, e.InvolvedObject.Kind, e.InvolvedObject.Name, e.Count))
	}
	return events
}

// rest waits until the writer is idle and the APISIX sink has resynced thrice.
func (r *rig) rest() {
	r.Helper()
	lists := r.apisix.Lists()
	writertest.Eventually(r.T, func(t *assert.CollectT) { assert.Greater(t, r.apisix.Lists(), lists+3) })
	r.Idle("policystatus")
}

// writesOf returns what f makes the feed write, to the cluster and to APISIX.
func (r *rig) writesOf(f func()) (cluster, apisix []string) {
	r.Helper()
	r.rest()
	r.Writes()
	before := len(r.apisix.Writes())
	f()
	r.rest()
	return r.Writes(), r.apisix.Writes()[before:]
}

func (r *rig) restart() {
	r.Stop()
	r.Start()
}
