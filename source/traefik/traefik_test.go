package traefik_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
	"github.com/routefeed/routefeed/source/sourcetest"
	"github.com/routefeed/routefeed/source/traefik"
)

func object(kind, name, spec string) string {
	return fmt.Sprintf("\n---\n{apiVersion: traefik.io/v1alpha1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}

// route leads to the Service of its name. In its rule, ' stands for a backtick.
func route(name, rule, more, spec string) string {
	return object("IngressRoute", name, fmt.Sprintf("routes: [{match: %q, services: [{name: %s, port: 80}], %s}], %s", strings.ReplaceAll(rule, "'", "`"), name, more, spec))
}

func start(t *testing.T, c traefik.Config, manifests string) *feedtest.Feed {
	f := feedtest.Start(t, routefeed.Adapt(traefik.New(c)))
	f.Assume(kinds.Service, true)
	f.Apply(manifests)
	return f
}

func TestContract(t *testing.T) {
	sourcetest.RunAdapter(t, sourcetest.AdapterSubject{Adapter: traefik.New(traefik.Config{}), Manifests: writertest.File(t, "../../examples/traefik/shop.yaml")})
}

func TestAnswers(t *testing.T) {
	const host, uses = "Host('a.test')", "middlewares: [{name: m}]"
	with := func(spec string) string { return route("a", host, uses, "") + object("Middleware", "m", spec) }
	fallback := route("other", "PathPrefix('/')", "priority: 1", "")
	for name, c := range map[string]struct{ manifests, url, want, finding string }{
		"a prefix is that of the string": {route("a", "PathPrefix('/api')", "", ""), "http://a.test/apiary", "a:80*1 /apiary", ""},
		"the longer rule wins":           {route("a", host, "", "") + route("b", "PathPrefix('/') && Method('GET')", "", ""), "http://a.test/", "b:80*1 /", ""},
		"a priority wins":                {route("a", host, "priority: 99", "") + route("b", host+" && Path('/')", "", ""), "http://a.test/", "a:80*1 /", ""},
		"tls is not served in the clear": {route("a", host, "", "tls: {}"), "http://a.test/", "404", ""},
		"web is not served by TLS":       {route("a", host, "", "entryPoints: [web]"), "https://a.test/", "404", ""},
		"another entry point":            {route("a", host, "", "entryPoints: [internal]"), "http://a.test/", "404", `["internal"]`},
		"another class":                  {route("a", host, "", "ingressClassName: inner"), "http://a.test/", "404", `"inner"`},
		"a child router":                 {route("a", host, "", "parentRefs: [{name: p}]"), "http://a.test/", "404", "below other routers"},
		"a bad rule":                     {route("a", "Host('a.test', 'b.test')", "", ""), "http://a.test/", "404", "syntax: v2"},
		"a rule of Traefik 2":            {route("a", "Host('b.test', 'a.test') && Path('/{id:[0-9]{2}}')", "syntax: v2", ""), "http://a.test/42", "a:80*1 /42", ""},
		"a client that is let in":        {route("a", "ClientIP('192.0.2.0/24')", "", ""), "http://a.test/", "a:80*1 /", "403"},
		"a client that is not":           {route("a", "!ClientIP('192.0.2.0/24')", "", ""), "http://a.test/", "403", "403"},
		"an unmodelled term refuses":     {route("a", host+" && !Header('A', 'b')", "", "") + fallback, "http://a.test/", "500", "!Header"},
		"and only on its hosts":          {route("a", `HostRegexp('^\d+\.b\.test$')`, "", "") + fallback, "http://a.test/", "other:80*1 /", "HostRegexp"},
		"or is left out":                 {route("a", `HostRegexp('^b')`, "", "") + fallback, "http://a.test/", "other:80*1 /", "not served"},
		"unless it has a guard":          {route("a", `HostRegexp('^a')`, uses, "") + fallback, "http://a.test/", "500", "HostRegexp"},
		"a rule that is too large":       {route("a", host+strings.Repeat(" && (Path('/') || Method('GET'))", 40), "", "") + fallback, "http://a.test/", "500", "alternatives"},
		"an unknown field":               {route("a", host, "middleware: [{name: m}]", ""), "http://a.test/", "500", "spec.routes[0].middleware"},
		"a missing Middleware":           {route("a", host, uses, ""), "http://a.test/", "500", "does not exist"},
		"an unmodelled Middleware":       {with("plugin: {jwt: {}}"), "http://a.test/", "500", "spec.plugin"},
		"an unmodelled setting":          {with("ipAllowList: {sourceRange: [0.0.0.0/0], ipStrategy: {depth: 1}}"), "http://a.test/", "500", "ipStrategy"},
		"an empty allow list":            {with("ipAllowList: {}"), "http://a.test/", "500", "at least one range"},
		"a harmless Middleware":          {with("compress: {}"), "http://a.test/", "a:80*1 /", "compress"},
		"a cycle of chains":              {with("chain: {middlewares: [{name: m}, {name: m}]}"), "http://a.test/", "500", "cycle"},
		"a basic login":                  {with("basicAuth: {secret: users}"), "http://a.test/", "401", ""},
		"a redirect by pattern":          {with("redirectRegex: {regex: '//a', replacement: '//b'}"), "http://a.test/", "302", ""},
		"a redirect to TLS":              {with("redirectScheme: {scheme: https, permanent: true}"), "http://a.test/x", "301 https://a.test/x", ""},
		"which TLS does not get":         {with("redirectScheme: {scheme: https}"), "https://a.test/x", "a:80*1 /x", ""},
		"a strip that hides a parent":    {with("stripPrefix: {prefixes: [/api]}"), "http://a.test/api../x", "400", "X-Forwarded-Prefix"},
		"a login after an edit": {
			with("chain: {middlewares: [{name: edit}, {name: login}]}") + object("Middleware", "edit", "addPrefix: {prefix: /admin}") +
				object("Middleware", "login", "forwardAuth: {address: 'http://login.test'}"), "http://a.test/", "500", "put this one first",
		},
		"client certificates": {
			route("a", host, "", "tls: {options: {name: o}}") + object("TLSOption", "o", "clientAuth: {secretNames: [ca]}"), "https://a.test/", "500", "clientAuth",
		},
		"client certificates by default": {
			route("a", host, "", "") + object("TLSOption", "default", "clientAuth: {clientAuthType: RequireAnyClientCert}"), "https://a.test/", "500", "clientAuth",
		},
		"other TLS options": {route("a", host, "", "tls: {options: {name: o}}") + object("TLSOption", "o", "minVersion: VersionTLS12"), "https://a.test/", "a:80*1 /", ""},
		"nested weights": {
			object("IngressRoute", "a", `routes: [{match: 'Path("/")', services: [{name: a, port: 80}, {name: s, kind: TraefikService, weight: 3}]}]`) +
				object("TraefikService", "s", "weighted: {services: [{name: b, port: 80}, {name: c, port: 80, weight: 4}]}"),
			"http://a.test/", "a:80*5 /, b:80*3 /, c:80*12 /", "",
		},
		"a cycle of weights": {
			object("IngressRoute", "a", `routes: [{match: 'Path("/")', services: [{name: s, kind: TraefikService}]}]`) +
				object("TraefikService", "s", "weighted: {services: [{name: s, kind: TraefikService}, {name: s, kind: TraefikService}]}"),
			"http://a.test/", "500", "cycle",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t, traefik.Config{}, c.manifests)
			assert.Equal(t, c.want, f.Answer(c.url))
			findings := ""
			for _, finding := range f.Findings() {
				if finding.Code != "assumed" {
					findings += finding.String()
				}
			}
			assert.Contains(t, findings, c.finding)
			assert.Equal(t, c.finding == "", findings == "", findings)
		})
	}
}

