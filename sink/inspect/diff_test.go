package inspect_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/inspect"
)

func TestDiff(t *testing.T) {
	edit := func(whose, edits string) string {
		return fmt.Sprintf("filters: [{type: %sHeaderModifier, %sHeaderModifier: {%s}}], %s", whose, strings.ToLower(whose), edits, toWeb)
	}
	type files = []string
	edge := gateway("edge", plainListener)
	on := func(rules ...string) files { return files{edge, httpRoute("site", "a.test", rules...)} }
	rewrite := func(path string) string { return "filters: [{type: URLRewrite, urlRewrite: {" + path + "}}], " + toWeb }
	redirect := func(to string) string { return "filters: [{type: RequestRedirect, requestRedirect: {" + to + "}}]" }
	split := func(a, b int) string {
		return fmt.Sprintf("backendRefs: [{name: web, port: 80, weight: %d}, {name: next, port: 80, weight: %d}]", a, b)
	}
	when := func(match string) string { return "matches: [{" + match + "}], " + toWeb }
	annotated := func(annotation, path string) string {
		return ingress("site, annotations: {nginx.ingress.kubernetes.io/"+annotation+"}", "a.test", path, "")
	}
	inner := func(rule string) files {
		return append(on(toWeb), gateway("inner", plainListener), strings.Replace(httpRoute("z", "a.test", rule), "edge", "inner", 1))
	}
	grpc := func(method string) files {
		return files{edge, strings.Replace(httpRoute("site", "a.test", when("method: {"+method+"}")), "HTTPRoute", "GRPCRoute", 1)}
	}
	byName := strings.Replace(ingress("site", "a.test", "/", ""), "number: 80", "name: http", 1)
	const tls = "tls: [{hosts: [a.test], secretName: cert}]"

	for name, c := range map[string]struct {
		old, now files
		want     []string
		doubt    string
	}{
		"an Ingress and its HTTPRoute": {old: files{ingress("site", "a.test", "/api/", "")}, now: on(onPath("PathPrefix", "/api", toWeb))},
		"without the Gateway":          {old: files{ingress("site", "a.test", "/", tls)}, now: on(toWeb)[1:]},
		"with TLS":                     {old: files{ingress("site", "a.test", "/", tls)}, now: files{gateway("edge", plainListener, secureListener), on(toWeb)[1]}},
		"the same shares":              {old: on(split(90, 10)), now: on(split(9, 1))},
		"a weight of 0":                {old: on(split(5, 0)), now: on(toWeb)},
		"a needless rule":              {old: on(toWeb), now: on(toWeb, onPath("Exact", "/x", toWeb), when("method: PUT"))},
		"a pattern for a prefix":       {old: on(onPath("PathPrefix", "/api", toWeb)), now: on(onPath("RegularExpression", "^/api(/.*)?$", toWeb))},
		"a rewrite to the same":        {old: on(onPath("PathPrefix", "/a", toWeb)), now: on(onPath("PathPrefix", "/a", rewrite("path: {type: ReplacePrefixMatch, replacePrefixMatch: /a}")))},
		"a redirect to the same host":  {old: on(redirect("scheme: https")), now: on(redirect("scheme: https, hostname: a.test"))},
		"gRPC by pattern":              {old: grpc("service: Cart"), now: grpc("type: RegularExpression, service: ^Cart$")},
		"a port by name":               {old: files{byName}, now: append(on(toWeb), "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: http, port: 80}]}}"), doubt: "has no Services"},

		"wildcard depth":    {old: files{ingress("site", "*.a.test", "/", "")}, now: files{edge, httpRoute("site", "*.a.test", toWeb)}, want: []string{"added GET http://other.other.a.test/"}},
		"Exact for Prefix":  {old: files{ingress("site", "a.test", "/api", "")}, now: on(onPath("Exact", "/api", toWeb)), want: []string{"removed GET http://a.test/api/"}},
		"a lost default":    {old: files{ingress("site", "a.test", "/api", "defaultBackend: "+webBackend)}, now: on(onPath("PathPrefix", "/api", toWeb)), want: []string{"removed GET http://a.test/"}},
		"a narrow listener": {old: on(toWeb), now: files{gateway("edge", "{name: http, protocol: HTTP, port: 80, hostname: b.test}"), on(toWeb)[1]}, want: []string{"removed GET http://a.test/"}},
		"lost TLS":          {old: files{ingress("site", "a.test", "/", tls)}, now: on(toWeb), want: []string{"removed GET https://a.test/"}},
		"another port":      {old: on(toWeb), now: files{gateway("edge", "{name: http, protocol: HTTP, port: 8080}"), on(toWeb)[1]}, want: []string{"removed GET http://a.test/", "added GET http://a.test:8080/"}},
		"a Service's port":  {old: on(toWeb), now: on("backendRefs: [{name: web, port: 81}]"), want: []string{"backend GET http://a.test/"}},
		"a tiny share":      {old: on(split(999_999, 1)), now: on(split(1_000_000, 1)), want: []string{"weight GET http://a.test/"}},
		"a method":          {old: on(toWeb), now: on(when("method: GET")), want: []string{"removed POST http://a.test/"}},
		"a header pattern": {old: on(when("headers: [{name: V, type: RegularExpression, value: '[1-3]'}]")), now: on(when("headers: [{name: V, type: RegularExpression, value: '1|2'}]")),
			want: []string{"removed GET http://a.test/ [V: 3]"}},
		"a query":           {old: on(), now: on("", when("queryParams: [{name: q, value: 'a&b'}]")), want: []string{"backend GET http://a.test/?q=a%26b"}},
		"a gRPC method":     {old: grpc("service: Cart"), now: grpc("service: Cart, method: Add"), want: []string{"removed GET http://a.test/Cart/x"}},
		"a redirect status": {old: on(redirect("scheme: https")), now: on(redirect("scheme: https, statusCode: 301")), want: []string{"redirect GET http://a.test/"}},
		"a dropped query": {old: files{annotated("temporal-redirect: 'http://b.test/'", "/")}, now: on(redirect("hostname: b.test, path: {type: ReplaceFullPath, replaceFullPath: /}")),
			want: []string{"redirect GET http://a.test/?other=1"}},
		"whole for prefix": {old: on(onPath("PathPrefix", "/a", rewrite("path: {type: ReplacePrefixMatch, replacePrefixMatch: /b}"))),
			now: on(onPath("PathPrefix", "/a", rewrite("path: {type: ReplaceFullPath, replaceFullPath: /b}"))), want: []string{"rewrite GET http://a.test/a/"}},
		"a host rewrite": {old: on(toWeb), now: on(rewrite("hostname: b.test")), want: []string{"rewrite GET http://a.test/"}},
		"fall-through": {old: files{annotated("ssl-redirect: 'false'", "/a"), ingress("rest", "", "/", "")}, now: files{ingress("site", "a.test", "/a", ""), ingress("rest", "", "/", "")},
			want: []string{"added GET http://a.test/"}},
		"behind another Gateway": {old: inner(toWeb), now: inner(split(1, 1)), want: []string{"backend GET http://a.test/ Gateway default/inner"}},

		"an unknown port": {old: files{byName}, now: on(toWeb), doubt: "port by name"},
		"an extension":    {old: on(toWeb), now: on("filters: [{type: ExtensionRef, extensionRef: {group: a.test, kind: Auth, name: x}}], " + toWeb), want: []string{"access GET http://a.test/"}, doubt: "no plugin reads"},
		"a snippet":       {old: files{annotated("server-snippet: return 403;", "/")}, now: on(toWeb), want: []string{"access GET http://a.test/"}, doubt: "only the old side"},
		"a wider list": {old: files{annotated("whitelist-source-range: 10.0.0.0/8", "/")}, now: files{annotated("whitelist-source-range: 0.0.0.0/0", "/")},
			want: []string{"access GET http://a.test/"}},
		"a guard and a backend": {old: on("filters: [{type: ExtensionRef, extensionRef: {group: a.test, kind: Auth, name: x}}], " + toWeb), now: on(split(1, 1)),
			want: []string{"access GET http://a.test/"}, doubt: "no plugin reads"},
		"a request header":         {old: on(toWeb), now: on(edit("Request", "set: [{name: A, value: b}]")), want: []string{"filter GET http://a.test/"}},
		"set for add":              {old: on(edit("Response", "set: [{name: A, value: b}]")), now: on(edit("Response", "add: [{name: A, value: b}]")), want: []string{"filter GET http://a.test/"}},
		"a removed header":         {old: on(toWeb), now: on(edit("Response", "remove: [Server]")), want: []string{"filter GET http://a.test/"}},
		"headers in another order": {old: on(edit("Request", "set: [{name: A, value: b}, {name: c, value: d}]")), now: on(edit("Request", "set: [{name: C, value: d}, {name: a, value: b}]"))},
		"CORS": {old: on("filters: [{type: CORS, cors: {allowOrigins: ['https://a.test']}}], " + toWeb), now: on("filters: [{type: CORS, cors: {allowOrigins: ['*']}}], " + toWeb),
			want: []string{"filter GET http://a.test/"}},
		"a mirror":               {old: on(toWeb), now: on("filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 80}}}], " + toWeb), want: []string{"filter GET http://a.test/"}},
		"a timeout":              {old: on("timeouts: {request: 1s}, " + toWeb), now: on("timeouts: {request: 2s}, " + toWeb), want: []string{"timeout GET http://a.test/"}},
		"a retry":                {old: on(toWeb), now: on("retry: {attempts: 2}, " + toWeb), want: []string{"retry GET http://a.test/"}},
		"groups":                 {old: files{annotated("rewrite-target: /$1", "/(.*)")}, now: on(toWeb), doubt: "every path tried"},
		"a hidden Gateway goes":  {old: inner(split(0, 1)), now: on(toWeb), doubt: "only the old side has the Gateway default/inner"},
		"a hidden Gateway comes": {old: on(toWeb), now: inner(split(0, 1)), doubt: "only the new side has the Gateway default/inner"},
		"a cut-over":             {old: append(on(toWeb), ingress("site", "a.test", "/", "")), now: on(toWeb)},
		"a cut-over's start":     {old: files{ingress("site", "a.test", "/", "")}, now: append(on(toWeb), ingress("site", "a.test", "/", ""))},
		"a Host match":           {old: on(toWeb), now: on(toWeb, when("headers: [{name: Host, value: 'a.test:81'}]")), doubt: "Host header"},
	} {
		t.Run(name, func(t *testing.T) {
			old, now := load(t, c.old...), load(t, c.now...)
			comparison := diff(t, old, now, inspect.DiffOptions{})
			var got []string
			for _, d := range comparison.Differences {
				got = append(got, strings.TrimSpace(fmt.Sprint(d.Change, " ", d.Request, " ", d.Via)))
			}
			assert.Equal(t, c.want, got)
			if c.doubt == "" {
				assert.Empty(t, comparison.Doubts)
			} else {
				assert.Contains(t, fmt.Sprint(comparison.Doubts), c.doubt)
			}
			assert.Len(t, diff(t, now, old, inspect.DiffOptions{}).Differences, len(c.want), "the other way round")
			assert.Empty(t, diff(t, old, old, inspect.DiffOptions{}).Differences, "with itself")
		})
	}
}

func TestTooManyCasesAreOwnedUpTo(t *testing.T) {
	var rules []string
	for i := range 15 {
		rules = append(rules, onPath("RegularExpression", fmt.Sprintf(".*%c.*", 'a'+i), toWeb))
	}
	in := load(t, httpRoute("site", "a.test", append(rules, onPath("RegularExpression", "/abcdefghijklmno", toWeb))...))
	assert.Contains(t, fmt.Sprint(diff(t, in, in, inspect.DiffOptions{}).Doubts), "too intricate")
}

func TestAnalysesEndWithTheirContext(t *testing.T) {
	in := load(t, httpRoute("site", "a.test", toWeb))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := in.Check(ctx)
	require.ErrorIs(t, err, context.Canceled)
	_, err = inspect.Diff(ctx, in, in, inspect.DiffOptions{})
	require.ErrorIs(t, err, context.Canceled)
}
