package testcluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

func TestApplyWithStatus(t *testing.T) {
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, `
---
# An empty document.
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
status: {loadBalancer: {ingress: [{hostname: lb.example.com}]}}
`)
	ingress := testcluster.Get[networkingv1.Ingress](t, c, ns, "web")
	assert.Equal(t, "lb.example.com", ingress.Status.LoadBalancer.Ingress[0].Hostname)
}

func TestUserThroughRelayAndKubeconfig(t *testing.T) {
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	user := c.User(t, source.Permission{Resource: "configmaps", Verbs: []string{"create", "list"}, Namespace: ns})
	relay := testcluster.NewRelay(t, user.Config)
	config, err := clientcmd.BuildConfigFromFlags("", testcluster.Kubeconfig(t, relay.Config))
	require.NoError(t, err)
	writes := testcluster.CountWrites(config)
	client, err := testcluster.NewClient(writes.Config)
	require.NoError(t, err)
	create := func(ns string) error {
		return client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ns, GenerateName: "a"}})
	}

	require.NoError(t, create(ns))
	require.NoError(t, client.List(t.Context(), ns, &corev1.ConfigMapList{}))
	assert.Equal(t, []string{"POST /api/v1/namespaces/" + ns + "/configmaps"}, writes.Requests())
	assert.True(t, apierrors.IsForbidden(create("default")))

	relay.Cut()
	require.Error(t, create(ns))
	relay.Restore()
	require.NoError(t, create(ns))

	user.Revoke(t)
	assert.True(t, apierrors.IsForbidden(create(ns)))
}
