package testcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/routefeed/routefeed/source"
)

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
// namespace and name none go into the given one. A status is applied too, and
// a CRD is waited for.
func (c *Cluster) ApplyIn(t testing.TB, namespace, manifests string) {
	t.Helper()
	objects, err := decode(manifests, namespace)
	require.NoError(t, err)
	require.NoError(t, c.apply(objects))
}

func (c *Cluster) apply(objects []*unstructured.Unstructured) error {
	for _, obj := range objects {
		if resource, err := c.Client.resource(context.Background(), obj.GroupVersionKind()); err == nil && !resource.Namespaced {
			obj.SetNamespace("")
		}
		send := func(with ...Modifier) error {
			return c.Client.write(context.Background(), "PATCH", obj.DeepCopy(), append(with, named(obj.GetName()),
				contentType(types.ApplyPatchType), Param("fieldManager", "testcluster"), Param("force", "true"))...)
		}
		err := send()
		switch _, hasStatus := obj.Object["status"]; {
		case err == nil && obj.GetKind() == crdKind:
			err = await(func() error { return c.discovered(obj) })
		case err == nil && hasStatus:
			err = send(Status)
		}
		if err != nil {
			return fmt.Errorf("apply %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

// Delete is [Cluster.DeleteIn] the namespace "default".
func (c *Cluster) Delete(t testing.TB, manifests string) {
	t.Helper()
	c.DeleteIn(t, "default", manifests)
}

// DeleteIn deletes the objects that YAML documents name, if they exist.
func (c *Cluster) DeleteIn(t testing.TB, namespace, manifests string) {
	t.Helper()
	objects, err := decode(manifests, namespace)
	require.NoError(t, err)
	for _, obj := range objects {
		if err := c.Client.Delete(context.Background(), obj); !apierrors.IsNotFound(err) {
			require.NoError(t, err, "delete %s %s", obj.GetKind(), obj.GetName())
		}
	}
}

// Get reads an object that must exist, as in Get[corev1.Service](t, c, "shop", "cart").
// Use [Cluster.Client] to wait for one.
func Get[T any, P interface {
	*T
	source.Object
}](t require.TestingT, c *Cluster, namespace, name string) P {
	obj := P(new(T))
	require.NoError(t, c.Client.Get(context.Background(), namespace, name, obj))
	return obj
}

// decode gives the namespace to every object without one.
func decode(manifests, namespace string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		obj := &unstructured.Unstructured{}
		switch err := documents.Decode(&obj); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case obj != nil && obj.Object != nil:
			obj.SetNamespace(cmp.Or(obj.GetNamespace(), namespace))
			objects = append(objects, obj)
		}
	}
}
