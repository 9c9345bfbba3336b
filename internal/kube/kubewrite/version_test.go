package kubewrite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source"
)

func TestAVersionThatIsNoLongerServedIsNotAMissingObject(t *testing.T) {
	cluster := testcluster.Shared(t)
	serve := func(v2, v1 string) {
		const rest = "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
		cluster.Apply(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: moths.example.com},
			spec: {group: example.com, scope: Namespaced, names: {kind: Moth, plural: moths}, versions: [
				{name: v2, served: `+v2+`, storage: false, `+rest+`}, {name: v1, served: `+v1+`, storage: true, `+rest+`}]}}`)
	}
	moths := source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Moth"}, Plural: "moths", Versions: []string{"v2", "v1"}}
	origin := &source.Origin{Ref: source.Ref{Namespace: cluster.Namespace(t)}}
	c := kubewrite.New(cluster.Config(), "test")
	defer c.Close()
	readsAs := func(version string) {
		writertest.Eventually(t, func(ct *assert.CollectT) {
			obj, err := c.Get(t.Context(), moths, origin.Namespace, origin.Name)
			assert.False(t, apierrors.IsNotFound(err))
			require.NoError(ct, err)
			assert.Equal(ct, "example.com/"+version, obj.(*unstructured.Unstructured).GetAPIVersion())
		})
	}

	serve("true", "true")
	writertest.Eventually(t, func(ct *assert.CollectT) {
		c.Close() // so that it asks again, until both versions are listed
		obj, err := c.Create(t.Context(), moths, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "example.com/v2", "kind": "Moth", "metadata": map[string]any{"namespace": origin.Namespace, "generateName": "a"},
		}})
		require.NoError(ct, err)
		origin.Name = obj.GetName()
		assert.Equal(ct, "example.com/v2", obj.(*unstructured.Unstructured).GetAPIVersion())
	})
	readsAs("v2")
	serve("false", "true")
	readsAs("v1")

	label := func(obj source.Object) error { obj.SetLabels(map[string]string{"a": "b"}); return nil }
	_, err := c.Modify(t.Context(), moths, origin, label, "status")
	require.ErrorContains(t, err, "has no subresource status")

	serve("false", "false")
	writertest.Eventually(t, func(ct *assert.CollectT) {
		_, err := c.Modify(t.Context(), moths, origin, label)
		assert.ErrorIs(ct, err, kubeclient.ErrNotServed)
	})
}
