package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// folderOf writes files, whose names may have folders, into a new one.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
	}
	return root
}

func TestDiffIsIncompleteWhereAFolderIsDeployedOtherwise(t *testing.T) {
	app := ingressOf("app", "a", "/")
	environments := func(service string) map[string]string {
		return map[string]string{"prod/app.yaml": strings.Replace(app, "name: web", "name: "+service, 1), "test/app.yaml": app}
	}
	listing := func(resources string) map[string]string {
		return map[string]string{
			"kustomization.yaml": "resources: [" + resources + "]", "app.yaml": app,
			"login/policy.yaml": objectOf("example.com/v1", "AuthPolicy", "p", "targetRefs: [{kind: Ingress, name: app}]"),
			"job.yaml":          objectOf("batch/v1", "Job", "j", ""),
		}
	}
	for name, c := range map[string]struct {
		old, now map[string]string
		code     int
		want     string
	}{
		"a hidden definition changes":    {environments("one"), environments("two"), 2, "app.yaml:1 replaces it"},
		"it stays":                       {environments("one"), environments("one"), 0, alike},
		"a guard is no longer listed":    {listing("app.yaml, login"), listing("app.yaml"), 2, "does not list login"},
		"it is listed by another path":   {listing("app.yaml, login"), listing("./app.yaml, login/policy.yaml"), 0, alike},
		"it is listed on neither side":   {listing("app.yaml"), listing("app.yaml"), 0, alike},
		"a workload is no longer listed": {listing("app.yaml, login, job.yaml"), listing("app.yaml, login"), 0, alike},
	} {
		got := invoke(t, "diff", folderOf(t, c.old), folderOf(t, c.now))
		assert.Equal(t, c.code, got.code, name)
		assert.Contains(t, got.stdout, c.want, name)
	}
}

func TestDiffSeesWhatNoRuleShows(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	policy := func(name, target, spec string) string {
		return objectOf("gateway.envoyproxy.io/v1alpha1", "SecurityPolicy", name, "targetRefs: [{"+target+"}], "+spec)
	}
	const route, gateway, login, cors = "kind: HTTPRoute, name: app", "kind: Gateway, name: edge", "oidc: {clientID: a}", "cors: {maxAge: 1s}"
	parent := objectOf(gatewayV1, "HTTPRoute", "app", "parentRefs: [{name: edge, @}], rules: ["+ruleTo("web", "PathPrefix", "/")+"]")
	secure := strings.Replace(site, "port: 80, protocol: HTTP", "port: 443, protocol: HTTPS, tls: {certificateRefs: [{@}]}", 1)
	const secret = "--- {apiVersion: v1, kind: Secret, metadata: {name: tls}, type: kubernetes.io/tls, data: {tls.crt: '', tls.key: ''}}\n"
	const strip = "app, annotations: {konghq.com/strip-path: 'true'}"
	assertPairs(t, map[string]pair{
		"two policies change places": {site + policy("a", route, login) + policy("b", gateway, cors), site + policy("a", gateway, login) + policy("b", route, cors), "access: "},
		"one moves up":               {site + policy("a", route, login), site + policy("a", gateway, login), alike},
		"a mesh lets all in":         changed(site+objectOf("policy.linkerd.io/v1beta1", "ServerAuthorization", "s", "client: {unauthenticated: @}"), "false", "true", "access: "),

		"another listener of an unseen Gateway": changed(parent, "sectionName: inner", "sectionName: outer", unsure),
		"another port of it":                    changed(parent, "port: 443", "port: 80", unsure),
		"the same listener":                     changed(parent, "sectionName: inner", "sectionName: inner", alike),

		"a certificate without a grant": changed(secure, "name: tls", "name: tls, namespace: other", "removed: "),
		"one that is not in the files":  changed(secure+secret, "name: tls", "name: typo", unsure),
		"and was not before":            changed(secure+secret, "name: typo", "name: typo", alike),

		"a path that Kong stripped": {strings.Replace(ingressOf(strip, "kong", "/a"), "ImplementationSpecific", "Prefix", 1), servedBy(envoy, ruleTo("web", "PathPrefix", "/a")), "unread: "},
		"nothing to strip":          {ingressOf(strip, "kong", "/"), site, unsure},

		"a path that is the controller's to read": {ingressOf("app", "traefik", "/a"), servedBy(envoy, ruleTo("web", "PathPrefix", "/a")), unsure},
		"on both sides": {ingressOf("app", "traefik", "/a"), ingressOf("renamed", "traefik", "/a"), alike},
	})
	assertPairs(t, map[string]pair{
		"CORS on a proxy that does not read it": changed(annotatedIngress("@", "nginx.ingress.kubernetes.io/enable-cors: 'true'"), "nginx", "traefik", "unread: "),
		"on one that does":                      changed(annotatedIngress("@", "nginx.ingress.kubernetes.io/enable-cors: 'true'"), "nginx", "nginx-new", alike),
	}, "--ignore", "entry")
}

