package grpcroute_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/adaptertest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/grpcroute"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const everyMatch = `rules:
- matches:
  - method: {service: shop.Cart, method: Add}
  - method: {service: shop.Cart}
  - method: {method: Add}
  - method: {type: RegularExpression, service: 'shop\..*', method: Get.*}
  - headers: [{name: x-team, value: a}]
- {}`

func cases() []adaptertest.Case {
	all := []adaptertest.Case{{
		Name: "no default rule", Spec: `parentRefs: [{name: edge}]`,
	}, {
		Name: "every match", Spec: everyMatch,
		Routes: []string{"*/shop.Cart/Add (Exact) ->", "*/shop.Cart ->", "*/ ->", "*/ ->", "*/ ->", "*/ ->"},
	}, {
		Name: "hostnames and backends", Spec: "hostnames: [a.example, b.example]\nrules: [{backendRefs: [{name: a, port: 1}, {name: b}]}]",
		Routes:   []string{"a.example/ -> a:1 !b:0", "b.example/ -> a:1 !b:0"},
		Findings: []string{"error invalid spec.rules[0].backendRefs[1].port BackendNotFound"},
	}, {
		Name: "a filter of HTTPRoutes", Spec: `rules: [{filters: [{type: URLRewrite}]}]`,
		Routes: []string{"*/ ->"}, Findings: []string{"warning unsupported spec.rules[0].filters[0] UnsupportedValue"},
	}}
	for _, c := range []struct {
		match, field string
		admitted     bool
	}{
		{`method: {}`, "method", false},
		{`method: {type: Prefix, service: a}`, "method.type", false},
		{`method: {service: a/b}`, "method.service", false},
		{`method: {service: '', method: Add}`, "method.service", false},
		{`method: {method: a.b}`, "method.method", false},
		{`method: {type: RegularExpression, service: (}`, "method.service", true},
		{`method: {type: RegularExpression, method: (}`, "method.method", true},
		{`headers: [{type: RegularExpression, name: a, value: (}]`, "headers[0].value", true},
	} {
		all = append(all, adaptertest.Case{
			Name: c.match, Spec: `rules: [{matches: [{` + c.match + `}]}, {}]`, Admitted: c.admitted,
			Routes: []string{"*/ ->"}, Findings: []string{"error invalid spec.rules[0].matches[0]." + c.field + " UnsupportedValue"},
		})
	}
	return all
}

func TestCases(t *testing.T)         { adaptertest.Run(t, grpcroute.New(), cases()) }
func TestCasesOnServer(t *testing.T) { adaptertest.RunOnServer(t, grpcroute.New(), cases()) }
func FuzzAdapt(f *testing.F)         { adaptertest.Fuzz(f, grpcroute.New(), cases()) }

func TestEveryRouteHasItsGRPCMatch(t *testing.T) {
	d := adaptertest.Adapt(t, grpcroute.New(), everyMatch)
	var got []*source.GRPCMatch
	for _, route := range d.Routes {
		got = append(got, route.GRPC)
	}
	require.Equal(t, []*source.GRPCMatch{
		{Service: "shop.Cart", Method: "Add"}, {Service: "shop.Cart"}, {Method: "Add"},
		{Service: `shop\..*`, Method: "Get.*", Regexp: true}, {}, {},
	}, got)
	assert.Equal(t, []source.Predicate{{Name: "X-Team", Value: "a"}}, d.Routes[4].Headers)
	assert.Equal(t, "spec.rules[0].matches[4]", d.Routes[4].Field)
	assert.Equal(t, "spec.rules[1]", d.Routes[5].Field)
}

func TestFilters(t *testing.T) {
	d := adaptertest.Adapt(t, grpcroute.New(), `rules:
- filters:
  - {type: RequestHeaderModifier, requestHeaderModifier: {remove: [a]}}
  - {type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 1}}}
  - {type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: staff}}
  backendRefs:
  - {name: cart, port: 1, weight: 3, filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {remove: [b]}}]}`)
	route := d.Routes[0]
	assert.Equal(t, []string{"a"}, route.Filters[0].RequestHeaders.Remove)
	assert.Equal(t, "copy", route.Filters[1].Mirror.Target.Name)
	assert.Equal(t, "staff", route.Filters[2].Extension.Name)
	assert.EqualValues(t, 3, route.Targets[0].Weight)
	assert.Equal(t, []string{"b"}, route.Targets[0].Filters[0].ResponseHeaders.Remove)
}
