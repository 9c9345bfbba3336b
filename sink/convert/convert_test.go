package convert_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

func requireExact(t *testing.T, result *convert.Result) {
	t.Helper()
	var shown []string
	for _, d := range result.Proof.Differences {
		shown = append(shown, fmt.Sprint(d.Change, " ", d.Request, ": ", d.Old, " => ", d.New, d.Lost, d.Gained))
	}
	require.True(t, result.Proof.Exact(), "%s\n%v\n%s", strings.Join(shown, "\n"), result.Proof.Doubts, result.YAML())
	assert.Equal(t, result.Proof.Rules, result.Proof.Kept)
	requireAccepted(t, result)
}

// shaping changes the routes of one Ingress, as a dialect would.
func shaping(name string, change func(*source.IngressValues)) routefeed.Option {
	return routefeed.Resolve(resolve.New(resolve.Description{Name: "shape-" + name}, func(o *resolve.Object) error {
		for i := range o.Routes {
			if o.Origin.Name == name {
				change(&o.Routes[i])
			}
		}
		return nil
	}))
}

func randomIngresses(r fixture.Random, hosts []string, annotations ...map[string]string) (text string) {
	for i := range 2 + r.IntN(4) {
		host, more := fixture.Pick(r, hosts...), ""
		switch {
		case r.OneIn(6):
			more = "defaultBackend: {service: {name: fallback, port: {number: 80}}}"
		case r.OneIn(3) && host != "-":
			more = "tls: [{hosts: ['" + host + "'], secretName: key}]"
		}
		path := func() string {
			return fmt.Sprint(host, " ", r.Path(), " ", fixture.Pick(r, "Prefix", "Prefix", "Exact", "Specific"), " s", r.IntN(4))
		}
		text += ingress(fmt.Sprint(fixture.Pick(r, "red", "blue"), "/i", i), fixture.Pick(r, annotations...), more, append(fixture.Some(r, 2, path), path())...)
	}
	return text
}

func TestPlainIngressesConvertExactly(t *testing.T) {
	for seed := range uint64(40) {
		requireExact(t, converted(t, randomIngresses(fixture.NewRandom(seed), []string{"a.test", "a.test", "b.a.test", "-"}, nil), edge))
	}
}

// plainly leaves out where a guard is written, and a redirect's final slash.
func plainly(o inspect.Outcome) string {
	return regexp.MustCompile(` \([^)]*\)|/$`).ReplaceAllString(o.String(), "")
}

// The proof is itself put to the test: random requests must not tell apart what it calls alike.
func TestRandomIngressesHaveNoSilentDifference(t *testing.T) {
	if testing.Short() {
		t.Skip("converts and proves many clusters")
	}
	exact := 0
	for seed := range uint64(80) {
		r := fixture.NewRandom(seed)
		text := randomIngresses(r, []string{"a.test", "a.test", "b.a.test", "*.a.test", "-"}, nil, nil, nil,
			map[string]string{"use-regex": "true"}, map[string]string{"rewrite-target": "/new"}, map[string]string{"app-root": "/b"},
			map[string]string{"canary": "true", "canary-by-header": "x-a", "canary-by-header-value": "1", "canary-weight": "30"},
			map[string]string{"whitelist-source-range": "10.0.0.0/8"}, map[string]string{"permanent-redirect": "https://example.com/"})
		options := convert.Options{GatewayClass: "edge", Portable: r.OneIn(3), DefaultCertificate: fixture.Pick(fixture.NewRandom(seed), convert.NoCertificate, "infra/default")}
		old := memory.New()
		result, err := tryConvert(t, text, options, asNginx(), routefeed.To(old))
		require.NoError(t, err)
		require.Equal(t, string(result.YAML()), string(converted(t, text, options, asNginx()).YAML()), "the same input gives the same output")
		requireAccepted(t, result)
		if result.Proof.Exact() {
			exact++
		}
		now := tableOf(t, result)
		for range 100 {
			req := r.Request()
			if req.URL.Scheme, req.Host = "http", req.URL.Hostname(); !plainPath.MatchString(req.URL.EscapedPath()) || req.Host != strings.ToLower(strings.TrimSuffix(req.Host, ".")) {
				continue
			}
			was, is := inspect.Follow(old, memory.Scope{}, req), inspect.Follow(now, memory.Scope{}, req)
			if result.Proof.Exact() && !strings.Contains(was.String(), "404") {
				require.Equal(t, plainly(was), plainly(is), "seed %d: %s", seed, req.URL)
			}
			for _, to := range is.Destinations {
				opened := to.Forwarded != nil && len(to.Guards) == 0 && slices.ContainsFunc(was.Destinations, func(d inspect.Destination) bool {
					return len(d.Guards) > 0 && d.Forwarded != nil && d.Target.Name == to.Target.Name && d.Target.Namespace == to.Target.Namespace
				})
				require.False(t, opened, "seed %d: %s has lost its guard", seed, req.URL)
			}
		}
	}
	assert.Positive(t, exact)
}

func TestImpliedBehaviourIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want map[string]string
	}{
		"the redirect to HTTPS": {
			ingress("a/web", nil, "tls: [{hosts: [a.test], secretName: key}]", "a.test / Prefix web"),
			map[string]string{"http://a.test/x": "redirect 308 to https://a.test/x", "https://a.test/x": "a/web:80"},
		},
		"a host keeps its requests": {
			ingress("a/web", nil, "", "a.test /x Prefix web") + ingress("b/rest", nil, "", "- / Prefix rest"),
			map[string]string{"http://a.test/y": "no route", "http://b.test/y": "b/rest:80"},
		},
		"patterns of two namespaces keep their order": {
			ingress("a/short", regex, "", "a.test /a.* Specific short") + ingress("b/long", regex, "", "a.test /a/[0-9]+ Specific long"),
			map[string]string{"http://a.test/A/1": "b/long:80", "http://a.test/a/x": "a/short:80"},
		},
		"a canary takes no longer path": {
			ingress("a/web", regex, "", "a.test /a Prefix web", "a.test /a/b Prefix deep") +
				ingress("a/next", map[string]string{"canary": "true", "canary-by-header": "X-Next", "canary-by-header-value": "1"}, "", "a.test /a Prefix next"),
			map[string]string{"http://a.test/a X-Next 1": "a/next:80", "http://a.test/a/b X-Next 1": "a/deep:80"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := converted(t, c.text, edge, asNginx())
			assert.Empty(t, result.Proof.Differences)
			requireAccepted(t, result)
			table := tableOf(t, result)
			for request, want := range c.want {
				words := strings.Fields(request)
				assert.Equal(t, want, outcome(t, table, words[0], words[1:]...), request)
			}
		})
	}
}

func TestPortableTakesPrefixesAndSaysSo(t *testing.T) {
	text := ingress("a/web", map[string]string{"use-regex": "true"}, "", "a.test /api Specific web")
	requireExact(t, converted(t, text, edge, asNginx()))
	result := converted(t, text, convert.Options{GatewayClass: "edge", Portable: true}, asNginx())
	assert.Empty(t, result.Proof.Features)
	require.Len(t, result.Proof.Differences, 1)
	assert.Regexp(t, `^(?i)http://a.test/api`, result.Proof.Differences[0].Request.URL)
}

func TestGuardsNeverOpen(t *testing.T) {
	office, err := policy.ParseNetworks("10.0.0.0/8")
	require.NoError(t, err)
	allow := shaping("admin", func(route *source.IngressValues) {
		route.AddFilters(policy.AddressList.Filter(source.AnnotationExtension("example.com/allow"), policy.Addresses{Allow: office}))
	})
	open := ingress("a/open", nil, "", "a.test / Prefix web")

	result := converted(t, open+ingress("a/admin", nil, "", "a.test /admin Prefix web"), edge, allow)
	requireExact(t, result)
	assert.Equal(t, "a/web:80 behind allow only 10.0.0.0/8 (RoutePolicy admin)", outcome(t, tableOf(t, result), "http://a.test/admin"))

	result = converted(t, open+ingress("a/admin", map[string]string{"configuration-snippet": "deny all;"}, "", "a.test /admin Prefix web"), edge, asNginx())
	assert.False(t, result.Proof.Exact())
	assert.Contains(t, string(result.YAML()), "# TODO: this rule answers 500")
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/admin"), "ReplaceMe")
	requireAccepted(t, result)

	// A prefix is narrower than the pattern that it stands for.
	result = converted(t, open+ingress("a/admin", map[string]string{"rewrite-target": "/admin/$2"}, "", "a.test /admin(/|$)(.*) Specific web"),
		convert.Options{GatewayClass: "edge", Portable: true}, asNginx(), allow)
	table := tableOf(t, result)
	assert.Contains(t, outcome(t, table, "http://a.test/admin/x"), "behind allow only")
	assert.Contains(t, outcome(t, table, "http://a.test/adMin/x"), "fails with 500")
	assert.Equal(t, "a/web:80", outcome(t, table, "http://a.test/other"))

	// An open wildcard comes to cover more labels, and so hosts of the guarded rule.
	owner := shaping("open", func(route *source.IngressValues) { route.OwnsHost = true })
	result = converted(t, ingress("a/open", nil, "", "*.test / Prefix web")+ingress("a/admin", nil, "", "- / Prefix web"), edge, allow, owner)
	assert.Contains(t, outcome(t, tableOf(t, result), "http://deep.b.test/"), "ReplaceMe", "the wildcard now covers more labels")
}

