package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	gatewayV1 = "gateway.networking.k8s.io/v1"
	envoy     = "gateway.envoyproxy.io/gatewayclass-controller"
)

// A verdict is what diff makes of a pair, beside the kinds of difference.
const (
	alike  = "Both route alike"
	unsure = "No difference found, with"
)

// A pair is two sides, and what the output says of them.
type pair struct{ old, now, want string }

// changed returns the pair of a text with each of two values in the place of its @.
func changed(text, old, now, want string) pair {
	return pair{strings.ReplaceAll(text, "@", old), strings.ReplaceAll(text, "@", now), want}
}

func assertPairs(t *testing.T, pairs map[string]pair, flags ...string) {
	t.Helper()
	for name, p := range pairs {
		got := invoke(t, append([]string{"diff", tempFile(t, "old.yaml", p.old), tempFile(t, "new.yaml", p.now)}, flags...)...)
		code := 1
		if p.want == alike || p.want == unsure {
			code = 0
		}
		if got.code != code || !strings.Contains(got.stdout, p.want) {
			t.Errorf("%s %v: want %q and exit %d, got %d:\n%s%s", name, flags, p.want, code, got.code, got.stdout, got.stderr)
		}
	}
}

func annotatedIngress(class, annotations string) string {
	return ingressOf("app, annotations: {"+annotations+"}", class, "/")
}

func annotatedSite(annotations string) string {
	return strings.Replace(servedBy(envoy, ruleTo("web", "PathPrefix", "/")), "{name: app}", "{name: app, annotations: {"+annotations+"}}", 1)
}

func TestDiffJudgesAnnotationsOfAnyVendor(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	pairs := map[string]pair{}
	for annotation, want := range map[string]string{
		"edge.example.com/allowed-ips: @":                       "access: ",
		"edge.example.com/requireAuth: @":                       "access: ",
		"auth.example.com/realm: @":                             "access: ",
		"edge.example.com/rewrite-to: @":                        "unread: ",
		"edge.example.com/backend-protocol: @":                  "unread: ",
		"ingress.example.com/frobnicate: @":                     "unread: ",
		"konghq.com/read-timeout: @":                            "unread: ",
		"projectcontour.io/response-timeout: @":                 "unread: ",
		"alb.ingress.kubernetes.io/auth-scope: @":               "access: ",
		"traefik.ingress.kubernetes.io/router.entrypoints: @":   "access: ",
		"example.com/frobnicate: @":                             unsure,
		"alb.ingress.kubernetes.io/healthcheck-timeout: @":      unsure,
		"example.com/author: @":                                 alike,
		"example.com/last-deployed-by: @":                       alike,
		"description: @":                                        alike,
		"checksum/auth-secret: @":                               alike,
		"kubectl.kubernetes.io/last-applied-configuration: @":   alike,
		"meta.helm.sh/release-name: @":                          alike,
		"argocd.argoproj.io/tracking-id: @":                     alike,
		"kustomize.toolkit.fluxcd.io/prune: @":                  alike,
		"cert-manager.io/private-key-algorithm: @":              alike,
		"external-dns.alpha.kubernetes.io/target: @":            alike,
		"field.cattle.io/publicEndpoints: @":                    alike,
		"ingress.kubernetes.io/backends: @":                     alike,
		"nginx.ingress.kubernetes.io/proxy-buffer-size: @":      alike,
		"nginx.ingress.kubernetes.io/enable-access-log: 'x-@' ": alike,
	} {
		ingress, one := annotatedIngress("a", annotation), strings.ReplaceAll(annotation, "@", "one")
		pairs["changed "+annotation] = changed(ingress, "one", "two", want)
		pairs["kept "+annotation] = changed(ingress, "one", "one", alike)
		pairs["lost "+annotation] = pair{annotatedIngress("a", one), annotatedIngress("a", ""), want}
		pairs["on a route "+annotation] = changed(annotatedSite(annotation), "one", "two", want)
		if want == alike || want == "access: " {
			pairs["migrated "+annotation] = pair{annotatedIngress("a", one), annotatedSite(""), want}
		}
	}
	const cors = "nginx.ingress.kubernetes.io/enable-cors: 'true'"
	pairs["copied to where nothing reads it"] = pair{annotatedIngress("nginx", cors), annotatedSite(cors), "unread: "}
	pairs["one for another"] = pair{annotatedIngress("nginx", cors), annotatedIngress("nginx", "nginx.ingress.kubernetes.io/affinity: cookie"), "unread: "}
	pairs["a redirect switched off"] = pair{annotatedIngress("nginx", ""), annotatedIngress("nginx", "nginx.ingress.kubernetes.io/ssl-redirect: 'false'"), "unread: "}
	pairs["a slip that had no effect"] = pair{annotatedIngress("a", "nignx.ingress.kubernetes.io/enable-cors: 'true'"), annotatedSite(""), alike}
	assertPairs(t, pairs)
}

