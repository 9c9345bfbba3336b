package kubeclient_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func connect(t *testing.T, config *rest.Config) *kubeclient.Server {
	server, err := kubeclient.Connect(config)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

type formatSpy struct {
	http.RoundTripper
	last atomic.Value
}

func (s *formatSpy) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.RoundTripper.RoundTrip(req)
	if err == nil {
		s.last.Store(resp.Header.Get("Content-Type"))
	}
	return resp, err
}

func TestEveryFormOfObject(t *testing.T) {
	const objects = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {}}`
	with := func(r source.Resource, edit func(*source.Resource)) source.Resource {
		edit(&r)
		return r
	}
	untyped := func(r *source.Resource) { r.Object, r.List = nil, nil }
	for name, test := range map[string]struct {
		resource        source.Resource
		version, format string
	}{
		"built-in":              {kinds.Service, "v1", "protobuf"},
		"custom":                {kinds.HTTPRoute, "v1", "json"},
		"older version":         {with(kinds.HTTPRoute, func(r *source.Resource) { r.Versions = []string{"v9", "v1beta1"} }), "v1beta1", "json"},
		"no list type":          {with(kinds.Service, func(r *source.Resource) { r.List = nil }), "v1", "json"},
		"unstructured built-in": {with(kinds.Service, untyped), "v1", "json"},
		"unstructured custom":   {with(kinds.HTTPRoute, untyped), "v1", "json"},
		"metadata of built-in":  {kinds.Metadata(kinds.Service), "v1", "protobuf"},
		"metadata of custom":    {kinds.Metadata(kinds.HTTPRoute), "v1", "protobuf"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, ctx := testcluster.Shared(t), t.Context()
			ns := c.Namespace(t)
			c.ApplyIn(t, ns, objects)
			spy, config := &formatSpy{}, c.Config()
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				spy.RoundTripper = next
				return spy
			})
			client, err := connect(t, config).Client(ctx, test.resource)
			require.NoError(t, err)
			assert.Equal(t, test.version, client.Version)
			check := func(obj any, err error) source.Object {
				t.Helper()
				require.NoError(t, err)
				require.IsType(t, test.resource.New(), obj)
				assert.Equal(t, "web", obj.(source.Object).GetName())
				assert.Equal(t, test.resource.Kind.Kind, obj.(source.Object).GetObjectKind().GroupVersionKind().Kind)
				return obj.(source.Object)
			}

			listed, page, err := client.List(ctx, ns, metav1.ListOptions{})
			require.NoError(t, err)
			require.Len(t, listed, 1)
			check(listed[0], nil)
			assert.Contains(t, spy.last.Load(), test.format)

			changes, err := client.Watch(ctx, ns, metav1.ListOptions{ResourceVersion: page.ResourceVersion})
			require.NoError(t, err)
			defer changes.Stop()
			check(client.Patch(ctx, ns, "web", types.MergePatchType, []byte(`{"metadata": {"labels": {"a": "b"}}}`), metav1.PatchOptions{}))
			change := <-changes.ResultChan()
			require.Equal(t, watch.Modified, change.Type, change.Object)
			assert.Equal(t, "b", check(change.Object, nil).GetLabels()["a"])
			if strings.HasPrefix(name, "metadata") {
				return
			}

			obj := check(client.Get(ctx, ns, "web"))
			obj.SetLabels(nil)
			assert.Empty(t, check(client.Update(ctx, obj, metav1.UpdateOptions{})).GetLabels())
			_, err = client.Update(ctx, obj, metav1.UpdateOptions{}, "status")
			assert.True(t, apierrors.IsConflict(err), err)

			err = client.Delete(ctx, ns, "web", *metav1.NewPreconditionDeleteOptions("another"))
			assert.True(t, apierrors.IsConflict(err), err)
			require.NoError(t, client.Delete(ctx, ns, "web", *metav1.NewPreconditionDeleteOptions(string(obj.GetUID()))))
			obj.SetResourceVersion("")
			check(client.Create(ctx, obj, metav1.CreateOptions{}))
		})
	}
}

func TestNotServed(t *testing.T) {
	server := connect(t, testcluster.Shared(t).Config())
	for _, group := range []string{"example.com", kinds.Gateway.Kind.Group} {
		_, err := server.Client(t.Context(), source.Resource{Kind: source.Kind{Group: group, Kind: "Widget"}, Plural: "widgets", Versions: []string{"v1"}})
		assert.ErrorIs(t, err, kubeclient.ErrNotServed)
	}
}

func TestListableHasEachKindOnce(t *testing.T) {
	all, silent, err := connect(t, testcluster.Shared(t).Config()).Listable(t.Context())
	require.NoError(t, err)
	assert.Empty(t, silent)
	byKind := map[source.Kind]source.Resource{}
	for _, r := range all {
		assert.NotContains(t, byKind, r.Kind)
		byKind[r.Kind] = r
	}
	for _, want := range []source.Resource{kinds.Service, kinds.HTTPRoute, kinds.IngressClass} {
		assert.Equal(t, source.Resource{Kind: want.Kind, Plural: want.Plural, Versions: []string{"v1"}, ClusterScoped: want.ClusterScoped}, byKind[want.Kind])
	}
	assert.NotContains(t, byKind, source.Kind{Group: "authentication.k8s.io", Kind: "TokenReview"}, "it can only be created")
}