func TestOutputFitsTheLimits(t *testing.T) {
	var text string
	var paths []string
	for i := range 70 {
		text += ingress(fmt.Sprint("team-", i%3, "/web-", i), nil, fmt.Sprintf("tls: [{hosts: [h%d.test], secretName: key-%[1]d}]", i), fmt.Sprintf("h%d.test / Prefix web", i))
		paths = append(paths, fmt.Sprintf("long.test /p%d Prefix s%[1]d", i))
	}
	result := converted(t, text+ingress("team-0/long", nil, "", paths...), edge)
	requireExact(t, result)
	assert.Equal(t, map[string]int{"Gateway": 1, "ListenerSet": 1, "HTTPRoute": 75, "ReferenceGrant": 6}, kindsOf(result))
}

func TestAnnotationsGoWhereTheyAreRead(t *testing.T) {
	const issuer, ttl, target = "cert-manager.io/cluster-issuer", "external-dns.alpha.kubernetes.io/ttl", "external-dns.alpha.kubernetes.io/target"
	web := func(name, host string, annotations map[string]string) string {
		annotations[target] = "lb.test"
		return ingress(name, annotations, "tls: [{hosts: ["+host+"], secretName: "+host+"}]", host+" / Prefix web")
	}
	result := converted(t, web("a/issued", "a.test", map[string]string{issuer: "acme", ttl: "60"})+web("a/bought", "b.test", map[string]string{}), edge)
	requireExact(t, result)
	with := func(key string) (objects []string) {
		for _, o := range result.Objects {
			if strings.Contains(o.YAML, key) {
				objects = append(objects, o.Kind+" "+o.Name)
			}
		}
		return objects
	}
	assert.Equal(t, []string{"ListenerSet edge-listeners"}, with(issuer), "cert-manager must not take over the bought certificate")
	assert.Equal(t, []string{"HTTPRoute issued"}, with(ttl))
	assert.Equal(t, []string{"Gateway edge"}, with(target))
}

func TestExistingGateway(t *testing.T) {
	gateway := func(from string) string {
		return `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge, namespace: infra},
 spec: {gatewayClassName: c, listeners: [{name: web, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: ` + from + `}}}]}}`
	}
	route := func(host string) string {
		return `
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: other, namespace: infra},
 spec: {parentRefs: [{name: edge}], hostnames: [` + host + `], rules: [{backendRefs: [{name: other, port: 80}]}]}}`
	}
	options, web := convert.Options{Gateway: source.ListenerName{Namespace: "infra", Gateway: "edge"}}, ingress("a/web", nil, "", "a.test / Prefix web")
	result := converted(t, gateway("All")+route("b.test")+web, options)
	requireExact(t, result)
	assert.Equal(t, map[string]int{"HTTPRoute": 1}, kindsOf(result))
	assert.Contains(t, result.Objects[0].YAML, "{name: edge, namespace: infra, sectionName: web}")

	assert.NotEmpty(t, converted(t, gateway("Same")+web, options).Proof.Differences, "the Gateway does not admit the namespace")
	assert.NotEmpty(t, converted(t, gateway("All")+route("a.test")+web, options).Proof.Differences, "another route has the host")
	result = converted(t, web, options)
	assert.Empty(t, result.Proof.Differences)
	assert.NotEmpty(t, result.Proof.Doubts, "the Gateway is not in the input")
	assert.Equal(t, []string{"HTTPRouteParentRefPort"}, result.Proof.Features)
}

