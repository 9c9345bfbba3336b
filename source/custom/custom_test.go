package custom_test

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

var sites = source.Resource{Kind: source.Kind{Group: "example.com", Kind: "Site"}, Plural: "sites", Versions: []string{"v1"}}

type testCase struct {
	spec string
	// routes are "match -> service:port", with a ! for an invalid target.
	routes []string
	// findings are the beginnings of "field: message".
	findings []string
}

func adapt(t *testing.T, adapter source.Adapter, version, spec string) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Bare(), routefeed.Adapt(adapter))
	kind := adapter.Resource().Kind
	f.Apply(fmt.Sprintf("apiVersion: %s/%s\nkind: %s\nmetadata: {name: db, namespace: shop}\nspec: %s", kind.Group, version, kind.Kind, spec))
	return f
}

func (c testCase) run(t *testing.T, adapter source.Adapter, version string) {
	t.Helper()
	f := adapt(t, adapter, version, c.spec)
	var routes []string
	for _, route := range f.Claims() {
		target := route.Targets[0]
		text := route.String() + " -> " + target.Name + ":" + cmp.Or(target.PortName, strconv.Itoa(int(target.Port)))
		if target.Invalid != nil {
			text += "!"
		}
		routes = append(routes, text)
	}
	assert.Equal(t, c.routes, routes, c.spec)
	findings := f.Findings()
	require.Len(t, findings, len(c.findings), "%s: %v", c.spec, findings)
	for i, want := range c.findings {
		assert.Contains(t, "^"+findings[i].Field+": "+findings[i].Message, "^"+want, c.spec)
	}
}

func TestMilvus(t *testing.T) {
	const both = "components: {proxy: {ingress: {hosts: [p.test, q.test]}}, standalone: {ingress: {hosts: [s.test]}}}"
	const section = "spec.components.standalone.ingress"
	alone := func(text string) string { return "{components: {standalone: " + text + "}}" }
	type list = []string
	for _, c := range []testCase{
		{"{mode: cluster, " + both + "}", list{"p.test/ -> db-milvus:19530", "q.test/ -> db-milvus:19530"}, nil},
		{"{mode: standalone, " + both + "}", list{"s.test/ -> db-milvus:19530"}, nil},
		{"{" + both + "}", list{"s.test/ -> db-milvus:19530"}, nil},
		{"{mode: Cluster, " + both + "}", nil, list{`spec.mode: "Cluster" is no mode`}},
		{"{mode: [a]}", nil, list{"spec.mode: "}},
		{"null", nil, nil},
		{alone("{ingress: null}"), nil, nil},
		{alone("{ingress: {}}"), nil, list{section + ": there is no host"}},
		{alone("{port: 443, ingress: {hosts: [a.test]}}"), list{"a.test/ -> db-milvus:443"}, nil},
		{alone("{port: '443', ingress: {hosts: [a.test]}}"), list{"a.test/ -> db-milvus:443"}, nil},
		{alone("{port: 0, ingress: {hosts: [a.test]}}"), list{"a.test/ -> db-milvus:19530"}, nil},
		{alone("{port: 70000, ingress: {hosts: [a.test]}}"), list{"a.test/ -> db-milvus:70000!"}, list{"spec.components.standalone.port: port 70000 is out of range"}},
		{alone("{ingress: {hosts: [10.0.0.1, a.test]}}"), list{"a.test/ -> db-milvus:19530"}, list{section + `.hosts[0]: "10.0.0.1" is an IP address`}},
		{alone("{ingress: {hosts: [{a: b}]}}"), nil, list{section + ".hosts[0]: a single value"}},
		{alone("{ingress: {hosts: [a.test], ingressClassName: [a, b]}}"), nil, list{section + ".ingressClassName[1]: there are 2 values"}},
		{alone("{ingress: {hosts: [a.test], labels: {a: 'b c'}}}"), list{"a.test/ -> db-milvus:19530"}, list{section + ".labels: bad label"}},
		{alone("{ingress: {hosts: [a.test], annotations: {'a b': c}}}"), list{"a.test/ -> db-milvus:19530"}, list{section + ".annotations: bad annotation"}},
	} {
		c.run(t, custom.Milvus(), "v1beta1")
	}
	testCase{"{ingress: {hosts: [old.test]}}", list{"old.test/ -> db-milvus:19530"}, nil}.run(t, custom.Milvus(), "v1alpha1")
}

func TestCertificatesAreOrderedAndNeverWidened(t *testing.T) {
	f := adapt(t, custom.Milvus(), "v1beta1",
		"{components: {standalone: {ingress: {hosts: [a.test], tlsSecretRefs: {z: [b.test, a.test], any: [], m: [Bad], No_Name: [a.test], b: [Bad, c.test]}}}}}")
	assert.Equal(t, []source.TLS{{Secret: "any"}, {Secret: "b", Hosts: []string{"c.test"}}, {Secret: "z", Hosts: []string{"b.test", "a.test"}}}, f.Claims()[0].TLS)
	assert.Len(t, f.Findings(), 3)
}

