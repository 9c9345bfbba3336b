package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func byNginx(annotations ...string) string {
	for i := range annotations {
		annotations[i] = "nginx.ingress.kubernetes.io/" + annotations[i]
	}
	return annotatedIngress("nginx", strings.Join(annotations, ", "))
}

func TestAFailureOnBothSidesHidesNoChange(t *testing.T) {
	others := objectOf("v1", "Service", "db", "ports: [{port: 80}]") + "--- {apiVersion: v1, kind: Secret, metadata: {name: other}}\n"
	login := byNginx("auth-type: basic", "auth-secret: staff") + others
	unfilled := byNginx("auth-url: 'https://login.${DOMAIN}/'", "whitelist-source-range: @")
	for name, c := range map[string]struct {
		pair
		code int
	}{
		"a guard that is invalid":  {changed(unfilled, "10.0.0.0/8", "0.0.0.0/0", "closes this"), 2},
		"behind a missing Secret":  {pair{login, strings.Replace(login, "name: web", "name: db", 1), "would differ (backend)"}, 2},
		"a missing Service's port": {pair{byNginx() + others, strings.Replace(byNginx(), "number: 80", "number: 81", 1) + others, "would differ (backend)"}, 2},
		"its rewrite":              {pair{byNginx("rewrite-target: /in") + others, annotatedSite("") + others, "would differ (rewrite)"}, 2},
		"its faithful move":        {pair{byNginx() + others, annotatedSite("") + others, alike}, 0},
		"nothing else":             {pair{login, login, alike}, 0},
	} {
		got := invoke(t, "diff", "--dialect", "nginx", tempFile(t, "old.yaml", c.old), tempFile(t, "new.yaml", c.now))
		assert.Equal(t, c.code, got.code, "%s: %s", name, got.stdout)
		assert.Contains(t, got.stdout, c.want, name)
	}
}

func TestDiffShowsWhatChangesBehindALogin(t *testing.T) {
	login := byNginx("auth-type: basic", "auth-secret: staff")
	assertPairs(t, map[string]pair{"a backend": {login, strings.Replace(login, "name: web", "name: other", 1), "+ default/other:80 behind basic login"}}, "--dialect", "nginx")
}

func TestWhatOnlyTheOldControllerDoesIsLost(t *testing.T) {
	class := func(name, controller string) string {
		return objectOf("networking.k8s.io/v1", "IngressClass", name, "controller: "+controller)
	}
	rewriting := class("nginx", "k8s.io/ingress-nginx") + class("traefik", "traefik.io/ingress-controller") +
		annotatedIngress("@", "nginx.ingress.kubernetes.io/rewrite-target: /in")
	login := objectOf("gateway.envoyproxy.io/v1alpha1", "SecurityPolicy", "staff",
		"targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: app}], basicAuth: {users: {name: staff}}")
	assertPairs(t, map[string]pair{
		"a rewrite on Traefik": changed(rewriting, "nginx", "traefik", "rewrite: "),
		"a policy on Cilium":   changed(servedBy("@", ruleTo("web", "PathPrefix", "/"))+login, envoy, "io.cilium/gateway-controller", "which this controller does not read"),
	}, "--dialect", "nginx", "--ignore", "entry")

	balancer := func(name, rest string) string {
		return objectOf("v1", "Service", name, "type: LoadBalancer, ports: [{port: 80}], "+rest)
	}
	const office, inner = "loadBalancerSourceRanges: [10.0.0.0/8]", "ingress-nginx, annotations: {service.beta.kubernetes.io/aws-load-balancer-internal: 'true'}"
	old, now := byNginx()+annotatedService(""), annotatedSite("")+annotatedService("")
	release := func(config string) string {
		return objectOf("helm.toolkit.fluxcd.io/v2", "HelmRelease", "ingress-nginx", "values: {controller: {config: {"+config+"}}}")
	}
	rollout := objectOf("argoproj.io/v1alpha1", "Rollout", "web", "strategy: {canary: {trafficRouting: {nginx: {stableIngress: app}}}}")
	assertPairs(t, map[string]pair{
		"source ranges":          {old + balancer("ingress-nginx", office), now, unsure},
		"which move along":       {old + balancer("ingress-nginx", office), now + balancer("envoy", office), alike},
		"those of a database":    {old + balancer("db", office), now, alike},
		"an inner balancer":      {old + balancer(inner, ""), now, unsure},
		"a public one":           {old + balancer("ingress-nginx", ""), now, alike},
		"a release with a guard": {old + release("whitelist-source-range: 10.0.0.0/8"), now + release("whitelist-source-range: 10.0.0.0/8"), unsure},
		"one without":            {old + release("use-gzip: 'true'"), now + release("use-gzip: 'true'"), alike},
		"a Rollout":              {old + rollout, now + rollout, unsure},
	}, "--dialect", "nginx")
}

func TestAnInnerClassDoesNotComeOutUnnoticed(t *testing.T) {
	gateway := func(name string) string {
		return objectOf(gatewayV1, "Gateway", name, "gatewayClassName: eg, listeners: [{name: http, port: 80, protocol: HTTP}]")
	}
	route := func(host, parent string) string {
		return objectOf(gatewayV1, "HTTPRoute", host, "parentRefs: [{name: "+parent+"}], hostnames: ["+host+"], rules: [{backendRefs: [{name: web, port: 80}]}]")
	}
	inner, second := ingressOf("app", "internal", "/"), strings.ReplaceAll(ingressOf("b", "blue", "/"), "a.test", "b.test")
	assertPairs(t, map[string]pair{
		"past an inner Gateway": {inner, gateway("edge") + gateway("private") + route("a.test", "edge"), "entry: "},
		"to it":                 {inner, gateway("edge") + gateway("private") + route("a.test", "private"), alike},
		"to the only one":       {inner, gateway("edge") + route("a.test", "edge"), unsure},
		"two classes in one":    {ingressOf("app", "green", "/") + second, gateway("edge") + route("a.test", "edge") + route("b.test", "edge"), unsure},
		"each in its own":       {ingressOf("app", "green", "/") + second, gateway("one") + gateway("two") + route("a.test", "one") + route("b.test", "two"), alike},
	})
}

