package routefeed_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink/hostcache"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/ingress"
)

func annotatedIngress(annotation string) string {
	return `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, annotations: {` + annotation + `}},
 spec: {rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`
}

type mapCache map[string][]string

func (c mapCache) Set(host, _ string, targets []string) error { c[host] = targets; return nil }
func (c mapCache) Delete(host, _ string, _ []string) error    { delete(c, host); return nil }

func TestNoSinkSkipsAnUnreadGuardUnlessItStandsBehindTheController(t *testing.T) {
	cache, behindCache, behind := mapCache{}, mapCache{}, memory.New()
	f := feedtest.Start(t, routefeed.Bare(), routefeed.Adapt(ingress.New()), routefeed.To(hostcache.New(cache), routefeed.Named("cache")),
		routefeed.To(behind, routefeed.BehindController()), routefeed.To(hostcache.New(behindCache), routefeed.BehindController()))
	for annotation, guarded := range map[string]bool{
		"nginx.ingress.kubernetes.io/auth-url: 'http://login'":           true,
		"nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8": true,
		"nginx.ingress.kubernetes.io/enable-modsecurity: 'true'":         true,
		"nginx.ingress.kubernetes.io/configuration-snippet: 'deny all;'": true,
		"ingress.kubernetes.io/auth-tls-secret: ca":                      true,
		"alb.ingress.kubernetes.io/wafv2-acl-arn: arn":                   true,
		"traefik.ingress.kubernetes.io/router.middlewares: login":        true,
		"konghq.com/plugins: key-auth":                                   true,
		"plugins.konghq.com: key-auth":                                   true,
		"haproxy.org/allow-list: 10.0.0.0/8":                             true,
		"nginx.ingress.kubernetes.io/enable-modsecurity: 'false'":        false,
		"alb.ingress.kubernetes.io/auth-type: none":                      false,
		"example.com/auth-url: 'http://login'":                           false,
	} {
		f.Apply(annotatedIngress(annotation))
		names, _ := f.Table.Get("a.test", "/")
		assert.Equal(t, guarded, names == nil, annotation)
		assert.Equal(t, guarded, cache["a.test"] == nil, annotation)
		names, _ = behind.Get("a.test", "/")
		assert.Equal(t, [][]string{{"web"}, {"web"}}, [][]string{names, behindCache["a.test"]}, annotation)

		var findings []string
		for _, finding := range f.Findings() {
			findings = append(findings, fmt.Sprint(finding.Severity, " ", finding.Code))
		}
		assert.Equal(t, map[bool][]string{true: {"warning unmodelled", "error unapplied"}}[guarded], findings, annotation)
	}
}

func TestTheAnnotationsThatACustomResourceAsksForGuardItsRoutes(t *testing.T) {
	f := feedtest.Start(t, routefeed.Adapt(custom.Milvus()))
	f.Apply(`{apiVersion: milvus.io/v1beta1, kind: Milvus, metadata: {name: db}, spec: {components: {standalone: {ingress: {
 hosts: [db.test], annotations: {nginx.ingress.kubernetes.io/auth-url: 'http://login'}}}}}}`)
	require.NotNil(t, f.Match("http://db.test/"))
	assert.True(t, f.Match("http://db.test/").Guarded())
}

type bringing struct {
	source.Adapter
	resolve.Resolver
	brought resolve.Resolver
}

func (b bringing) Resolvers() []resolve.Resolver { return []resolve.Resolver{b.brought} }

func TestAnAdapterBringsResolvers(t *testing.T) {
	appends := func(name string) resolve.Resolver {
		return resolve.New(resolve.Description{Name: name}, func(o *resolve.Object) error {
			for i := range o.Routes {
				o.Routes[i].Name += name
			}
			return nil
		})
	}
	apps := source.Resource{Kind: source.Kind{Group: "test", Kind: "App"}, Plural: "apps", Versions: []string{"v1"}}
	adapter := routefeed.Adapt(bringing{source.NewAdapter(apps, func(_ *unstructured.Unstructured, d *source.Draft) error {
		d.Routes = []source.IngressValues{{Path: "/"}}
		return nil
	}), appends("own "), appends("brought")})
	for want, more := range map[string][]routefeed.Option{"own brought": nil, "own ": {routefeed.Without("brought")}} {
		f := feedtest.Start(t, slices.Concat(more, []routefeed.Option{adapter})...)
		f.Apply("{apiVersion: test/v1, kind: App, metadata: {name: a}}")
		assert.Equal(t, want, f.Match("http://a.test/").Name)
	}
}