func TestClass(t *testing.T) {
	f := feedtest.Start(t, routefeed.Adapt(custom.Milvus(custom.WithDefaultClass("usual"))))
	for section, want := range map[string][2]string{
		"":                        {"usual", "usual"},
		"ingressClassName: field": {"field", "field"},
		"annotations: {kubernetes.io/ingress.class: old}": {"old", ""},
	} {
		f.Apply("apiVersion: milvus.io/v1beta1\nkind: Milvus\nmetadata: {name: db}\nspec: {components: {standalone: {ingress: {hosts: [a.test], " + section + "}}}}")
		template, _ := custom.TemplateFact.Get(f.Report(custom.MilvusResource, "default", "db").Facts)
		assert.Equal(t, want, [2]string{f.Claims()[0].Entry.Class, template.Class}, section)
		assert.Equal(t, "db-milvus", template.Name)
	}
}

func TestPaths(t *testing.T) {
	adapter, err := custom.FromPaths(sites, custom.Paths{
		When: "{.spec.public}",
		Rules: []custom.RulePaths{
			{Each: "{.spec.apps}", Hosts: "{.host} ?? {$.spec.names}.test", Path: "{.path}", PathType: "{.type}", Service: "{.name}", Port: "{.port}"},
			{Each: "{.spec.fallback}", Service: "{@}", Port: "http"},
		},
	})
	require.NoError(t, err)
	apps := func(text string) string {
		return "{public: true, apps: [" + text + ", {name: ok, port: 1, host: ok.test}]}"
	}
	const ok = "ok.test/ -> ok:1"
	type list = []string
	for _, c := range []testCase{
		{"{fallback: web}", nil, nil},
		{"{public: false, fallback: web}", nil, nil},
		{"{public: {}, fallback: web}", list{"*/ -> web:http"}, nil},
		{"{public: true, names: [a, b], apps: [{name: x, port: 1, path: /x, type: Exact}]}", list{"a.test/x (Exact) -> x:1", "b.test/x (Exact) -> x:1"}, nil},
		{apps("{name: x, port: 1}"), list{ok}, list{"spec.apps[0]: there is no host"}},
		{apps("{name: x, port: 1, host: a.test, path: x}"), list{ok}, list{`spec.apps[0].path: path "x" must start with a slash`}},
		{apps("{name: x, port: 1, host: a.test, path: {}}"), list{ok}, list{"spec.apps[0].path: a single value"}},
		{apps("{name: x, port: 1, host: a.test, type: exact}"), list{ok}, list{`spec.apps[0].type: "exact" is no path type`}},
		{apps("{name: x, host: a.test}"), list{"a.test/ -> x:0!", ok}, list{"spec.apps[0]: the port is missing"}},
		{apps("{name: x, port: 4294967376, host: a.test}"), list{"a.test/ -> x:4294967376!", ok}, list{`spec.apps[0].port: "4294967376" is no port`}},
		{apps("{name: x.other, port: 1, host: a.test}"), list{"a.test/ -> x.other:1!", ok}, list{`spec.apps[0].name: Service "x.other"`}},
		{apps("{name: {}, port: 1, host: a.test}"), list{"a.test/ -> :1!", ok}, list{"spec.apps[0].name: a single value"}},
	} {
		c.run(t, adapter, "v1")
	}
}

func TestFromPathsReportsEveryMistake(t *testing.T) {
	_, err := custom.FromPaths(sites, custom.Paths{When: "yes", Class: ".spec.class", Rules: []custom.RulePaths{{Hosts: "{.a"}}, TLS: []custom.TLSPaths{{}}})
	for _, key := range []string{"when", "class", "rules[0].hosts", "rules[0].service", "rules[0].port", "tls[0].secret"} {
		assert.ErrorContains(t, err, key+": ")
	}
	_, err = custom.FromPaths(sites, custom.Paths{})
	assert.ErrorContains(t, err, "rules: ")
}

func TestFunction(t *testing.T) {
	adapter := custom.New(sites, func(obj *unstructured.Unstructured) (*custom.Spec, error) {
		switch host, _ := obj.Object["spec"].(string); host {
		case "":
			return nil, nil
		case "fail":
			return nil, errors.New("this is wrong")
		default:
			return &custom.Spec{
				Rules: []custom.Rule{{Host: host, Service: "web", Port: "80", Field: "spec.host"}},
				TLS:   []source.TLS{{Secret: "cert", Hosts: []string{"a.test"}}},
			}, nil
		}
	})
	for _, c := range []testCase{
		{"null", nil, nil},
		{"fail", nil, []string{": this is wrong"}},
		{"a.test", []string{"a.test/ -> web:80"}, nil},
		{"a_b", nil, []string{`spec.host: "a_b" is no host`}},
	} {
		c.run(t, adapter, "v1")
	}
	assert.Equal(t, []source.TLS{{Secret: "cert", Hosts: []string{"a.test"}}}, adapt(t, adapter, "v1", "a.test").Claims()[0].TLS)
}

func TestAnObjectWithoutANamespaceHasNoRoutes(t *testing.T) {
	var d source.Draft
	require.NoError(t, custom.Milvus().Adapt(&unstructured.Unstructured{}, &d))
	require.Len(t, d.Findings, 1)
	assert.Equal(t, source.CodeUnsupported, d.Findings[0].Code)
}
