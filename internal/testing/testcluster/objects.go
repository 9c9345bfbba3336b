package testcluster

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fieldOwner = client.FieldOwner("testcluster")

// Namespace creates a namespace that no other test uses, and returns its name.
func (c *Cluster) Namespace(t testing.TB) string {
	t.Helper()
	ns := &corev1.Namespace{}
	ns.GenerateName = "test-"
	require.NoError(t, c.Client.Create(context.Background(), ns))
	return ns.Name
}

// Apply is [Cluster.ApplyIn] the namespace "default".
func (c *Cluster) Apply(t testing.TB, manifests string) {
	t.Helper()
	c.ApplyIn(t, "default", manifests)
}

// ApplyIn applies YAML documents on the server, in order. Objects that need a
// namespace and name none go into the given one. A status is applied too.
func (c *Cluster) ApplyIn(t testing.TB, namespace, manifests string) {
	t.Helper()
	for _, obj := range c.decode(t, namespace, manifests) {
		// Applying overwrites its argument with the server's answer.
		copyOf := client.ApplyConfigurationFromUnstructured(obj.DeepCopy())
		err := c.Client.Apply(context.Background(), copyOf, fieldOwner, client.ForceOwnership)
		if _, hasStatus := obj.Object["status"]; hasStatus && err == nil {
			err = c.Client.Status().Apply(context.Background(), client.ApplyConfigurationFromUnstructured(obj), fieldOwner, client.ForceOwnership)
		}
		require.NoError(t, err, "apply %s %s", obj.GetKind(), obj.GetName())
	}
}

// Delete is [Cluster.DeleteIn] the namespace "default".
func (c *Cluster) Delete(t testing.TB, manifests string) {
	t.Helper()
	c.DeleteIn(t, "default", manifests)
}

// DeleteIn deletes the objects that YAML documents name, if they exist.
func (c *Cluster) DeleteIn(t testing.TB, namespace, manifests string) {
	t.Helper()
	for _, obj := range c.decode(t, namespace, manifests) {
		err := client.IgnoreNotFound(c.Client.Delete(context.Background(), obj))
		require.NoError(t, err, "delete %s %s", obj.GetKind(), obj.GetName())
	}
}

// Get reads an object that must exist, as in Get[corev1.Service](t, c, "shop", "cart").
// Use [Cluster.Client] to wait for one.
func Get[T any, P interface {
	*T
	client.Object
}](t require.TestingT, c *Cluster, namespace, name string) P {
	obj := P(new(T))
	require.NoError(t, c.Client.Get(context.Background(), client.ObjectKey{Namespace: namespace, Name: name}, obj))
	return obj
}

func (c *Cluster) decode(t testing.TB, namespace, manifests string) []*unstructured.Unstructured {
	t.Helper()
	var objects []*unstructured.Unstructured
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		obj := &unstructured.Unstructured{}
		err := documents.Decode(&obj)
		if errors.Is(err, io.EOF) {
			return objects
		}
		require.NoError(t, err)
		if obj == nil || obj.Object == nil {
			continue
		}
		namespaced, err := c.Client.IsObjectNamespaced(obj)
		require.NoError(t, err)
		if namespaced && obj.GetNamespace() == "" {
			obj.SetNamespace(namespace)
		}
		objects = append(objects, obj)
	}
}