func TestDiffComparesServices(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	service := func(spec string) string { return objectOf("v1", "Service", "web", spec) }
	ingress := ingressOf("app", "a", "/")
	with := func(spec string) string { return ingress + service(spec) }
	const port = "ports: [{port: 80}], "
	balancer := func(metadata, spec string) string {
		return ingress + annotatedService("") + objectOf("v1", "Service", "edge"+metadata, "type: LoadBalancer, "+port+spec)
	}
	pairs := map[string]pair{
		"selector":          changed(with(port+"selector: {app: @}"), "blue", "green", "spec.selector: it was app=blue, and is now app=green"),
		"target port":       changed(with("ports: [{port: 80, targetPort: @}]"), "8080", "9090", "targetPort: it was 8080"),
		"a port's name":     changed(with("ports: [{port: 80, targetPort: @}]"), "8080", "http", unsure),
		"a port that goes":  changed(with("ports: [{port: @}]"), "80", "81", "backend: "),
		"protocol":          changed(with("ports: [{port: 80, appProtocol: @}]"), "http", "kubernetes.io/h2c", "appProtocol"),
		"type":              changed(with(port+"type: @"), "ClusterIP", "LoadBalancer", "spec.type"),
		"affinity":          changed(with(port+"sessionAffinity: @"), "None", "ClientIP", "sessionAffinity"),
		"external name":     changed(with("type: ExternalName, externalName: @"), "one.test", "two.test", "now leads to two.test"),
		"a final dot":       changed(with("type: ExternalName, externalName: @"), "one.test", "one.test.", alike),
		"an unused port":    changed(with("ports: [{name: a, port: 80}, {name: b, port: 81, targetPort: @}]"), "1", "2", alike),
		"an unused Service": changed(with(port)+objectOf("v1", "Service", "db", port+"selector: {app: @}"), "a", "b", alike),
		"on one side":       {with(port + "selector: {app: a}"), ingress, unsure},
		"what a server adds": {with(port), with("ports: [{port: 80, targetPort: 80, protocol: TCP}], type: ClusterIP, sessionAffinity: None, " +
			"clusterIP: 10.0.0.7, clusterIPs: [10.0.0.7], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack, internalTrafficPolicy: Cluster"), alike},
		"a backend's scheme":  changed(ingress+annotatedService("traefik.ingress.kubernetes.io/service.serversscheme: @"), "https", "http", "unread: "),
		"bookkeeping":         changed(ingress+annotatedService("prometheus.io/path: @"), "/a", "/b", alike),
		"a plugin":            {ingress + annotatedService("konghq.com/plugins: login"), ingress + annotatedService(""), "access: GET"},
		"a balancer's ranges": changed(balancer("", "loadBalancerSourceRanges: [@]"), "10.0.0.0/8", "", "now admits everybody"),
		"a public balancer":   changed(balancer(", annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: @}", ""), "internal", "internet-facing", "access: "),
	}
	assertPairs(t, pairs)
	assertPairs(t, pairs, "--ingress-only")
	assertPairs(t, pairs, "--config", tempFile(t, "config.yaml", "version: 1\n"))

	const scheme = "traefik.ingress.kubernetes.io/service.serversscheme: https"
	mirrored := servedBy(envoy, "{filters: [{type: RequestMirror, requestMirror: {backendRef: {name: web, port: 80}}}], backendRefs: [{name: site, port: 80}]}")
	assertPairs(t, map[string]pair{
		"written endpoints": changed(with(port)+"--- {apiVersion: v1, kind: Endpoints, metadata: {name: web}, subsets: [{addresses: [{ip: @}], ports: [{port: 80}]}]}\n",
			"192.0.2.1", "192.0.2.2", "are now 192.0.2.2:80"),
		"a migration":      {with(port + "selector: {app: a}"), annotatedSite("") + service(port+"selector: {app: b}"), "spec.selector"},
		"a mirror":         changed(mirrored+service(port+"selector: {app: @}")+objectOf("v1", "Service", "site", port), "a", "b", "spec.selector"),
		"no longer read":   {ingress + annotatedService(scheme), annotatedSite("") + annotatedService(scheme), unsure},
		"a faithful move ": {with(port + "selector: {app: a}"), annotatedSite("") + service(port+"selector: {app: a}"), alike},
	})
	assertPairs(t, map[string]pair{"another host's": changed(with(port+"selector: {app: @}")+
		strings.NewReplacer("a.test", "b.test", "web", "gone").Replace(ingressOf("other", "a", "/")), "a", "b", alike)}, "--host", "b.test")
}