func TestDiffKnowsWhatAGatewaySaysInAnotherWay(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	redirect := func(spec string) string {
		return servedBy(envoy, "{filters: [{type: RequestRedirect, requestRedirect: {"+spec+"}}]}")
	}
	alb := annotatedIngress("alb", "alb.ingress.kubernetes.io/ssl-redirect: '443'")
	alb = strings.Replace(alb, "path: '/'", "path: '/*'", 1)
	assertPairs(t, map[string]pair{
		"a redirect to HTTPS is kept": {alb, redirect("scheme: https"), unsure},
		"it leads elsewhere":          {alb, redirect("scheme: https, hostname: b.test"), "redirect: "},
		"it is lost":                  {alb, site, "redirect: "},
		"it had no certificate":       {annotatedIngress("nginx", "nginx.ingress.kubernetes.io/ssl-redirect: 'true'"), site, unsure},
	})

	speaking := func(protocol string) string {
		return annotatedIngress("nginx", "nginx.ingress.kubernetes.io/backend-protocol: "+protocol)
	}
	grpc := strings.Replace(servedBy(envoy, "{backendRefs: [{name: web, port: 80}]}"), "HTTPRoute", "GRPCRoute", 1)
	trust := objectOf(gatewayV1, "BackendTLSPolicy", "p", "targetRefs: [{group: '', kind: Service, name: web}], validation: {hostname: web.test, wellKnownCACertificates: System}")
	assertPairs(t, map[string]pair{
		"gRPC by the kind":     {speaking("GRPC"), grpc, alike},
		"gRPC is lost":         {speaking("GRPC"), site, "filter: "},
		"its timeout is lost":  {speaking("GRPC, nginx.ingress.kubernetes.io/proxy-read-timeout: '600'"), grpc, "filter: "},
		"its TLS is lost":      {speaking("GRPCS"), grpc, "filter: "},
		"TLS by a policy":      {speaking("HTTPS"), site + trust, unsure},
		"TLS where none stood": {speaking("HTTP"), site + trust, "unread: "},
	}, "--dialect", "nginx")
}

func TestAMirrorToAServicesURLIsARequestMirror(t *testing.T) {
	to := func(url, more string) string {
		return annotatedIngress("nginx", "nginx.ingress.kubernetes.io/mirror-target: '"+url+"'"+more)
	}
	mirror := func(spec string) string {
		return servedBy(envoy, "{filters: [{type: RequestMirror, requestMirror: {backendRef: {name: copy, port: 80}"+spec+"}}], backendRefs: [{name: web, port: 80}]}")
	}
	const service = "http://copy.default.svc.cluster.local"
	assertPairs(t, map[string]pair{
		"the same":     {to(service+"$request_uri", ""), mirror(""), alike},
		"a share":      {to(service+"$request_uri", ""), mirror(", percent: 50"), "filter: "},
		"another port": {to(service+":81$request_uri", ""), mirror(""), "filter: "},
		"one path":     {to(service+"/all", ""), mirror(""), "filter: "},
		"outside":      {to("http://copy.default$request_uri", ""), mirror(""), "filter: "},
		"no body":      {to(service+"$request_uri", ", nginx.ingress.kubernetes.io/mirror-request-body: 'off'"), mirror(""), "filter: "},
		"lost":         {to(service+"$request_uri", ""), annotatedSite(""), "filter: "},
	}, "--dialect", "nginx")
}

