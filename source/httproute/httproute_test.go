package httproute_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/adaptertest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/httproute"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

func TestCases(t *testing.T)         { adaptertest.Run(t, httproute.New(), cases()) }
func TestCasesOnServer(t *testing.T) { adaptertest.RunOnServer(t, httproute.New(), cases()) }
func FuzzAdapt(f *testing.F)         { adaptertest.Fuzz(f, httproute.New(), cases()) }

const gatewayGroup = "gateway.networking.k8s.io"

func TestEveryField(t *testing.T) {
	d := adaptertest.Adapt(t, httproute.New(), `parentRefs:
- {name: edge}
- {kind: ListenerSet, namespace: infra, name: extra, sectionName: https, port: 443}
hostnames: ['*.example']
rules:
- name: api
  matches:
  - path: {type: RegularExpression, value: '/v[0-9]'}
    method: PUT
    headers: [{name: x-team, value: a}, {name: X-Team, value: ignored}]
    queryParams: [{name: q, value: a}, {name: Q, type: RegularExpression, value: b+}]
  filters:
  - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: a, value: b}], add: [{name: c, value: d}], remove: [e]}}
  - {type: URLRewrite, urlRewrite: {hostname: inner, path: {type: ReplaceFullPath, replaceFullPath: "/a b\n"}}}
  - {type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 81}, percent: 0}}
  - type: CORS
    cors: {allowOrigins: ['https://*.example'], allowMethods: [GET], allowHeaders: ['*'], exposeHeaders: [f], allowCredentials: true}
  backendRefs:
  - {name: old, port: 80, weight: 0}
  - {name: new, namespace: other, port: 8080, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [g]}}]}
  timeouts: {request: 0s, backendRequest: 1m30s}
  retry: {attempts: 3, codes: [503], backoff: 100ms}`)

	assert.Equal(t, &source.Binding{Gateways: true, Hostnames: []string{"*.example"}, Parents: []source.ParentRef{
		{Group: gatewayGroup, Kind: "Gateway", Name: "edge"},
		{Group: gatewayGroup, Kind: "ListenerSet", Namespace: "infra", Name: "extra", SectionName: "https", Port: 443},
	}}, d.Binding)
	assert.Equal(t, []source.IngressValues{{
		Host: "*.example", AnyDepth: true, Path: "/v[0-9]", PathType: source.PathRegexp, Method: "PUT",
		Name: "api", Field: "spec.rules[0].matches[0]",
		Headers: []source.Predicate{{Name: "X-Team", Value: "a"}},
		Query:   []source.Predicate{{Name: "q", Value: "a"}, {Name: "Q", Value: "b+", Regexp: true}},
		Filters: []source.Filter{
			{RequestHeaders: &source.HeaderFilter{
				Set: []source.Header{{Name: "a", Value: "b"}}, Add: []source.Header{{Name: "c", Value: "d"}}, Remove: []string{"e"},
			}},
			{Rewrite: &source.Rewrite{Host: "inner", Path: &source.PathRewrite{Type: source.RewriteFull, Value: "/a%20b%0A"}}},
			{Mirror: &source.Mirror{Denominator: 100, Target: source.Target{
				Type: source.TargetService, Namespace: "default", Name: "copy", Port: 81, Weight: 1,
				Field: "spec.rules[0].filters[2].requestMirror.backendRef",
			}}},
			{CORS: &source.CORS{
				AllowOrigins: []string{"https://*.example"}, AllowMethods: []string{"GET"}, AllowHeaders: []string{"*"},
				ExposeHeaders: []string{"f"}, AllowCredentials: true, MaxAge: 5,
			}},
		},
		Targets: []source.Target{
			{Type: source.TargetService, Namespace: "default", Name: "old", Port: 80, Field: "spec.rules[0].backendRefs[0]"},
			{
				Type: source.TargetService, Namespace: "other", Name: "new", Port: 8080, Weight: 1, Field: "spec.rules[0].backendRefs[1]",
				Filters: []source.Filter{{ResponseHeaders: &source.HeaderFilter{Remove: []string{"g"}}}},
			},
		},
		Timeouts: source.Timeouts{Backend: 90 * time.Second},
		Retry:    &source.Retry{Attempts: 3, Codes: []int{503}, Backoff: 100 * time.Millisecond},
	}}, d.Routes)
	assert.Equal(t, len(d.Routes), cap(d.Routes))
}

func TestFilters(t *testing.T) {
	for rule, want := range map[string]source.Filter{
		redirectTo(``): {Redirect: &source.Redirect{Status: 302}},
		redirectTo(`scheme: https, hostname: b.example, port: 8443, statusCode: 308, path: {type: ReplacePrefixMatch, replacePrefixMatch: ''}`): {
			Redirect: &source.Redirect{Status: 308, Scheme: "https", Host: "b.example", Port: 8443, Path: &source.PathRewrite{Type: source.RewritePrefix, Value: "/"}},
		},
		filter("ExtensionRef", "extensionRef", `group: example.com, kind: Auth, name: staff`): {
			Extension: &source.Extension{Group: "example.com", Kind: "Auth", Name: "staff"},
		},
		filter("ExternalAuth", "externalAuth", `protocol: GRPC`): {Extension: &source.Extension{Group: gatewayGroup, Kind: "ExternalAuth", Digest: "1228260616abd5ad"}},
		`filters: [{type: Future}]`:                              {Extension: &source.Extension{Group: gatewayGroup, Kind: "Future"}},
	} {
		d := adaptertest.Adapt(t, httproute.New(), "rules: [{"+rule+"}]")
		require.Len(t, d.Routes, 1, rule)
		assert.Equal(t, []source.Filter{want}, d.Routes[0].Filters, rule)
	}
}

func TestMirrorShare(t *testing.T) {
	for body, want := range map[string][2]int32{
		``: {100, 100}, `percent: 7`: {7, 100}, `fraction: {numerator: 3}`: {3, 100}, `fraction: {numerator: 1, denominator: 3}`: {1, 3},
	} {
		m := adaptertest.Adapt(t, httproute.New(), "rules: [{"+mirror(body)+"}]").Routes[0].Filters[0].Mirror
		assert.Equal(t, want, [2]int32{m.Numerator, m.Denominator}, body)
	}
}

func TestExperimentalFields(t *testing.T) {
	d := adaptertest.Adapt(t, httproute.New(), `useDefaultGateways: All
rules:
- {retry: {}, sessionPersistence: {}}
- retry: {attempts: 0, codes: [200], backoff: soon}`)
	require.Len(t, d.Routes, 1)
	assert.Equal(t, &source.Retry{Attempts: 1}, d.Routes[0].Retry)
	assert.Equal(t, []string{
		"warning unsupported spec.useDefaultGateways",
		unsupportedValue(".rules[1].retry.backoff"), unsupportedValue(".rules[1].retry.attempts"), unsupportedValue(".rules[1].retry.codes[0]"),
	}, adaptertest.Findings(d))
}

func TestInvalidHostnamesAskForNoOtherHost(t *testing.T) {
	d := adaptertest.Adapt(t, httproute.New(), `hostnames: [10.0.0.1]`)
	assert.Empty(t, d.Routes)
	assert.Equal(t, []string{"10.0.0.1"}, d.Binding.Hostnames)
}

func BenchmarkAdapt(b *testing.B) {
	a := httproute.New()
	obj := adaptertest.Object(b, a, "parentRefs: [{name: edge}]\nhostnames: [a.example]\nrules: "+
		adaptertest.List(10, `{matches: [{path: {value: '/api/v#'}}], `+web+`}`))
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, a.Adapt(obj, &source.Draft{}))
	}
}