func TestDiffComparesWhatResolversPutOnBackends(t *testing.T) {
	site := annotatedSite("") + annotatedService("")
	trust := func(name, host string) string {
		return objectOf(gatewayV1, "BackendTLSPolicy", name, "targetRefs: [{group: '', kind: Service, name: web}], validation: {wellKnownCACertificates: System, hostname: "+host+"}")
	}
	assertPairs(t, map[string]pair{
		"a balancer":          changed(site+objectOf("apisix.apache.org/v2", "ApisixUpstream", "web", "loadbalancer: {type: @}"), "ewma", "least_conn", "upstream.balancer"),
		"another name":        changed(site+trust("a", "@"), "one.test", "two.test", "backendTLS.hostname"),
		"lost TLS":            {site + trust("a", "one.test"), site, "backendTLS."},
		"a renamed policy":    changed(site+trust("@", "one.test"), "a", "b", alike),
		"without its Service": changed(annotatedSite("")+trust("a", "@"), "one.test", "two.test", unsure),
	}, "--config", tempFile(t, "config.yaml", "version: 1\nresolvers: [{type: backendtls}, {type: upstream-policy}]\n"))
}

func TestALostOrWidenedGuardIsADifference(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	plain, site := annotatedIngress("nginx", ""), annotatedSite("")
	const list, login = "whitelist-source-range: ", "global-auth-url: 'https://login.test'"
	settings := map[string]pair{
		"a wider list":   changed(plain+nginxSettings(list+"@"), "10.0.0.0/8", "0.0.0.0/0", "access: "),
		"the same list":  changed(plain+nginxSettings(list+"@"), "10.0.0.0/8", "10.0.0.0/8", alike),
		"a lost list":    {plain + nginxSettings(list+"10.0.0.0/8"), site, "access: "},
		"an opt-out":     {plain + nginxSettings(login), annotatedIngress("nginx", "nginx.ingress.kubernetes.io/enable-global-auth: 'false'") + nginxSettings(login), "access: "},
		"more open ones": changed(plain+nginxSettings(login+", no-auth-locations: @"), "/a", "/", "unread: "),
		"a timeout":      changed(plain+nginxSettings("proxy-read-timeout: '@'"), "60", "5", "unread: "),
		"a log format":   changed(plain+nginxSettings("log-format-upstream: @"), "a", "b", unsure),
	}
	assertPairs(t, settings)
	assertPairs(t, settings, "--dialect", "nginx")

	route := ingressRouteWith("@", "compress: {}")
	assertPairs(t, map[string]pair{
		"an internal entry point":  changed(route, "web, internal", "web", "access: "),
		"one that is not served":   changed(route+plain, "internal", "public", "access: "),
		"the same one":             changed(route+plain, "internal", "internal", alike),
		"entry points in disorder": changed(route, "web, a, b", "b, a, web", alike),
	}, "--kinds", "standard,ingressroute")

	secure := func(tls string) string {
		return strings.Replace(site, "listeners: [{name: http, port: 80, protocol: HTTP}]",
			"listeners: [{name: https, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: a}]}}], tls: {frontend: {"+tls+"}}", 1)
	}
	check := func(ca, mode string) string {
		return "{validation: {mode: " + mode + ", caCertificateRefs: [{group: '', kind: ConfigMap, name: " + ca + "}]}}"
	}
	strict := secure("default: " + check("staff", "AllowValidOnly"))
	onGateway := func(part string) string {
		return strings.Replace(site, "gatewayClassName: edge,", "gatewayClassName: edge, "+part+",", 1)
	}
	assertPairs(t, map[string]pair{
		"no client certificate":   {strict, secure("default: {}"), "a client certificate from [ConfigMap default/staff]"},
		"another CA":              {strict, secure("default: " + check("all", "AllowValidOnly")), "access: "},
		"an optional certificate": {strict, secure("default: " + check("staff", "AllowInsecureFallback")), "access: "},
		"a port that is let off":  {strict, secure("default: " + check("staff", "AllowValidOnly") + ", perPort: [{port: 443, tls: {}}]"), "access: "},
		"the same check by port":  {strict, secure("default: {}, perPort: [{port: 443, tls: " + check("staff", "AllowValidOnly") + "}]"), alike},

		"a policy on the class": {site + objectOf("example.com/v1", "EdgePolicy", "p", "targetRefs: [{kind: GatewayClass, name: edge}], jwt: {}"), site, "access: GET"},
		"a workload's policy":   {site, site + objectOf("security.istio.io/v1", "AuthorizationPolicy", "p", "action: DENY, rules: [{}]"), "access: "},
		"a plugin for all": {plain + "--- {apiVersion: configuration.konghq.com/v1, kind: KongClusterPlugin, metadata: {name: p, labels: {global: 'true'}}, plugin: key-auth}\n",
			plain, "access: "},
		"a list that a policy names": changed(site+objectOf("example.com/v1", "EdgePolicy", "p", "targetRefs: [{kind: HTTPRoute, name: app}], from: {kind: Clients, name: c}")+
			objectOf("example.com/v1", "Clients", "c", "allow: [@]"), "10.0.0.0/8", "0.0.0.0/0", "access: "),
		"networks in another order": changed(site+objectOf("traefik.io/v1alpha1", "Middleware", "m", "ipAllowList: {sourceRange: [@]}"),
			"10.0.0.0/8, 192.0.2.0/24", "192.0.2.0/24, 10.0.0.0/8", alike),
		"a public Gateway":    changed(onGateway("infrastructure: {annotations: {service.beta.kubernetes.io/aws-load-balancer-scheme: @}}"), "internal", "internet-facing", "entry: "),
		"another address":     changed(onGateway("addresses: [{value: @}]"), "10.0.0.1", "192.0.2.1", "entry: "),
		"an address's type":   changed(onGateway("addresses: [{value: 10.0.0.1@}]"), "", ", type: IPAddress", alike),
		"a class's parameter": changed(plain+objectOf("elbv2.k8s.aws/v1beta1", "IngressClassParams", "p", "scheme: @"), "internal", "internet-facing", "access: "),
		"a route of the mesh": changed(site+objectOf(gatewayV1, "HTTPRoute", "mesh", "parentRefs: [{group: '', kind: Service, name: web}], rules: [{backendRefs: [{name: @, port: 80}]}]"), "a", "b", unsure),
	})
}

