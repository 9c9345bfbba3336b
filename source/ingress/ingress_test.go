package ingress_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/testing/adaptertest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const (
	web      = `{service: {name: web, port: {number: 80}}}`
	fallback = "defaultBackend: " + web + "\n"
)

func path(pathType, text string) string {
	return fmt.Sprintf(`{pathType: %s, path: '%s', backend: %s}`, pathType, text, web)
}

func paths(list string) string { return `rules: [{host: a.example, http: {paths: [` + list + `]}}]` }

func invalid(fields ...string) []string {
	for i := range fields {
		fields[i] = "error invalid spec" + fields[i]
	}
	return fields
}

func cases() []adaptertest.Case {
	const first = ".rules[0].http.paths[0]"
	good, goodRoute := path("Prefix", "/ok"), "a.example/ok -> web:80"
	all := []adaptertest.Case{{
		Name: "every rule and path",
		Spec: `rules:
- {host: a.example, http: {paths: [` + path("Exact", "/x") + `, ` + path("Prefix", "/y/") + `]}}
- {host: '*.example', http: {paths: [` + path("ImplementationSpecific", "") + `]}}
- {host: no-paths.example}
- {http: {paths: [` + good + `]}}`,
		Routes: []string{"a.example/x (Exact) -> web:80", "a.example/y/ -> web:80", "*.example/ -> web:80", "*/ok -> web:80"},
	}, {
		Name: "default backend alone", Spec: fallback,
		Routes: []string{"the default backend of * -> web:80"},
	}, {
		Name: "default backend of named hosts", Spec: fallback + `rules: [{host: b.example}, {host: a.example}, {host: b.example}]`,
		Routes: []string{"the default backend of a.example -> web:80", "the default backend of b.example -> web:80"},
	}, {
		Name: "default backend beside a rule without a host", Spec: fallback + `rules: [{host: a.example}, {}]`,
		Routes: []string{"the default backend of * -> web:80"},
	}, {
		Name: "default backend of an invalid host covers nothing", Spec: fallback + `rules: [{host: A.example}]`,
		Findings: invalid(".rules[0].host"),
	}, {
		Name: "pattern", Spec: paths(path("ImplementationSpecific", "/v(1)")), Admitted: true,
		Routes: []string{"a.example/v(1) -> web:80"}, Findings: []string{"note ambiguous spec" + first + ".path"},
	}, {
		Name: "empty spec", Spec: `{}`, Findings: invalid(""),
	}, {
		Name: "no paths", Spec: paths(""), Findings: invalid(".rules[0].http.paths"),
	}, {
		Name: "no path type", Spec: paths(`{path: /, backend: ` + web + `}, ` + good),
		Routes: []string{goodRoute}, Findings: invalid(first + ".pathType"),
	}, {
		Name: "relative ImplementationSpecific", Spec: paths(path("ImplementationSpecific", "a")), Findings: invalid(first + ".path"),
	}, {
		Name: "all faults at once",
		Spec: `ingressClassName: No_Class
tls: [{hosts: ['*'], secretName: Bad_Name}]
rules: [{host: '*', http: {paths: [{pathType: Regex, path: /, backend: {}}]}}]`,
		Findings: invalid(".ingressClassName", ".tls[0].hosts[0]", ".tls[0].secretName", ".rules[0].host", first+".pathType", first+".backend"),
	}}
	for _, host := range []string{"10.0.0.1", "010.0.0.1", "*", "a.example:80", "A.example", "a.*.example", "a.example.", "a_b.example"} {
		all = append(all, adaptertest.Case{
			Name:   "host " + host,
			Spec:   `rules: [{host: '` + host + `', http: {paths: [` + good + `]}}, {host: a.example, http: {paths: [` + good + `]}}]`,
			Routes: []string{goodRoute}, Findings: invalid(".rules[0].host"),
		})
	}
	for _, bad := range []string{"", "a", "/a//b", "/a/./b", "/a/../b", "/a%2fb", "/a%2Fb", "/a/.", "/a/.."} {
		all = append(all, adaptertest.Case{
			Name: "path " + bad, Spec: paths(path("Prefix", bad) + ", " + path("Exact", bad) + ", " + good),
			Routes: []string{goodRoute}, Findings: invalid(first+".path", ".rules[0].http.paths[1].path"),
		})
	}
	for _, b := range [][3]string{
		{`{}`, "!:0", ""},
		{`{service: {name: web, port: {number: 80}}, resource: {kind: Bucket, name: b}}`, "!web:80", ""},
		{`{service: {name: Web, port: {number: 80}}}`, "!Web:80", ".service.name"},
		{`{service: {name: web}}`, "!web:0", ".service.port"},
		{`{service: {name: web, port: {name: http, number: 80}}}`, "!web:80", ".service.port"},
		{`{service: {name: web, port: {number: 70000}}}`, "!web:70000", ".service.port"},
		{`{service: {name: web, port: {name: '80'}}}`, "!web:0", ".service.port"},
		{`{resource: {name: b}}`, "!b:0", ".resource.kind"},
		{`{resource: {kind: Bucket}}`, "!:0", ".resource.name"},
		{`{resource: {apiGroup: A_B, kind: Bucket, name: b}}`, "!b:0", ".resource.apiGroup"},
	} {
		all = append(all, adaptertest.Case{
			Name: "backend " + b[0], Spec: paths(`{pathType: Prefix, path: /, backend: ` + b[0] + `}`),
			Routes: []string{"a.example/ -> " + b[1]}, Findings: invalid(first + ".backend" + b[2]),
		})
	}
	return all
}

