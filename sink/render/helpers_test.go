package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kube"
)

func TestMain(m *testing.M) { testcluster.Main(m, testcluster.WithCRDs(testcluster.NoCRDs)) }

const (
	post, patch, remove = "POST", "PATCH", "DELETE"
	name                = "search-milvus"
	markKey             = "routefeed/render-v1.default"
)

// A scene is a namespace with the example Milvus, and a stopped renderer for it.
type scene struct {
	*writertest.Process
	t       *testing.T
	cluster *testcluster.Cluster
	ns      string
	adapter source.Adapter
	kind    source.Resource
	options []render.Option
}

func newScene(t *testing.T, opts ...kube.Option) *scene {
	cluster := writertest.WithCRDs(t, "../../examples/crds/milvus.yaml")
	s := &scene{t: t, cluster: cluster, ns: cluster.Namespace(t), adapter: custom.Milvus(), kind: custom.MilvusResource}
	s.createMilvus()
	s.Process = writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		r, err := render.New(config, []source.Resource{s.kind}, append(s.options, render.WithNamespaces(s.ns))...)
		require.NoError(t, err)
		options := []routefeed.Option{routefeed.To(r), routefeed.Without("httproute", "grpcroute", "class", "attach", "grant", "endpoints")}
		if s.adapter != nil {
			options = append(options, routefeed.Adapt(s.adapter))
		}
		return options
	}, append(opts, kube.WithNamespaces(s.ns), kube.WithReferenceNamespaces(s.ns))...)
	return s
}

// running returns a scene whose Ingress has been rendered.
func running(t *testing.T) *scene {
	s := newScene(t)
	s.Start()
	s.Wrote(post)
	return s
}

func (s *scene) createMilvus() {
	s.cluster.ApplyIn(s.t, s.ns, writertest.File(s.t, "../../examples/custom-resources/milvus.yaml"))
}

func (s *scene) milvus() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "milvus.io/v1beta1", "kind": "Milvus"}}
	require.NoError(s.t, s.cluster.Client.Get(s.t.Context(), s.ns, "search", obj))
	return obj
}

func (s *scene) ingress() *networkingv1.Ingress {
	return testcluster.Get[networkingv1.Ingress](s.t, s.cluster, s.ns, name)
}

func (s *scene) ingressNames() (names []string) {
	var list networkingv1.IngressList
	require.NoError(s.t, s.cluster.Client.List(s.t.Context(), s.ns, &list))
	for _, ing := range list.Items {
		names = append(names, ing.Name)
	}
	return names
}

// frozen returns the sample Ingress as a manifest.
func (s *scene) frozen() string {
	return strings.ReplaceAll(writertest.File(s.t, "testdata/ingress-v1.yaml"), "UID", string(s.milvus().GetUID()))
}

func (s *scene) edit(obj source.Object, patch string) { writertest.Edit(s.t, s.cluster, obj, patch) }

func (s *scene) editSection(text string) {
	s.t.Helper()
	s.edit(s.milvus(), "spec: {components: {proxy: {ingress: "+text+"}}}")
}

func (s *scene) delete(obj source.Object, opts ...testcluster.Modifier) {
	s.t.Helper()
	require.NoError(s.t, s.cluster.Client.Delete(s.t.Context(), obj, opts...))
}