func TestDiffSeesObjectsOfAnyProject(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	site := annotatedSite("")
	object := func(kind, spec string) string { return site + objectOf("edge.example.com/v1", kind, "x", spec) }
	release := func(spec string) string {
		return site + objectOf("helm.toolkit.fluxcd.io/v2", "HelmRelease", "x", spec)
	}
	const values = "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: v}, data: {a: @}}\n"
	pairs := map[string]pair{}
	for text, want := range map[string]string{
		object("EdgeRoute", "host: a.test, backend: @"):                                             "EdgeRoute default/x: its content differs in spec.backend",
		object("Shop", "ingress: {host: @}"):                                                        unsure,
		object("Thing", "targetRefs: [{kind: Upstream, name: app}], v: @"):                          unsure,
		object("Scaler", "targetRef: {kind: Deployment, name: app}, v: @"):                          alike,
		object("Database", "host: @"):                                                               alike,
		object("Rollout", "strategy: {trafficRouting: {}, weight: @}"):                              unsure,
		object("Rollout", "strategy: {trafficRouting: {}}, template: @"):                            alike,
		release("valuesFrom: [{kind: ConfigMap, name: v}]") + values:                                unsure,
		release("valuesFrom: [{kind: ConfigMap, name: unlike}]") + values:                           alike,
		annotatedIngress("nginx", "nginx.ingress.kubernetes.io/custom-headers: default/v") + values: "ConfigMap default/v",

		site + "--- {apiVersion: edge.example.com/v1, kind: Thing, metadata: {name: x}, targetRef: {kind: HTTPRoute, name: app}, v: @}\n":                                    "unread: GET",
		servedBy(envoy, "{backendRefs: [{name: web, port: 80}], newerField: @}"):                                                                                             unsure,
		servedBy(envoy, "{backendRefs: [{name: web, port: 80}], filters: [{type: ExternalAuth, externalAuth: {protocol: GRPC, grpc: {}, backendRef: {name: @, port: 9}}}]}"): "access: ",
	} {
		pairs[text] = changed(text, "one", "two", want)
	}
	assertPairs(t, pairs)

	elsewhere := site + objectOf("example.com/v1", "EdgePolicy", "p, namespace: blog", "targetRef: {kind: HTTPRoute, name: app}, jwt: @")
	assertPairs(t, map[string]pair{"another namespace's": changed(elsewhere, "one", "two", alike)}, "-n", "default")
	assertPairs(t, map[string]pair{"one whose route is not here": changed(elsewhere, "one", "two", "access: ")})

	refused := invoke(t, "diff", tempFile(t, "old.yaml", site), tempFile(t, "new.yaml", strings.Replace(site, "name: http,", "name: HTTP_1,", 1)))
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stdout, "left out on the new side: an API server refuses")
}