func TestClassesKeepTheirAddresses(t *testing.T) {
	text := ingress("a/out", nil, "ingressClassName: public", "a.test / Prefix web") + ingress("a/in", nil, "ingressClassName: partners", "a.test / Prefix admin")
	result := converted(t, text, edge)
	assert.Equal(t, 2, kindsOf(result)["Gateway"])
	assert.Empty(t, result.Proof.Differences)
	assert.Len(t, result.Proof.Doubts, 2)
	requireExact(t, converted(t, text, convert.Options{GatewayClass: "edge", IngressClass: "public"}))
	_, err := tryConvert(t, text, convert.Options{Gateway: source.ListenerName{Namespace: "infra", Gateway: "edge"}})
	assert.ErrorIs(t, err, convert.ErrSeveralClasses)
}

func TestStreamsAreConvertedOrShown(t *testing.T) {
	stream := func(name string, match source.StreamMatch, filters ...source.Filter) routefeed.Option {
		return shaping(name, func(route *source.IngressValues) { route.Stream, route.Filters = &match, filters })
	}
	text := ingress("a/tls", nil, "", "db.test / Prefix db") + ingress("a/tcp", nil, "", "- / Prefix queue")
	tls := stream("tls", source.StreamMatch{Protocol: source.ProtocolTLS})
	result := converted(t, text, edge, tls, stream("tcp", source.StreamMatch{Protocol: source.ProtocolTCP, Port: 5672}))
	requireExact(t, result)
	assert.Equal(t, map[string]int{"Gateway": 1, "TLSRoute": 1, "TCPRoute": 1}, kindsOf(result))

	result = converted(t, text, edge, tls, stream("tcp", source.StreamMatch{Protocol: source.ProtocolTCP, Port: 5672}, source.Filter{Extension: &source.Extension{Kind: "Login"}}))
	assert.Zero(t, kindsOf(result)["TCPRoute"])
	require.Len(t, result.Proof.Differences, 1)
	assert.Equal(t, "tcp://*:5672", result.Proof.Differences[0].Request.URL)
}

func TestGRPCGetsItsOwnKind(t *testing.T) {
	result := converted(t, ingress("a/rpc", nil, "", "a.test / Prefix rpc"), edge, shaping("rpc", func(route *source.IngressValues) { route.GRPC = &source.GRPCMatch{} }))
	requireExact(t, result)
	assert.Equal(t, 1, kindsOf(result)["GRPCRoute"])
}

func TestExperimentalFieldsOnlyIfAsked(t *testing.T) {
	text, login := ingress("a/web", nil, "", "a.test / Prefix web"), shaping("web", func(route *source.IngressValues) {
		route.Retry = &source.Retry{Attempts: 2, Codes: []int{502, 503}, Backoff: 1500 * time.Millisecond}
		route.AddFilters(policy.Affinity.Filter(source.Extension{}, policy.Session{Name: "s"}),
			policy.ExternalLogin.Filter(source.Extension{Kind: "Login"}, policy.External{
				Service: &policy.Service{Namespace: "a", Name: "login", Port: 80}, URL: "/check$request_uri", Method: "$request_method", Only200: true, Relay: true,
				RequestHeaders: []string{"Authorization", "Cookie"}, Headers: []policy.Header{{Name: "Host", Value: "$http_host"}}, ResponseHeaders: []string{"X-User"},
			}).In("a"))
	})
	standard := converted(t, text, edge, login)
	requireAccepted(t, standard)
	assert.Equal(t, 1, kindsOf(standard)["RoutePolicy"])
	assert.Len(t, standard.Proof.Differences, 1)

	experimental := converted(t, text, convert.Options{GatewayClass: "edge", Experimental: true}, login)
	assert.True(t, experimental.Proof.Exact(), experimental.Proof)
	assert.Equal(t, []string{"HTTPRouteExternalAuth", "HTTPRouteRetry", "SessionPersistence"}, experimental.Proof.Features)
}

