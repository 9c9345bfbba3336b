package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAGuardCountsUnderAHostUnlessItIsForOthers(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	const middlewares = "traefik.ingress.kubernetes.io/router.middlewares: default-staff@kubernetescrd"
	staff := objectOf("traefik.io/v1alpha1", "Middleware", "staff", "ipAllowList: {sourceRange: [@]}")
	widened := func(text, want string) pair {
		return pair{strings.ReplaceAll(text, "[@]", "[10.0.0.0/8]"), strings.ReplaceAll(text, "[@]", "[0.0.0.0/0]"), want}
	}
	guarded := annotatedIngress("traefik", middlewares)
	elsewhere := strings.Replace(guarded, "a.test", "b.test", 1)
	foreignRoute := func(host string) string {
		return site + objectOf("traefik.io/v1alpha1", "IngressRoute", "r", "routes: [{match: 'Host(`"+host+"`)', middlewares: [@]}]")
	}
	assertPairs(t, map[string]pair{
		"named by the host's route":    widened(guarded+staff, "access: "),
		"named only by another host's": widened(site+elsewhere+staff, unsure),
		"and by a chain": widened(site+elsewhere+staff+
			objectOf("traefik.io/v1alpha1", "Middleware", "all", "chain: {middlewares: [{name: staff}]}"), "access: "),
		"for unknown requests":        widened(site+objectOf("security.istio.io/v1", "AuthorizationPolicy", "p", "rules: [{from: [{source: {ipBlocks: [@]}}]}]"), "access: "),
		"another project's route":     changed(foreignRoute("a.test"), "{name: staff}", "", "unread: "),
		"one for another host":        changed(foreignRoute("b.test"), "{name: staff}", "", unsure),
		"the Gateway turns public":    changed(strings.Replace(site, "gatewayClassName:", "infrastructure: {annotations: {a.test/load-balancer-scheme: @}}, gatewayClassName:", 1), "internal", "open", "entry: "),
		"a filter that is left named": {widened(guarded+staff, "").old, guarded, "access: "},
	}, "--host", "a.test")
	assertPairs(t, map[string]pair{
		"in the class":     widened(guarded+staff, "access: "),
		"in another class": widened(ingressOf("own", "traefik", "/")+annotatedIngress("other", middlewares)+staff, unsure),
	}, "--old-ingress-class", "traefik", "--new-ingress-class", "traefik")
}

func TestAnotherProjectsRouteCountsInAScopeUnlessItIsForOthers(t *testing.T) {
	route := func(apiVersion, kind, metadata, spec string) string {
		return ingressOf("own", "traefik", "/") + objectOf(apiVersion, kind, "r"+metadata, spec+"backend: @")
	}
	const traefik, inClass = "traefik.io/v1alpha1", ", annotations: {kubernetes.io/ingress.class: "
	pairs := map[string]pair{}
	for text, want := range map[string]string{
		route(traefik, "IngressRoute", "", ""):                          "unread: ",
		route(traefik, "IngressRoute", inClass+"traefik}", ""):          "unread: ",
		route(traefik, "IngressRoute", inClass+"inner}", ""):            unsure,
		route("projectcontour.io/v1", "HTTPProxy", "", ""):              unsure,
		route("edge.example.com/v1", "EdgeRoute", "", "host: a.test, "): "unread: ",
		route("edge.example.com/v1", "EdgeRoute", "", "host: b.test, "): unsure,
	} {
		pairs[text] = changed(text, "one", "two", want)
	}
	assertPairs(t, pairs, "--old-ingress-class", "traefik", "--new-ingress-class", "traefik")

	attached := func(gateway string) string {
		return servedBy(envoy, ruleTo("web", "PathPrefix", "/")) + objectOf("edge.example.com/v1", "EdgeRoute", "r", "parentRefs: [{name: "+gateway+"}], host: b.test, backend: @")
	}
	assertPairs(t, map[string]pair{
		"on the Gateway": changed(attached("edge"), "one", "two", "unread: "),
		"on another":     changed(attached("inner"), "one", "two", unsure),
	}, "--old-gateway", "default/edge", "--new-gateway", "default/edge")
}

func TestTheMetadataOfAnotherProjectsRouteCounts(t *testing.T) {
	route := func(metadata string) string {
		return ingressOf("own", "a", "/") + objectOf("route.openshift.io/v1", "Route", "r, "+metadata, "host: b.test, to: {name: web}")
	}
	assertPairs(t, map[string]pair{
		"its class":       changed(route("annotations: {kubernetes.io/ingress.class: @}"), "inner", "outer", "unread: "),
		"an address list": changed(route("annotations: {haproxy.router.openshift.io/ip_whitelist: @}"), "10.0.0.0/8", "0.0.0.0/0", "access: "),
		"its visibility":  changed(route("labels: {@}"), "networking.knative.dev/visibility: cluster-local", "", "unread: "),
		"an unclear one":  changed(route("annotations: {example.com/mode: @}"), "a", "b", unsure),
		"bookkeeping":     changed(route("labels: {app.kubernetes.io/version: @}, annotations: {meta.helm.sh/release-name: @}"), "a", "b", alike),
	})
}