func TestDiffSeesWhatNoRequestHereReaches(t *testing.T) {
	main := ingressOf("main", "nginx", "/")
	canary := func(name, weight string) string {
		return ingressOf(name+", annotations: {nginx.ingress.kubernetes.io/canary: 'true', nginx.ingress.kubernetes.io/canary-weight: '"+weight+"'}", "nginx", "/")
	}
	class := func(spec string) string { return objectOf("networking.k8s.io/v1", "IngressClass", "a", spec) }
	parameters := objectOf("elbv2.k8s.aws/v1beta1", "IngressClassParams", "inner", "scheme: internal") + objectOf("elbv2.k8s.aws/v1beta1", "IngressClassParams", "outer", "")
	assertPairs(t, map[string]pair{
		"a canary's weight":   changed(main+canary("second", "@"), "10", "20", "as a canary does"),
		"the same canary":     changed(main+canary("second", "@"), "10", "10", alike),
		"a lost canary":       {main + canary("second", "10"), main, "as a canary does"},
		"behind a canary":     changed(canary("first", "10")+strings.Replace(main, "web", "@", 1), "one", "two", "as a canary does"),
		"a default backend":   changed(strings.Replace(main, "rules:", "defaultBackend: {service: {name: @, port: {number: 80}}}, rules:", 1), "one", "two", unsure),
		"a class's own key":   changed(class("controller: example.com/edge")+annotatedIngress("a", "example.com/mode: @"), "one", "two", "unread: "),
		"other parameters":    changed(class("controller: example.com/edge, parameters: {kind: IngressClassParams, name: @}")+parameters+ingressOf("app", "a", "/"), "inner", "outer", "entry: "),
		"a stream's port":     changed(main+strings.Replace(nginxSettings("'9000': 'default/@:80'"), "ingress-nginx-controller", "tcp-services", 1), "one", "two", "tcp-services 9000"),
		"a key set twice":     changed(main+objectOf("traefik.io/v1alpha1", "Middleware", "m", "a: 1, a: @"), "2", "3", "Middleware default/m"),
		"a label set twice":   changed(main+objectOf("v1", "Service", "web", "ports: [{port: 80}], selector: {a: b, a: @}"), "one", "two", "it was a=one"),
		"a listener's option": changed(strings.Replace(annotatedSite(""), "port: 80, protocol: HTTP", "port: 443, protocol: HTTPS, tls: {options: {example.com/min: @}}", 1), "one", "two", "the TLS options of :443"),
	})

	folder := filepath.Dir(tempFile(t, "dashboard.yaml", "apiVersion: v1\nkind: ConfigMap\ndata:\n  a: {{ .Values.a }}\n"))
	both := folder + "," + tempFile(t, "app.yaml", main)
	got := invoke(t, "diff", both, both)
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "dashboard.yaml")
}

