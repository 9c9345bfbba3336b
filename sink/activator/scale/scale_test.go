package scale_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/sink/activator/scale"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

func workload(kind string, replicas int) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: web}, spec: {replicas: %d, selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`, kind, replicas)
}

func newScaler(t *testing.T, config *rest.Config, opts ...scale.Option) *scale.Scaler {
	s, err := scale.New(config, opts...)
	require.NoError(t, err)
	return s
}

func TestWakeWritesOnceWithTheDeclaredRights(t *testing.T) {
	cluster := testcluster.Shared(t)
	web := activator.Workload{Namespace: cluster.Namespace(t), Name: "web"}
	cluster.ApplyIn(t, web.Namespace, workload("Deployment", 0))
	user := cluster.User(t)
	writes := testcluster.CountWrites(user.Config)
	scaler := newScaler(t, writes.Config)
	assert.True(t, apierrors.IsForbidden(scaler.Wake(t.Context(), web)))

	user.Grant(t, scaler.Permissions()...)
	require.NoError(t, scaler.Wake(t.Context(), web))
	require.NoError(t, scaler.Wake(t.Context(), web))
	assert.EqualValues(t, 1, *testcluster.Get[appsv1.Deployment](t, cluster, web.Namespace, "web").Spec.Replicas)
	assert.Equal(t, []string{"PUT /apis/apps/v1/namespaces/" + web.Namespace + "/deployments/web/scale"}, writes.Requests())

	err := scaler.Wake(t.Context(), activator.Workload{Namespace: web.Namespace, Name: "gone"})
	assert.True(t, apierrors.IsNotFound(err))
	assert.ErrorContains(t, err, "scale deployments.apps "+web.Namespace+"/gone")
}

func TestAnotherKindAndCount(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	cluster.ApplyIn(t, ns, workload("StatefulSet", 0))
	scaler := newScaler(t, cluster.Config(), scale.WithResource(appsv1.SchemeGroupVersion.WithResource("statefulsets")), scale.WithReplicas(3))
	require.NoError(t, scaler.Wake(t.Context(), activator.Workload{Namespace: ns, Name: "web"}))
	assert.EqualValues(t, 3, *testcluster.Get[appsv1.StatefulSet](t, cluster, ns, "web").Spec.Replicas)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestWakeDoesNotUndoAnAutoscaler(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	cluster.ApplyIn(t, ns, workload("Deployment", 0))
	autoscale := sync.OnceFunc(func() { cluster.ApplyIn(t, ns, workload("Deployment", 5)) })
	config := cluster.Config()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				autoscale()
			}
			return next.RoundTrip(r)
		})
	})
	require.NoError(t, newScaler(t, config).Wake(t.Context(), activator.Workload{Namespace: ns, Name: "web"}))
	assert.EqualValues(t, 5, *testcluster.Get[appsv1.Deployment](t, cluster, ns, "web").Spec.Replicas)
}

func TestBadSettings(t *testing.T) {
	_, err := scale.New(&rest.Config{}, scale.WithReplicas(0))
	assert.ErrorContains(t, err, "use at least 1")
	_, err = scale.New(nil)
	assert.ErrorContains(t, err, "nil")
}