func TestDiffComparesServicesThatNoRouteShows(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	web := objectOf("v1", "Service", "web", "ports: [{port: 80}]")
	sso := objectOf("v1", "Service", "sso", "selector: {app: @}, ports: [{port: 80}]")
	login := func(url string) string {
		return annotatedIngress("nginx", "nginx.ingress.kubernetes.io/auth-url: '"+url+"'") + web
	}
	pairs := map[string]pair{
		"by its full name":  changed(login("http://sso.default.svc.cluster.local/check")+sso, "a", "b", "Service default/sso"),
		"with a port":       changed(login("http://sso.default:80")+sso, "a", "b", "Service default/sso"),
		"a host outside":    changed(login("http://sso.default.example.com/check")+sso, "a", "b", alike),
		"gone":              {login("http://sso.default.svc/check") + strings.Replace(sso, "@", "a", 1), login("http://sso.default.svc/check"), unsure},
		"a policy's login":  changed(site+web+sso+objectOf("a.test/v1", "EdgePolicy", "p", "targetRefs: [{kind: HTTPRoute, name: app}], extAuth: {backendRefs: [{name: sso, port: 80}]}"), "a", "b", "Service default/sso"),
		"an unread route's": changed(site+web+sso+objectOf("networking.istio.io/v1", "VirtualService", "v", "http: [{route: [{destination: {host: sso, port: {number: 80}}}]}]"), "a", "b", "Service default/sso"),
	}
	assertPairs(t, pairs)
	assertPairs(t, pairs, "--dialect", "nginx")

	got := invoke(t, "diff", tempFile(t, "old.yaml", site+web), tempFile(t, "new.yaml", site))
	assert.Equal(t, 0, got.code)
	assert.Contains(t, got.stdout, "unsure: the new side has no Services")
}

func TestGKEsClassesAreOnBothSides(t *testing.T) {
	gateway := objectOf(gatewayV1, "Gateway", "edge", "gatewayClassName: @, listeners: [{name: http, port: 80, protocol: HTTP}]") +
		objectOf(gatewayV1, "HTTPRoute", "app", "parentRefs: [{name: edge}], rules: ["+ruleTo("web", "PathPrefix", "/")+"]")
	assertPairs(t, map[string]pair{
		"Ingress": changed(ingressOf("app", "@", "/*"), "gce-internal", "gce", "entry: "),
		"Gateway": changed(gateway, "gke-l7-rilb", "gke-l7-global-external-managed", "entry: "),
	})
}

func TestARouteThatAServerRefusesIsNotAlike(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	got := invoke(t, "diff", tempFile(t, "old.yaml", site), tempFile(t, "new.yaml", strings.Replace(site, "[{name: edge}]", "[{name: edge}, {name: edge}]", 1)))
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stdout, "left out on the new side: an API server refuses")
}

func TestRoutesHintsAtTheDialect(t *testing.T) {
	file := tempFile(t, "app.yaml", ingressOf("app", "nginx", "/"))
	assert.Contains(t, invoke(t, "routes", "-f", file).stderr, "--dialect nginx")
	assert.NotContains(t, invoke(t, "routes", "-f", file, "--dialect", "nginx").stderr, "may answer otherwise")
}

func TestFilesThatAreNoManifestsShareALine(t *testing.T) {
	dir := filepath.Dir(tempFile(t, "app.yaml", ingressOf("app", "other", "/")))
	for _, name := range []string{"renovate.json", "package.json"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(`{"a": 1}`), 0o600))
	}
	got := invoke(t, "routes", "-f", dir).stderr
	assert.Equal(t, 1, strings.Count(got, "[skipped]"), got)
	assert.Contains(t, got, "renovate.json")
	assert.Contains(t, got, "package.json")
	assert.Zero(t, invoke(t, "check", "-f", dir).code)
	assert.Equal(t, 1, invoke(t, "check", "-f", dir+"/app.yaml", "-f", dir+"/package.json").code, "one that is named was meant to be a manifest")
}

func TestCheckFailsOnAnAnnotationThatKubectlRefuses(t *testing.T) {
	assert.Equal(t, 1, invoke(t, "check", "-f", tempFile(t, "app.yaml", annotatedIngress("other", "example.com/version: 2"))).code)
	assert.Equal(t, 0, invoke(t, "check", "-f", tempFile(t, "app.yaml", annotatedIngress("other", "example.com/version: '2'"))).code)
}

func TestCORSThatMovesAlongIsNoDifference(t *testing.T) {
	moved := func(origin, credentials, want string) pair {
		const n = "nginx.ingress.kubernetes.io/"
		return pair{
			annotatedIngress("nginx", n+"enable-cors: 'true', "+n+"cors-allow-origin: '"+origin+"', "+n+"cors-allow-methods: GET, "+n+"cors-allow-headers: X-A, "+n+"cors-max-age: '60'"),
			servedBy(envoy, "{backendRefs: [{name: web, port: 80}], filters: [{type: CORS, cors: {allowOrigins: ['"+origin+
				"'], allowMethods: [GET], allowHeaders: [X-A], maxAge: 60, allowCredentials: "+credentials+"}}]}"), want,
		}
	}
	assertPairs(t, map[string]pair{
		"one origin":             moved("https://b.test", "true", alike),
		"credentials lost":       moved("https://b.test", "false", "filter: "),
		"any origin":             moved("*", "false", alike),
		"credentials from all":   moved("*", "true", "filter: "),
		"a wildcard gets deeper": moved("https://*.b.test", "true", "filter: "),
	}, "--dialect", "nginx")
}

func TestAnOverlayNamesTheResourceThatItLacks(t *testing.T) {
	got := invoke(t, "check", "-k", filepath.Dir(tempFile(t, "kustomization.yaml", "resources: [gone.yaml]")))
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, "gone.yaml")
}