func TestTextStaysText(t *testing.T) {
	for _, value := range []string{"yes", "010", "a: b # c", `it's "\n"`, "{x}, [y]", "é", "*a", "~"} {
		requireExact(t, converted(t, ingress("a/web", nil, "", "a.test / Prefix web"), edge, shaping("web", func(route *source.IngressValues) {
			route.AddFilters(source.Filter{RequestHeaders: &source.HeaderFilter{Set: []source.Header{{Name: "X-A", Value: value}}}})
		})))
	}
}

func TestTestsPinTheOldBehaviour(t *testing.T) {
	var text string
	for _, name := range []string{"ingresses", "services"} {
		data, err := os.ReadFile("../../examples/migration/" + name + ".yaml")
		require.NoError(t, err)
		text += "\n---\n" + string(data)
	}
	old, now := inspect.New(), inspect.New()
	result := converted(t, text, edge, asNginx(), routefeed.To(old))
	load(t, string(result.YAML()), routefeed.To(now), routefeed.Resolve(routepolicy.New()))
	file, err := result.Tests(t.Context())
	require.NoError(t, err)
	suite, err := inspect.ParseSuite("tests.yaml", file)
	require.NoError(t, err, string(file))
	failing := func(in *inspect.Inspector) (urls []string) {
		results := in.Test(suite)
		assert.Greater(t, len(results), 6)
		for _, r := range results {
			if !r.Passed {
				urls = append(urls, r.Request.URL)
			}
		}
		return urls
	}
	assert.Empty(t, failing(old))
	assert.Equal(t, []string{"http://api.example.com/orderS"}, failing(now))
}

func TestTestsPinTheGuards(t *testing.T) {
	for want, with := range map[string]annotations{
		"refused: 401": {"auth-type": "basic", "auth-secret": "users"},
		"client: \"203.0.113.9\"\n    refused: 403": {"whitelist-source-range": "10.0.0.0/8"},
		"client: \"192.0.2.0\"\n    refused: 403":   {"denylist-source-range": "192.0.2.0/24"},
	} {
		result := converted(t, app("edge", with), edge, asNginx())
		file, err := result.Tests(t.Context())
		require.NoError(t, err)
		assert.Contains(t, string(file), want)
		suite, err := inspect.ParseSuite("tests.yaml", file)
		require.NoError(t, err)
		passes := func(result *convert.Result) bool {
			in := inspect.New()
			load(t, string(result.YAML()), routefeed.To(in), routefeed.Resolve(routepolicy.New()))
			return !slices.ContainsFunc(in.Test(suite), func(r inspect.TestResult) bool { return !r.Passed })
		}
		assert.True(t, passes(result), want)
		assert.False(t, passes(converted(t, app("edge", nil), edge, asNginx())), "without the guard")
	}
}

func TestTestsMeetEachPatternAndPassIfTheProofIsExact(t *testing.T) {
	result := converted(t, ingress("a/app", annotations{"use-regex": "true", "whitelist-source-range": "10.0.0.0/8"}, "", "a.test /v[2-4]/users Specific web"), edge, asNginx())
	requireExact(t, result)
	file, err := result.Tests(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `url: "http://a.test/v[2-4]/users"\s+backend: "a/web:80"`, string(file))
	assert.NotContains(t, string(file), "/other", "no rule is written for the implied root")
}

func TestRedirectToHTTPSIsNoDoubtAboutARewrite(t *testing.T) {
	result := converted(t, ingress("a/api", map[string]string{"rewrite-target": "/$2"}, "tls: [{hosts: [a.test], secretName: key}]", "a.test /api(/|$)(.*) Specific api"), edge, asNginx())
	require.Len(t, result.Proof.Doubts, 1)
	assert.Equal(t, "api", result.Proof.Doubts[0].Origin.Name)
}

func TestRewriteThatChangesNothingIsLeftOut(t *testing.T) {
	for path, idle := range map[string]bool{"/(.*)": true, "/?(.*)": true, "/(v[0-9]+/.*)": true, "/(.*)$": true, "/(.*?)": false, "/(v1)": false, "/(.*)/x": false, "/v1/(.*)": false} {
		result := converted(t, ingress("a/api", map[string]string{"rewrite-target": "/$1"}, "", "a.test "+path+" Specific api"), edge, asNginx())
		assert.Equal(t, idle, result.Proof.Exact(), "%s: %v", path, result.Proof)
		assert.Equal(t, idle, outcome(t, tableOf(t, result), "http://a.test/v1/x") == "a/api:80", path)
	}
}

