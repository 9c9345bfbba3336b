package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kube"
)

func TestLifeOfAKindThatOnlyJSONPathDescribes(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	sites := source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Site"}, Plural: "sites", Versions: []string{"v1"}}
	p := writertest.New(t, cluster, func(config *rest.Config) []routefeed.Option {
		adapter, err := custom.FromPaths(sites, custom.Paths{When: "{.spec.public}", Rules: []custom.RulePaths{
			{Each: "{.spec.apps}", Hosts: "{$.spec.domains}", Path: "{.mount}", Service: "{.name}", Port: "{.port} ?? 80"},
		}})
		require.NoError(t, err)
		r, err := render.New(config, []source.Resource{sites}, render.WithNamespaces(ns))
		require.NoError(t, err)
		return []routefeed.Option{routefeed.Bare(), routefeed.Adapt(adapter), routefeed.To(r)}
	}, kube.WithNamespaces(ns), kube.WithReferenceNamespaces(ns))
	site := strings.Replace(writertest.File(t, "../../examples/custom-resources/site.yaml"), "press", ns, 1)
	apply := func(changes ...string) { cluster.Apply(t, strings.NewReplacer(changes...).Replace(site)) }
	port := func() int32 {
		return testcluster.Get[networkingv1.Ingress](t, cluster, ns, "blog").Spec.Rules[0].HTTP.Paths[1].Backend.Service.Port.Number
	}
	const blog, news = "Site blog.example.com", "Site news.example.com"

	t.Log("create, with a CRD that comes after the start")
	p.Start()
	writertest.WithCRDs(t, "../../examples/crds/site.yaml")
	apply()
	p.Claims(blog, blog, news, news)
	p.Wrote(post)
	assert.EqualValues(t, 8080, port())

	t.Log("change")
	apply("8080", "9090")
	p.Wrote(patch)
	assert.EqualValues(t, 9090, port())

	t.Log("break: the other routes stay in the feed, and the Ingress as it is")
	apply("/comments", "[a, {b: c}]")
	p.Findings("spec.apps[1].mount[1]: a single value is expected")
	p.Claims(blog, news)
	p.Wrote()

	t.Log("mend")
	apply()
	p.Findings()
	p.Wrote(patch)

	t.Log("restart")
	p.Stop()
	p.Start()
	p.Claims(blog, blog, news, news)
	p.Wrote()

	t.Log("guard: an Ingress without the annotation would let everybody in")
	apply("metadata:\n", "metadata:\n  annotations: {nginx.ingress.kubernetes.io/auth-url: 'http://login'}\n")
	p.Wrote(remove)
	apply()
	p.Wrote(post)

	t.Log("turn off and on, and delete")
	apply("public: true", "public: false")
	p.Wrote(remove)
	apply()
	p.Wrote(post)
	cluster.Delete(t, site)
	p.Wrote(remove)
	p.Claims()
}