func TestAGuardCountsWhereItsControllerReadsIt(t *testing.T) {
	const (
		login, plugins = "nginx.ingress.kubernetes.io/auth-url: 'http://login.test'", "konghq.com/plugins: login"
		traefik, kong  = "traefik.io/gateway-controller", "konghq.com/kic-gateway-controller"
		list           = "nginx.ingress.kubernetes.io/whitelist-source-range: '@'"
	)
	chain := annotatedIngress("traefik", "traefik.ingress.kubernetes.io/router.middlewares: 'default-a@kubernetescrd, default-b@kubernetescrd'")
	filtered := func(controller string, names ...string) string {
		var filters string
		for _, name := range names {
			filters += "{type: ExtensionRef, extensionRef: {group: traefik.io, kind: Middleware, name: " + name + "}}, "
		}
		return servedBy(controller, "{backendRefs: [{name: web, port: 80}], filters: ["+filters+"]}")
	}
	moved := map[string]pair{"to another proxy's class": changed(annotatedIngress("@", login), "nginx", "traefik", "which this controller does not read")}
	assertPairs(t, moved)
	assertPairs(t, moved, "--dialect", "nginx")
	assertPairs(t, map[string]pair{
		"to another class of the proxy": changed(annotatedIngress("@", login), "nginx", "nginx-2", unsure),
		"plugins on Kong's Gateway":     {annotatedIngress("kong", plugins), strings.Replace(annotatedSite(plugins), envoy, kong, 1), unsure},
		"plugins on another's":          {annotatedIngress("kong", plugins), annotatedSite(plugins), "access: "},
		"plugins on an unknown one's":   {annotatedIngress("kong", plugins), strings.Replace(annotatedSite(plugins), envoy, "example.com/x", 1), "access: "},
		"Middlewares as filters":        {chain, filtered(traefik, "a", "b"), unsure},
		"one of them":                   {chain, filtered(traefik, "a"), "access: "},
		"in another order":              {chain, filtered(traefik, "b", "a"), "access: "},
		"on another's Gateway":          {chain, filtered(envoy, "a", "b"), "access: "},
		"a list in another order":       changed(annotatedIngress("nginx", list), "10.0.0.0/8,192.0.2.1", "192.0.2.1, 10.0.0.0/8", unsure),
		"JSON with spaces":              changed(annotatedIngress("alb", `alb.ingress.kubernetes.io/listen-ports: '[{"HTTP":@80}]'`), "", " ", alike),
	})
}

func TestAKustomizationMayMendAMissingBackend(t *testing.T) {
	folder := filepath.Dir(tempFile(t, "app.yaml", ingressOf("app", "a", "/")+objectOf("v1", "Service", "web", "ports: [{port: 81}]")))
	assert.Equal(t, 1, invoke(t, "check", "--fail-on", "error", "-f", folder).code)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "kustomization.yaml"), []byte("replacements: [{path: ports.txt}]"), 0o600))
	got := invoke(t, "check", "--fail-on", "error", "-f", folder)
	assert.Zero(t, got.code)
	assert.Contains(t, got.stdout, "when its folder is rendered")
}

func TestCheckKnowsSlipsAndRefusals(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for text, want := range map[string]string{
		annotatedIngress("a", "nginx.kubernetes.io/auth-url: x"):                                           "did you mean nginx.ingress.kubernetes.io/auth-url?",
		annotatedIngress("a", "alb.ingress.kubernetes.io/inbound-cidr: 10.0.0.0/8"):                        "did you mean inbound-cidrs?",
		annotatedIngress("a", "traefik.ingress.kubernetes.io/router.middleware: a"):                        "did you mean router.middlewares?",
		annotatedIngress("a", "alb.ingress.kubernetes.io/inbound-cidrs: 10.0.0.0/88"):                      "part the entries with commas",
		annotatedIngress("a", "k8s.apisix.apache.org/allowlist-source-range: 10.0.0.1 10.0.0.2"):           "part the entries with commas",
		annotatedIngress("a", "nginx.ingress.kubernetes.io/ssl-redirect: false"):                           `kubectl refuses a value that is no string; write "false"`,
		ingressOf("app", "nginx", "/etc/nginx"):                                                            `refuses an Ingress with "/etc/nginx"`,
		servedBy("example.com/other", ruleTo("web", "RegularExpression", "/a.*")):                          "that of example.com/other is not known",
		annotatedSite("") + objectOf(gatewayV1, "BackendTLSPolicy", "p", "targetRefs: [], validation: {}"): "BackendTLSPolicy default/p: spec.targetRefs: an API server refuses",
	} {
		assert.Contains(t, invokeWith(t, text, "check", "-v", "--dialect", "nginx", "-f", "-").stdout, want)
	}
}