func TestDiffKnowsWhichOfTwoPoliciesMayWin(t *testing.T) {
	site := servedBy(envoy, "{name: all, backendRefs: [{name: web, port: 80}]}")
	policy := func(name, section, spec string) string {
		return objectOf("gateway.envoyproxy.io/v1alpha1", "SecurityPolicy", name,
			"targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: app"+section+"}], "+spec)
	}
	const login, cors, rule = "basicAuth: {users: {name: staff}}", "cors: {allowOrigins: ['*']}", ", sectionName: all"
	both := site + policy("a", "", login) + policy("b", "", cors)
	aged := site + policy("a, creationTimestamp: '@-01-01T00:00:00Z'", "", login) + policy("b, creationTimestamp: '2025-01-01T00:00:00Z'", "", cors)
	assertPairs(t, map[string]pair{
		"the login is made anew":   changed(aged, "2024", "2026", "access: "),
		"its project's annotation": changed(site+policy("a, annotations: {envoyproxy.io/weight: '@'}", "", login), "1", "2", "access: "),
		"another annotation":       changed(site+policy("a, annotations: {example.com/weight: '@'}", "", login), "1", "2", alike),
		"a dump and its files":     {strings.Replace(aged, "@", "2026", 1), both, alike},
		"the same":                 {both, site + policy("b", "", cors) + policy("a", "", login), alike},
		"swapped names":            {both, site + policy("b", "", login) + policy("a", "", cors), "access: "},
		"the login is younger":     {both, site + policy("aa", "", login) + policy("b", "", cors), "access: "},
		"swapped levels":           {site + policy("a", rule, login) + policy("b", "", cors), site + policy("a", "", login) + policy("b", rule, cors), "access: "},
		"one alone is renamed":     {site + policy("a", "", login), site + policy("b", "", login), alike},
	})
}

func TestAServiceThatAnOperatorMayMakeIsNoError(t *testing.T) {
	for _, c := range []struct {
		service, version, kind, name string
		made                         bool
	}{
		{"prometheus-operated", "monitoring.coreos.com/v1", "Prometheus", "k8s", true},
		{"thanos-ruler-operated", "monitoring.coreos.com/v1", "ThanosRuler", "main", true},
		{"logs-kb-http", "kibana.k8s.elastic.co/v1", "Kibana", "logs", true},
		{"queue", "rabbitmq.com/v1beta1", "RabbitmqCluster", "queue", true},
		{"ci-argocd-server", "argoproj.io/v1beta1", "ArgoCD", "ci", true},
		{"vmselect-main", "operator.victoriametrics.com/v1beta1", "VMCluster", "main", true},
		{"minio", "minio.min.io/v2", "Tenant", "store", true},
		{"prometheus-operated", "monitoring.coreos.com/v1", "Prometheus", "k8s, namespace: other", false},
		{"shop-http", "monitoring.coreos.com/v1", "ServiceMonitor", "shop", false},
		{"alertmanager", "notification.toolkit.fluxcd.io/v1beta3", "Alert", "all", false},
		{"shop", "kibana.k8s.elastic.co/v1", "Kibana", "logs", false},
		{"db", "rabbitmq.com/v1beta1", "RabbitmqCluster", "db", false}, // which is there, and lacks the port
	} {
		text := strings.Replace(ingressOf("app", "a", "/"), "name: web", "name: "+c.service, 1) +
			objectOf("v1", "Service", "db", "ports: [{port: 81}]") + objectOf(c.version, c.kind, c.name, "replicas: 1")
		got := invokeWith(t, text, "check", "--fail-on", "error", "-f", "-")
		assert.Equal(t, c.made, got.code == 0, "%v: %s", c, got.stdout)
		assert.Equal(t, c.made, strings.Contains(got.stdout, "unless the operator of "+c.kind), "%v: %s", c, got.stdout)
	}
}