func TestPortableKeepsAPatternRatherThanClose(t *testing.T) {
	// Istio tries a prefix before any pattern.
	text := ingress("a/admin", guarded(regex), "", "a.test /pub/[0-9]+ Specific web") + ingress("a/open", regex, "", "a.test /pub Specific web")
	result := converted(t, text, edgeWith(func(o *convert.Options) { o.GatewayClass, o.Portable = "istio", true }), asNginx())
	assert.Empty(t, result.Proof.Differences)
	assert.NotContains(t, string(result.YAML()), "ReplaceMe")
}

func TestGuardThatLosesByNameIsADoubt(t *testing.T) {
	text := ingress("a/first", nil, "", "a.test / Prefix web") + ingress("a/second", map[string]string{"whitelist-source-range": "10.0.0.0/8"}, "", "a.test / Prefix web")
	assert.Contains(t, fmt.Sprint(converted(t, text, edge, asNginx()).Proof.Doubts), "it and its guard are not converted")
}

func TestAnIngressThatIsLeftOutIsInTheProof(t *testing.T) {
	ignored := other("edge", annotations{"permanent-redirect": "https://new.test$request_uri"})
	for _, with := range []annotations{nil, {"proxy-connect-timeout": "30"}} {
		assert.Contains(t, fmt.Sprint(converted(t, app("edge", with)+ignored, edge, asNginx()).Proof.Doubts), "ignores the whole Ingress", with)
	}
}

func TestLostTuningIsNamed(t *testing.T) {
	result := converted(t, ingress("a/web", map[string]string{"proxy-connect-timeout": "30"}, "", "a.test / Prefix web"), edge, asNginx())
	require.Len(t, result.Proof.Differences, 1)
	assert.Contains(t, fmt.Sprint(result.Proof.Differences[0].Lost), "waiting 30 s to connect")

	result = converted(t, ingress("a/web", map[string]string{"enable-cors": "true"}, "", "a.test / Prefix web"), edge, asNginx())
	assert.Empty(t, result.Proof.Differences)
	assert.Contains(t, fmt.Sprint(result.Proof.Notes), "answers any OPTIONS")
}

func TestBothPrefixesOfExternalDNSAreCarried(t *testing.T) {
	for _, prefix := range []string{"external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/"} {
		result := converted(t, app("edge", annotations{prefix + "target": "lb.test", prefix + "ingress-hostname-source": "annotation-only"}), edge)
		require.Len(t, result.Objects, 2)
		assert.Contains(t, result.Objects[0].YAML, "annotations:\n    "+prefix+"target: lb.test\nspec:")
		assert.Contains(t, result.Objects[1].YAML, "annotations:\n    "+prefix+"gateway-hostname-source: annotation-only\nspec:")
	}
}

func TestFixedHeadersOnAnswersConvertExactly(t *testing.T) {
	const maps = "\n--- {apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: edge}, data: {global-allowed-response-headers: X-Frame-Options}}" +
		"\n--- {apiVersion: v1, kind: ConfigMap, metadata: {name: h, namespace: a}, data: {X-Frame-Options: DENY}}"
	result := converted(t, app("edge", annotations{"custom-headers": "a/h"})+maps, edge, routefeed.Resolve(nginx.New(nginx.WithConfigMap("edge", "c"))))
	requireExact(t, result)
	assert.Contains(t, string(result.YAML()), "responseHeaderModifier: {set: [{name: X-Frame-Options, value: DENY}]}")
}

func TestNoMatchIsWrittenTwice(t *testing.T) {
	result := converted(t, ingress("a/moved", annotations{"rewrite-target": "https://b.test/$1"}, "", "a.test /(.*) Specific web"), edge, asNginx())
	assert.Equal(t, 1, strings.Count(string(result.YAML()), "matches:"))
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/x/y"), "https://b.test/x/y")

	result = converted(t, ingress("a/a", nil, "", "a.test /api Prefix plain")+
		ingress("a/b", annotations{"rewrite-target": "/$2"}, "", "a.test /api(/|$)(.*) Specific stripped"), edge, asNginx())
	assert.Equal(t, 1, strings.Count(string(result.YAML()), "matches:"))
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/api/x"), "a/stripped:80", "the longer path wins in ingress-nginx")
}