func TestWhatAServerFillsInIsNoDifference(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	site := annotatedSite("")
	policy := func(metadata, spec string) string {
		return site + objectOf("example.com/v1", "EdgePolicy", "p"+metadata, spec)
	}
	const (
		written = "targetRefs: [{kind: HTTPRoute, name: app}], extAuth: {backendRefs: [{name: login, port: 80}]}"
		stored  = "targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: app}], " +
			"extAuth: {failOpen: false, backendRefs: [{group: '', kind: Service, weight: 1, name: login, port: 80}]}"
		dumped = ", uid: a, resourceVersion: '7', generation: 2, creationTimestamp: '2026-01-01T00:00:00Z', managedFields: [{manager: kubectl}]"
	)
	applied := func(more string) string {
		return dumped + `, annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"extAuth": {}` + more + `}}'}`
	}
	pairs := map[string]pair{
		"the usual defaults":    {policy(dumped, stored+"}, status: {ancestors: []"), policy("", written), alike},
		"a field not applied":   {policy(applied(""), stored+", mode: Strict"), policy("", written), alike},
		"a field once applied":  {policy(applied(`, "mode": "Strict"`), stored+", mode: Strict"), policy("", written), "access: "},
		"a field of no record":  {policy(dumped, stored+", mode: Strict"), policy("", written), unsure},
		"a whole block":         {policy(applied(""), stored+", cors: {maxAge: 5}"), policy("", written), "access: "},
		"a field between files": {policy("", written+", mode: Strict"), policy("", written), "access: "},
		"not the usual value":   {policy("", strings.Replace(stored, "false", "true", 1)), policy("", written), "access: "},
	}
	assertPairs(t, pairs)
	for name, p := range pairs {
		pairs[name] = pair{p.now, p.old, p.want}
	}
	assertPairs(t, pairs, "--limit", "9")
}

func TestEachControllerReadsPatternsItsOwnWay(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	rules := ruleTo("web", "PathPrefix", "/") + ruleTo("short", "RegularExpression", "/a/[0-9]+") + ruleTo("long", "RegularExpression", "/a/[0-9][0-9]+")
	grpc := objectOf(gatewayV1, "GRPCRoute", "rpc", "parentRefs: [{name: edge}], hostnames: [a.test], rules: [{matches: [{method: {service: s}}], backendRefs: [{name: rpc, port: 80}]}]")
	for controller, want := range map[string]struct{ both, longer, inside, beside string }{
		envoy:                                  {"long", "web", "web", "Checked"},
		"istio.io/gateway-controller":          {"web", "web", "web", "Checked"},
		"projectcontour.io/gateway-controller": {"long", "web", "web", "Checked"},
		"traefik.io/gateway-controller":        {"long", "long", "long", "error"},
		"kgateway.dev/kgateway":                {"short", "web", "web", "Checked"},
		"example.com/other":                    {"short", "web", "web", "not known whether"},
		"konghq.com/kic-gateway-controller":    {"long", "long", "web", "Checked"},

		"gateway.nginx.org/nginx-gateway-controller": {"long", "long", "web", "Checked"},
	} {
		site := servedBy(controller, rules)
		for path, service := range map[string]string{"/a/12": want.both, "/a/12/x": want.longer, "/x/a/12": want.inside} {
			assert.Contains(t, invokeWith(t, site, "match", "-f", "-", "a.test"+path).stdout, fmt.Sprint(service, ":80"), controller+path)
		}
		got := invokeWith(t, servedBy(controller, ruleTo("web", "PathPrefix", "/"))+grpc, "check", "--fail-on", "error", "-f", "-")
		assert.Contains(t, got.stdout, want.beside, controller)
		assert.Equal(t, want.beside == "error", got.code == 1, controller)
	}
	both := servedBy("example.com/other", ruleTo("web", "PathPrefix", "/")) + grpc
	assertPairs(t, map[string]pair{"an unknown controller's gRPC": {both, both, unsure}})
}