func TestDiffComparesCustomHeaders(t *testing.T) {
	text := annotatedIngress("nginx", "nginx.ingress.kubernetes.io/custom-headers: default/headers") +
		"--- {apiVersion: v1, kind: ConfigMap, metadata: {name: headers}, data: {X-Frame-Options: @}}\n"
	assertPairs(t, map[string]pair{
		"changed":    changed(text, "DENY", "SAMEORIGIN", "X-Frame-Options=SAMEORIGIN"),
		"a variable": changed(text, "$host", "$scheme", "X-Frame-Options on the answer (changed)"),
		"kept":       changed(text, "DENY", "DENY", alike),
	}, "--dialect", "nginx")
	assertPairs(t, map[string]pair{"refused": changed(text+nginxSettings(""), "DENY", "SAMEORIGIN", "ConfigMap default/headers: its content differs")},
		"--dialect", "nginx", "--nginx-configmap", "edge/ingress-nginx-controller")
}

func TestCheckWarnsOfWhatWouldBeRefused(t *testing.T) {
	site := servedBy(envoy, ruleTo("web", "PathPrefix", "/"))
	with := func(metadata string) string {
		return strings.Replace(site, "{name: app}", "{name: app, "+metadata+"}", 1)
	}
	nginx := func(annotation string) string {
		return annotatedIngress("nginx", "nginx.ingress.kubernetes.io/"+annotation)
	}
	for text, want := range map[string]string{
		with("labels: {version: 1.2+build}"):                                                                 `metadata.labels[version]: an API server would refuse "1.2+build"`,
		with("labels: {version: 2}"):                                                                         `metadata.labels[version]: kubectl refuses a value that is no string; write "2"`,
		with("annotations: {a/b/c: d}"):                                                                      `an API server would refuse "a/b/c"`,
		with("labels: {a: '${A}', b: '', c: }, annotations: {A.b/C: d}"):                                     "",
		strings.ReplaceAll(site, "io/v1,", "io/v1alpha2,"):                                                   "has no version v1alpha2 of this kind; use v1",
		strings.ReplaceAll(site, "io/v1,", "io/v1beta1,"):                                                    "",
		strings.Replace(site, "a.test", "'a.${domain}'", 1):                                                  "once its variable is filled in",
		nginx("client-body-buffer-size: 1mb"):                                                                `the webhook of ingress-nginx refuses "1mb"`,
		annotatedIngress("nginx", "kubernetes.io/ingress-class: inner"):                                      "did you mean kubernetes.io/ingress.class?",
		strings.Replace(site, "listeners: [", "listeners: [{name: mesh, port: 15008, protocol: HBONE}, ", 1): "",
		nginx("configuration-snippet: ''"):                                                                   "refuses even an empty snippet",
		nginx("client-max-body-size: 1m"):                                                                    "has no such annotation",
		nginx("client-body-buffer-size: 1M"):                                                                 "",
		nginx("x-forwarded-prefix: '/a;b'"):                                                                  `the webhook of ingress-nginx refuses "/a;b"`,
	} {
		got := invokeWith(t, text, "check", "--dialect", "nginx", "-f", "-")
		assert.Equal(t, min(len(want), 1), got.code, text+got.stdout)
		assert.Contains(t, got.stdout, want)
		assert.NotContains(t, got.stdout, "error: ")
	}
}

func TestCheckNamesTheFieldOfABadAddress(t *testing.T) {
	text := strings.Replace(servedBy(envoy, ""), "gatewayClassName:", "addresses: [{value: nope}], gatewayClassName:", 1)
	got := invokeWith(t, text, "check", "-f", "-")
	assert.Contains(t, got.stdout, "spec.addresses[0].value: an API server refuses")
	assert.NotContains(t, got.stdout, `"": `)
}

func TestExcludeSparesTheFolderThatIsNamed(t *testing.T) {
	root := folderOf(t, map[string]string{
		"tests/clone/app.yaml": ingressOf("app", "kept", "/"), "tests/clone/tests/app.yaml": ingressOf("probe", "dropped", "/"),
	})
	for _, glob := range []string{"tests/**", "clone/tests/**", "clone/tests", filepath.Join(root, "tests/clone/tests/*.yaml")} {
		got := invoke(t, "routes", "-f", filepath.Join(root, "tests/clone")+"/", "--exclude", glob)
		assert.Contains(t, got.stdout, "kept", glob)
		assert.NotContains(t, got.stdout, "dropped", glob)
	}
}