func TestCases(t *testing.T)         { adaptertest.Run(t, ingress.New(), cases()) }
func TestCasesOnServer(t *testing.T) { adaptertest.RunOnServer(t, ingress.New(), cases()) }
func FuzzAdapt(f *testing.F)         { adaptertest.Fuzz(f, ingress.New(), cases()) }

func TestEveryField(t *testing.T) {
	d := adaptertest.Adapt(t, ingress.New(), `ingressClassName: edge
tls:
- {hosts: [a.example, 'bad host'], secretName: a}
- {hosts: ['bad host'], secretName: not-for-all}
- {secretName: rest}
defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
`+paths(`{pathType: Exact, path: /x, backend: {service: {name: web, port: {name: http}}}}`))

	tls := []source.TLS{{Hosts: []string{"a.example"}, Secret: "a"}, {Secret: "rest"}}
	assert.Equal(t, &source.Binding{Class: "edge"}, d.Binding)
	assert.Equal(t, []source.IngressValues{{
		Host: "a.example", Path: "/x", PathType: source.PathExact, TLS: tls, Field: "spec.rules[0].http.paths[0]",
		Targets: []source.Target{{
			Type: source.TargetService, Namespace: "default", Name: "web", PortName: "http", Weight: 1, Field: "spec.rules[0].http.paths[0].backend",
		}},
	}, {
		Host: "a.example", Path: "/", PathType: source.PathPrefix, Default: true, TLS: tls, Field: "spec.defaultBackend",
		Targets: []source.Target{{
			Type: source.TargetResource, Namespace: "default", Name: "pages", Weight: 1, Field: "spec.defaultBackend",
			Resource: &source.Kind{Group: "example.com", Kind: "Bucket"},
		}},
	}}, d.Routes)
	assert.Equal(t, len(d.Routes), cap(d.Routes))
}

func TestWrittenPath(t *testing.T) {
	for text, want := range map[string]bool{"/": false, "/a/b.json": false, "/a/": false, "/a(/|$)(.*)": true, "/a/*": true, "/%7Euser": true} {
		for _, pathType := range []string{"Exact", "Prefix", "ImplementationSpecific"} {
			route := adaptertest.Adapt(t, ingress.New(), paths(path(pathType, text))).Routes[0]
			written, ok := ingress.WrittenPath.Get(route.Attachments)
			require.Equal(t, want, ok, "%s %s", pathType, text)
			if !ok {
				written = route.Path
			}
			assert.Equal(t, text, written)
		}
	}
}

func TestWithTargets(t *testing.T) {
	adapter := func(err error, names ...string) source.Adapter {
		return ingress.New(ingress.WithTargets(func(*networkingv1.Ingress) ([]string, error) { return names, err }))
	}
	spec := fallback + paths(path("Prefix", "/"))

	d := adaptertest.Adapt(t, adapter(nil, "fn", "", "next"), spec)
	require.Len(t, d.Routes, 2)
	for _, route := range d.Routes {
		assert.Equal(t, []source.Target{
			{Type: source.TargetName, Namespace: "default", Name: "fn", Weight: 1},
			{Type: source.TargetName, Namespace: "default", Name: "next", Weight: 1},
		}, route.Targets)
	}

	assert.Equal(t, &source.Draft{}, adaptertest.Adapt(t, adapter(nil), paths(path("Prefix", "invalid"))))
	assert.Equal(t, &source.Draft{}, adaptertest.Adapt(t, adapter(nil, ""), spec))

	failure := errors.New("no such function")
	failing := adapter(failure, "fn")
	assert.ErrorIs(t, failing.Adapt(adaptertest.Object(t, failing, spec), &source.Draft{}), failure)
}

func BenchmarkAdapt(b *testing.B) {
	a := ingress.New()
	obj := adaptertest.Object(b, a, `rules: [{host: a.example, http: {paths: `+adaptertest.List(10, path("Prefix", "/api/v#"))+`}}]`)
	b.ReportAllocs()
	for b.Loop() {
		require.NoError(b, a.Adapt(obj, &source.Draft{}))
	}
}