func TestAPolicyCountsOnThePortThatItNames(t *testing.T) {
	trust := annotatedSite("") + objectOf(gatewayV1, "BackendTLSPolicy", "p",
		"targetRefs: [{group: '', kind: Service, name: web, sectionName: @}], validation: {hostname: web.test, wellKnownCACertificates: System}")
	service := objectOf("v1", "Service", "web", "ports: [{name: https, port: 80}, {name: metrics, port: 81}]")
	assertPairs(t, map[string]pair{
		"it moves away":       changed(trust+service, "https", "metrics", "unread: "),
		"without the Service": changed(trust, "https", "metrics", "unread: "),
		"it stays":            changed(trust+service, "https", "https", alike),
	})
}

func TestAFaithfulMoveOfSessionsAndHeadersIsAlike(t *testing.T) {
	const backend = "backendRefs: [{name: web, port: 80}]"
	sticky := byNginx("affinity: cookie", "session-cookie-name: route")
	headers := byNginx("custom-headers: default/headers") + "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: headers}, data: {X-Frame-Options: DENY}}\n"
	copying := byNginx("mirror-target: 'http://copy.default.svc.cluster.local$request_uri'") + annotatedService("")
	assertPairs(t, map[string]pair{
		"a cookie":             {sticky, servedBy(envoy, "{sessionPersistence: {sessionName: route, type: Cookie}, "+backend+"}"), alike},
		"another cookie":       {sticky, servedBy(envoy, "{sessionPersistence: {sessionName: other, type: Cookie}, "+backend+"}"), "filter: "},
		"another controller's": {annotatedIngress("nginx", "nginx.org/websocket-services: web, konghq.com/strip-path: 'true'"), annotatedSite(""), alike},
		"kept headers":         {headers, servedBy(envoy, "{filters: [{type: ResponseHeaderModifier, responseHeaderModifier: {set: [{name: X-Frame-Options, value: DENY}]}}], "+backend+"}"), alike},
		"lost headers":         {headers, annotatedSite(""), "filter: "},
		"a mirror's selector":  changed(copying+objectOf("v1", "Service", "copy", "ports: [{port: 80}], selector: {app: @}"), "a", "b", "spec.selector"),
	}, "--dialect", "nginx")
}

func TestADifferenceIsShownByAPlainPath(t *testing.T) {
	matching := func(path string) string {
		return ingressOf("hook, annotations: {nginx.ingress.kubernetes.io/use-regex: 'true'}", "nginx", path)
	}
	rest := strings.Replace(ingressOf("rest", "nginx", "/"), "name: web", "name: rest", 1)
	searching := servedBy("traefik.io/gateway-controller", ruleTo("web", "RegularExpression", "(?i)/hook/.*")+ruleTo("rest", "PathPrefix", "/"))
	assertPairs(t, map[string]pair{
		"not one that nginx reads as another": {matching("/hook/.*") + rest, searching, "backend: GET http://a.test/x/hook/\n"},
		"not one that only has a capital":     {matching("/api(.*)"), servedBy(envoy, ruleTo("web", "PathPrefix", "/api")), "removed: GET http://a.test/apix\n"},
	}, "--dialect", "nginx")
}

func TestATestFailsWhileAPlaceholderClosesItsRule(t *testing.T) {
	old, tests := tempFile(t, "old.yaml", byNginx("enable-modsecurity: 'true'")), tempFile(t, "tests.yaml",
		"version: 1\ntests: [{url: 'http://a.test/', backend: web}]")
	closed := invoke(t, "convert", "--gateway-class", "edge", "-f", old).stdout
	assert.Equal(t, 1, invokeWith(t, closed, "test", tests, "-f", "-").code)
	assert.Zero(t, invokeWith(t, strings.ReplaceAll(closed, "todo.invalid", "example.com"), "test", tests, "-f", "-").code)
}

func TestCheckFindsAPolicyForASectionThatIsNotThere(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/")) + objectOf("v1", "Service", "web", "ports: [{name: http, port: 80}]")
	onPort := func(service, section string) string {
		return objectOf("gateway.networking.k8s.io/v1", "BackendTLSPolicy", "tls", "targetRefs: [{group: '', kind: Service, name: "+service+
			", sectionName: "+section+"}], validation: {hostname: web.test, wellKnownCACertificates: System}")
	}
	onListener := func(gateway, section string) string {
		return objectOf("gateway.envoyproxy.io/v1alpha1", "SecurityPolicy", "staff",
			"targetRefs: [{group: gateway.networking.k8s.io, kind: Gateway, name: "+gateway+", sectionName: "+section+"}], basicAuth: {users: {name: staff}}")
	}
	for policy, want := range map[string]string{
		onPort("web", "htp"):           `Service default/web has no port named "htp"`,
		onListener("edge", "htp"):      `Gateway default/edge has no listener named "htp"`,
		onPort("web", "http"):          "",
		onListener("edge", "http"):     "",
		onPort("elsewhere", "htp"):     "",
		onListener("elsewhere", "htp"): "",
	} {
		got := invokeWith(t, site+policy, "check", "-f", "-")
		assert.Equal(t, want != "", got.code == 1, "%s: %s", policy, got.stdout)
		assert.Contains(t, got.stdout, want)
	}
}
