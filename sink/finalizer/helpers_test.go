package finalizer_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

const (
	ours = "routefeed/routes-v1.default"
	gone = "(gone)"
)

// ingress returns an Ingress for the host NAME.test, with more metadata.
func ingress(name, metadata string) string {
	return fmt.Sprintf(`
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s, %s}
spec:
  rules:
    - host: %[1]s.test
      http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}
`, name, metadata)
}

// A store is a remote sink that outlives its feeds, and that can be down.
type store struct {
	*feedtest.Recorder
	down     atomic.Bool
	failures atomic.Int32
}

func (s *store) Apply(ctx context.Context, b *sink.Batch) error {
	if s.down.Load() {
		s.failures.Add(1)
		return errors.New("down")
	}
	return s.Recorder.Apply(ctx, b)
}

// A rig runs feeds on one namespace, as a user with just the rights that they
// declare. They leave out the Ingresses with the label "skip".
type rig struct {
	*testing.T
	*writertest.Process
	cluster   *testcluster.Cluster
	namespace string
	store     *store
	options   []finalizer.Option
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, cluster: testcluster.Shared(t)}
	r.namespace = r.cluster.Namespace(t)
	r.store = &store{Recorder: feedtest.NewRecorder(sink.Needs{Remote: true, Backoff: func(int) time.Duration { return 20 * time.Millisecond }})}
	r.Process = writertest.New(t, r.cluster, func(config *rest.Config) []routefeed.Option {
		f, err := finalizer.New(config, append(r.options, finalizer.WithNamespaces(r.namespace))...)
		require.NoError(t, err)
		return []routefeed.Option{
			routefeed.Without("httproute", "grpcroute", "attach", "grant", "endpoints"),
			routefeed.Resolve(group.New(group.WithoutParams())), routefeed.To(r.store, routefeed.Named("store")), routefeed.To(f),
		}
	}, kube.WithNamespaces(r.namespace), kube.WithSelector("!skip"))
	return r
}

func (r *rig) start(opts ...finalizer.Option) {
	r.options = opts
	r.Start()
}

func (r *rig) apply(manifests string) { r.cluster.ApplyIn(r, r.namespace, manifests) }
func (r *rig) delete(name string)     { r.cluster.DeleteIn(r, r.namespace, ingress(name, "")) }

// has waits until an Ingress has just these finalizers, or is gone.
func (r *rig) has(name string, want ...string) {
	r.Helper()
	writertest.Eventually(r.T, func(c *assert.CollectT) {
		var ing networkingv1.Ingress
		if err := r.cluster.Client.Get(r.Context(), r.namespace, name, &ing); apierrors.IsNotFound(err) {
			ing.Finalizers = []string{gone}
		} else {
			require.NoError(c, err)
		}
		assert.ElementsMatch(c, want, ing.Finalizers, name)
	})
}

func (r *rig) stored() (names []string) {
	for _, route := range feedtest.Items[*source.IngressValues](r.store.Recorder) {
		names = append(names, route.Origin.Name)
	}
	return names
}

// stores waits until the store has the routes of just these Ingresses.
func (r *rig) stores(want ...string) {
	r.Helper()
	writertest.Eventually(r.T, func(c *assert.CollectT) { assert.ElementsMatch(c, want, r.stored()) })
}

// stuck waits until the store, which is down, has been tried again and again,
// and the finalizer has had its chance to act too early.
func (r *rig) stuck() {
	r.Helper()
	before := r.store.failures.Load()
	writertest.Eventually(r.T, func(c *assert.CollectT) { assert.Greater(c, r.store.failures.Load(), before+2) })
	r.Idle("finalizer")
}
