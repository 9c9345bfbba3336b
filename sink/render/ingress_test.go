package render

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/kinds"
)

var origin = &source.Origin{Ref: source.Ref{Group: "example.com", Kind: "App", Namespace: "shop", Name: "cart"}, Version: "v1"}

func plain(host, path string) source.IngressValues {
	return source.IngressValues{Host: host, Path: path, PathType: source.PathPrefix, Origin: origin, Targets: []source.Target{source.ServiceTarget("shop", "cart", 80)}}
}

func TestRoutesBecomeOneRuleForEachHost(t *testing.T) {
	routes := []source.IngressValues{plain("b.test", "/"), plain("a.test", "/"), plain("b.test", "/x"), plain("b.test", "/"), plain("c.test", "/")}
	routes[0].TLS = []source.TLS{{Secret: "z"}, {Secret: "a", Hosts: []string{"b.test"}}}
	routes[1].TLS = []source.TLS{{Secret: "a", Hosts: []string{"a.test"}}, {Secret: "z"}}
	routes[2].PathType, routes[2].Targets[0].PortName = source.PathExact, "http"
	routes[3].Targets[0].Name = "loser"
	routes[4].Unattached = "no listener"
	ing, ok := ingressFor(&source.Draft{Origin: origin, Routes: routes, Binding: &source.Binding{Class: "edge"}})
	require.True(t, ok)

	var want networkingv1.IngressSpec
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
ingressClassName: edge
tls: [{secretName: a, hosts: [a.test]}, {secretName: a, hosts: [b.test]}, {secretName: z}]
rules:
- host: b.test
  http:
    paths:
    - {path: /, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
    - {path: /x, pathType: Exact, backend: {service: {name: cart, port: {name: http}}}}
- host: a.test
  http:
    paths:
    - {path: /, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
`), &want))
	assert.Equal(t, want, ing.Spec)
	assert.Equal(t, "cart", ing.Name)
	assert.Equal(t, "z", routes[0].TLS[0].Secret, "the routes are shared")
}

func TestOneInexpressibleRouteStopsAll(t *testing.T) {
	type route = source.IngressValues
	for name, change := range map[string]func(*route){
		"method":        func(v *route) { v.Method = "GET" },
		"header":        func(v *route) { v.Headers = []source.Predicate{{Name: "A"}} },
		"query":         func(v *route) { v.Query = []source.Predicate{{Name: "a"}} },
		"gRPC":          func(v *route) { v.GRPC = &source.GRPCMatch{} },
		"pattern":       func(v *route) { v.PathType = source.PathRegexp },
		"deep wildcard": func(v *route) { v.AnyDepth = true },
		"default":       func(v *route) { v.Default = true },
		"rank":          func(v *route) { v.Rank = &source.Rank{Order: 1} },
		"HTTPS":         func(v *route) { v.Entry = &source.Entry{Listener: &source.Listener{Protocol: source.HTTPS}} },
		"timeout":       func(v *route) { v.Timeouts.Request = time.Second },
		"retry":         func(v *route) { v.Retry = &source.Retry{} },
		"filter":        func(v *route) { v.Filters = []source.Filter{{}} },
		"target filter": func(v *route) { v.Targets[0].Filters = []source.Filter{{}} },
		"no target":     func(v *route) { v.Targets = nil },
		"two targets":   func(v *route) { v.Targets = append(v.Targets, v.Targets[0]) },
		"no weight":     func(v *route) { v.Targets[0].Weight = 0 },
		"name":          func(v *route) { v.Targets[0].Type = source.TargetName },
		"elsewhere":     func(v *route) { v.Targets[0].Namespace = "other" },
		"subset":        func(v *route) { v.Targets[0].Subset = "v2" },
	} {
		d := &source.Draft{Origin: origin, Routes: []route{plain("a.test", "/"), plain("a.test", "/admin")}}
		change(&d.Routes[1])
		ing, ok := ingressFor(d)
		assert.Nil(t, ing, name)
		assert.False(t, ok, name)
		require.Len(t, d.Findings, 1, name)
		assert.Equal(t, source.CodeUnsupported, d.Findings[0].Code, name)
	}
}

func TestOnlyFaultsFreeze(t *testing.T) {
	for _, c := range []struct {
		severity       source.Severity
		code           source.Code
		unattached     string
		wanted, frozen bool
	}{
		{source.Error, source.CodeMissingBackend, "", true, false},
		{source.Warning, source.CodeInvalid, "", true, false},
		{source.Error, source.CodeInvalid, "", false, true},
		{source.Error, source.CodeNotAttached, "the class is missing", false, true},
		{source.Note, source.CodeNotAttached, "the class is another's", false, false},
	} {
		d := &source.Draft{Origin: origin, Routes: []source.IngressValues{plain("a.test", "/")}}
		d.Routes[0].Unattached = c.unattached
		d.Findf(c.severity, c.code, "", "text")
		ing, ok := ingressFor(d)
		assert.Equal(t, c.wanted, ing != nil, "%+v", c)
		assert.Equal(t, c.frozen, !ok, "%+v", c)
	}
}

func TestAnObjectCannotSetAMark(t *testing.T) {
	d := &source.Draft{Origin: origin, Routes: []source.IngressValues{plain("a.test", "/")}}
	custom.TemplateFact.Set(&d.Facts, custom.Template{Annotations: map[string]string{markPrefix + "other": "{}"}})
	_, ok := ingressFor(d)
	assert.False(t, ok)
	assert.Contains(t, d.Findings[0].Message, "reserved")
}

func TestRendersOnlyItsOwnClusterAndNamespaces(t *testing.T) {
	const milvus = "{apiVersion: milvus.io/v1beta1, kind: Milvus, metadata: {name: a, namespace: shop}, spec: {components: {standalone: {ingress: {hosts: [a.test]}}}}}"
	for name, c := range map[string]struct {
		option Option
		file   string
		jobs   int
	}{
		"its own":           {WithSource(feedtest.SourceName), "", 1},
		"a file":            {WithSource(feedtest.SourceName), "a.yaml", 0},
		"another source":    {WithSource("other"), "", 0},
		"another namespace": {WithNamespaces("other"), "", 0},
	} {
		r, err := New(nil, []source.Resource{custom.MilvusResource}, c.option)
		require.NoError(t, err)
		jobs := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{jobItem}})
		f := feedtest.Start(t, routefeed.Adapt(custom.Milvus()), routefeed.Resolve(r), routefeed.To(jobs))
		event := feedtest.Events(t, f.Feed.Watches(), milvus)[0]
		event.File = c.file
		f.Send(event)
		assert.Len(t, jobs.Changes(), c.jobs, name)
	}
}

func TestNewRefuses(t *testing.T) {
	for want, resources := range map[string][]source.Resource{
		"at least one":   nil,
		"from Ingresses": {kinds.Ingress},
		"no namespace":   {kinds.GatewayClass},
		"twice":          {custom.MilvusResource, custom.MilvusResource},
	} {
		_, err := New(nil, resources)
		assert.ErrorContains(t, err, want)
	}
	_, err := New(nil, []source.Resource{custom.MilvusResource}, WithOwner(strings.Repeat("a", 41)))
	assert.ErrorContains(t, err, "owner: ")
}