func TestARuleThatNeverWonDoesNotComeToLife(t *testing.T) {
	result := converted(t, ingress("a/a", nil, "", "a.test /api/v2 Prefix short", "a.test /api/much/longer Prefix long")+
		ingress("a/b", annotations{"rewrite-target": "/$2"}, "", "a.test /api(/|$)(.*) Specific stripped"), edge, asNginx())
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/api/v2/x"), "a/stripped:80")
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/api/much/longer"), "a/long:80")
}

func TestADifferenceIsShownOnce(t *testing.T) {
	result := converted(t, ingress("a/app", annotations{"use-regex": "true"}, "", "a.test /((?!admin).*) Specific web"), edge, asNginx())
	assert.Len(t, result.Proof.Differences, 1)
}

func TestAMirrorToAServiceIsKept(t *testing.T) {
	annotations := map[string]string{"mirror-target": "http://copy.lab.svc.cluster.local:8080$request_uri"}
	result := converted(t, ingress("shop/web", annotations, "", "a.test / Prefix web"), edge, asNginx())
	assert.Contains(t, string(result.YAML()), "requestMirror: {backendRef: {name: copy, namespace: lab, port: 8080}}")
	assert.Equal(t, 1, kindsOf(result)["ReferenceGrant"])
	assert.Empty(t, result.Proof.Differences)

	// The copy would get the rewritten path.
	annotations["rewrite-target"] = "/in"
	result = converted(t, ingress("shop/web", annotations, "", "a.test / Prefix web"), edge, asNginx())
	assert.NotContains(t, string(result.YAML()), "RequestMirror")
	assert.NotEmpty(t, result.Proof.Differences)
}

func TestAMirrorToAMissingPortIsADoubt(t *testing.T) {
	text := ingress("a/web", annotations{"mirror-target": "http://copy.a.svc.cluster.local$request_uri"}, "", "a.test / Prefix web") +
		object("v1", "Service", "web, namespace: a", "ports: [{port: 80}]")
	copies := func(port string) string {
		return object("v1", "Service", "copy, namespace: a", "ports: [{port: "+port+"}]")
	}
	requireExact(t, converted(t, text+copies("80"), edge, asNginx()))
	for _, more := range []string{"", copies("8080")} {
		assert.Contains(t, fmt.Sprint(converted(t, text+more, edge, asNginx()).Proof.Doubts), "no Service a/copy with the port 80")
	}
}

func TestAnExistingListenerMayLackTheCertificate(t *testing.T) {
	for _, c := range []struct {
		listener, secret, host string
		doubts                 int
	}{
		{"*.a.test", "wild", "x.a.test", 0},
		{"*.a.test", "wild", "x.eu.a.test", 1},
		{"*.a.test", "key", "x.eu.a.test", 0},
		{"", "wild", "x.a.test", 1},
	} {
		listener := "name: tls, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: " + c.secret + "}]}"
		if c.listener != "" {
			listener += ", hostname: '" + c.listener + "'"
		}
		text := object("gateway.networking.k8s.io/v1", "Gateway", "edge, namespace: a", "gatewayClassName: c, listeners: [{name: web, port: 80, protocol: HTTP}, {"+listener+"}]") +
			ingress("a/web", nil, "tls: [{hosts: ["+c.host+"], secretName: key}]", c.host+" / Prefix web")
		result := converted(t, text, convert.Options{Gateway: source.ListenerName{Namespace: "a", Gateway: "edge"}})
		assert.Len(t, result.Proof.Doubts, c.doubts, c)
	}
}

func TestTestsNameTheGuardsThatTheyDoNotPin(t *testing.T) {
	file, err := converted(t, app("edge", guarded(annotations{"auth-url": "https://login.test/"})), edge, asNginx()).Tests(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `not pinned.*\n#   Ingress a/app: login at https://login.test/.*\nversion`, string(file))
}

func TestTestsPinACanaryByCookie(t *testing.T) {
	text := ingress("a/web", nil, "", "a.test / Prefix web") + ingress("a/next", annotations{"canary": "true", "canary-by-cookie": "beta"}, "", "a.test / Prefix next")
	file, err := converted(t, text, edge, asNginx()).Tests(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `Cookie: "beta=always"\s+backend: "a/next:80"`, string(file))
}