func TestAMiddlewareOfAnotherNamespaceTakesPermission(t *testing.T) {
	manifests := route("a", "Host('a.test')", "middlewares: [{name: m, namespace: shared}]", "") + object("Middleware", "m, namespace: shared", "addPrefix: {prefix: /v1}")
	assert.Equal(t, "500", start(t, traefik.Config{}, manifests).Answer("http://a.test/x"))
	f := start(t, traefik.Config{AllowCrossNamespace: true}, manifests)
	assert.Equal(t, "a:80*1 /v1/x", f.Answer("http://a.test/x"))
	f.Apply(object("Middleware", "m, namespace: shared", "addPrefix: {prefix: /v2}"))
	assert.Equal(t, "a:80*1 /v2/x", f.Answer("http://a.test/x"))
}

func TestAPortThatLooksSecureIsReachedByTLS(t *testing.T) {
	f := start(t, traefik.Config{}, `{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: https-api, port: 8443}, {name: tls, port: 443}, {name: web, port: 80}]}}`)
	for service, want := range map[string]reach.Scheme{"port: 8443": reach.HTTPS, "port: tls": reach.HTTPS, "port: 443, scheme: http": reach.HTTP, "port: 80": ""} {
		f.Apply(object("IngressRoute", "a", `routes: [{match: 'Path("/")', services: [{name: a, nativeLB: true, `+service+`}]}]`))
		filters := f.Match("http://a.test/").Targets[0].Filters
		require.Len(t, filters, 1)
		got, _ := policy.Forwarding.Get(filters[0].Policy)
		assert.Equal(t, policy.Upstream{Scheme: want, ClusterIP: true}, got, service)
	}
}

func TestAnyLogicOverPathsIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	path := func() string {
		text := "/"
		for range random.IntN(4) {
			text += []string{"a", "-", "z/", "$"}[random.IntN(4)]
		}
		return text
	}
	var draw func(depth int) (string, func(string) bool)
	draw = func(depth int) (string, func(string) bool) {
		if own := path(); depth == 0 && random.IntN(3) == 0 {
			return "Path('" + own + "')", func(p string) bool { return p == own }
		} else if depth == 0 {
			return "PathPrefix('" + own + "')", func(p string) bool { return strings.HasPrefix(p, own) }
		}
		left, meetsLeft := draw(depth - 1)
		right, meetsRight := draw(random.IntN(depth))
		if random.IntN(2) == 0 {
			return "(" + left + " && !" + right + ")", func(p string) bool { return meetsLeft(p) && !meetsRight(p) }
		}
		return "(" + left + " || " + right + ")", func(p string) bool { return meetsLeft(p) || meetsRight(p) }
	}
	f := start(t, traefik.Config{}, "")
	for range 200 {
		rule, meets := draw(3)
		f.Apply(route("a", rule, "", ""))
		for range 30 {
			p := path()
			require.Equal(t, meets(p), f.Answer("http://a.test"+p) != "404", "%s on %s", rule, p)
		}
	}
}

func TestABadRouterDoesNotFallThroughToAnOpenOne(t *testing.T) {
	const rule, uses = "Host('a.test') && PathPrefix('/admin')", "middlewares: [{name: m}]"
	open := route("open", "Host('a.test')", "", "") + object("Middleware", "m", "ipAllowList: {sourceRange: [10.0.0.0/8]}")
	for name, c := range map[string]struct{ manifests, finding string }{
		"a priority that is text":   {route("a", rule, uses+", priority: high", ""), "priority"},
		"Middlewares that are text": {route("a", rule, "middlewares: [m]", ""), "middlewares"},
		"entry points that are one": {route("a", rule, uses, "entryPoints: web"), "entryPoints"},
		"a port that is a list": {
			object("IngressRoute", "a", "routes: [{match: 'Path(`/b`)', services: [{name: a, port: [80]}]}, {match: 'Host(`a.test`) && PathPrefix(`/admin`)', "+uses+"}]"), "port",
		},
		"a misspelt kind": {route("a", rule, uses+", kind: rule", ""), "must be Rule"},
	} {
		f := start(t, traefik.Config{}, open+c.manifests)
		assert.Equal(t, "500", f.Answer("http://a.test/admin"), name)
		assert.Equal(t, "open:80*1 /", f.Answer("http://a.test/"), name)
		assert.Contains(t, fmt.Sprint(f.Findings()), c.finding, name)
	}
}
