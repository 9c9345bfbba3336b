package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

func annotatedService(annotation string) string {
	return objectOf("v1", "Service", "web, annotations: {"+annotation+"}", "ports: [{port: 80}]")
}

func behindBackendConfig(spec string) string {
	return annotatedService(`cloud.google.com/backend-config: '{"default": "edge"}'`) + objectOf("cloud.google.com/v1", "BackendConfig", "edge", spec)
}

func nginxSettings(data string) string {
	return "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: ingress-nginx-controller, namespace: edge}, data: {" + data + "}}\n"
}

func ingressRouteWith(entryPoints, middleware string) string {
	return objectOf("traefik.io/v1alpha1", "Middleware", "m", middleware) + objectOf("traefik.io/v1alpha1", "IngressRoute", "app",
		"entryPoints: ["+entryPoints+"], routes: [{match: 'Host(`a.test`)', middlewares: [{name: m}], services: [{name: web, port: 80}]}]")
}

func TestDiffSeesWhatLiesOutsideTheRoutes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const login, probe, plugins = "iap: {enabled: true}", "healthCheck: {port: 81}", "konghq.com/plugins: login"
	gke, kong, plain := ingressOf("app", "gce", "/*"), ingressOf("app", "kong", "/"), ingressOf("app", "nginx", "/")
	site := servedBy("example.com/edge", ruleTo("web", "PathPrefix", "/"))
	leadsTo := func(host string) string {
		return plain + objectOf("v1", "Service", "web", "type: ExternalName, externalName: "+host)
	}
	filtered := func(apiVersion, kind, spec string) string {
		group, _, _ := strings.Cut(apiVersion, "/")
		return objectOf(apiVersion, kind, "m", spec) + servedBy("example.com/edge",
			"{filters: [{type: ExtensionRef, extensionRef: {group: "+group+", kind: "+kind+", name: m}}], backendRefs: [{name: web, port: 80}]}")
	}
	behindProxy := func(from string) string { return "ipAllowList: {ipStrategy: {depth: 2}, sourceRange: [" + from + "]}" }
	limited := func(rate string) string {
		const key = "haproxy.router.openshift.io/rate-limit-connections"
		return objectOf("route.openshift.io/v1", "Route", "app, annotations: {"+key+": 'true', "+key+".rate-http: '"+rate+"'}", "host: a.test, to: {name: web}, port: {targetPort: 80}")
	}
	adapters, nginx := []string{"--kinds", "standard,ingressroute,route"}, []string{"--dialect", "nginx"}
	for name, c := range map[string]struct {
		old, now string
		code     int
		want     string
		flags    []string
	}{
		"a login that a Gateway ignores": {gke + behindBackendConfig(login), site + behindBackendConfig(login), 1, "behind BackendConfig edge", nil},
		"a login that stays":             {gke + behindBackendConfig(login), gke + behindBackendConfig(login), 0, "route alike", nil},
		"a health check that is left":    {gke + behindBackendConfig(probe), site + behindBackendConfig(probe), 0, "1 doubt", nil},
		"a Service without its plugin":   {kong + annotatedService(plugins), kong + annotatedService(""), 1, "access: ", nil},
		"a plugin that moves with Kong": {
			kong + annotatedService(plugins), servedBy("konghq.com/kic-gateway-controller", ruleTo("web", "PathPrefix", "/")) + annotatedService(plugins), 0, "No difference", nil,
		},
		"another external name": {leadsTo("one.test"), leadsTo("two.test"), 1, "now leads to two.test", nil},
		"lost TLS":              {strings.Replace(plain, "rules:", "tls: [{hosts: [a.test], secretName: a}], rules:", 1), plain, 0, "only the old side has TLS", nil},
		"a filter's content":    {filtered("example.com/v1", "Door", "users: [ann]"), filtered("example.com/v1", "Door", "users: ['*']"), 1, "Door default/m: its content differs", nil},
		"an unrelated object":   {site + objectOf("example.com/v1", "Door", "m", "a: 1"), site + objectOf("example.com/v1", "Door", "m", "a: 2"), 0, "route alike", nil},
		"unread settings":       {plain + nginxSettings("whitelist-source-range: 10.0.0.0/8"), site, 1, "--nginx-configmap edge/ingress-nginx-controller", nginx},
		"an unread Middleware":  {ingressRouteWith("web", behindProxy("10.0.0.0/8")), ingressRouteWith("web", behindProxy("0.0.0.0/0")), 1, "access: ", adapters},
		"the same Middleware":   {ingressRouteWith("web", behindProxy("10.0.0.0/8")), ingressRouteWith("web", behindProxy("10.0.0.0/8")), 0, "route alike", adapters},
		"an HTTPRoute's Middleware": {
			filtered("traefik.io/v1alpha1", "Middleware", behindProxy("10.0.0.0/8")), filtered("traefik.io/v1alpha1", "Middleware", behindProxy("0.0.0.0/0")), 1, "access: ", adapters,
		},
		"a skipped Middleware": {ingressRouteWith("web", "retry: {attempts: 1}"), ingressRouteWith("web", "retry: {attempts: 9}"), 0, "2 doubts", adapters},
		"another entry point":  {ingressRouteWith("web", "compress: {}"), ingressRouteWith("web, public", "compress: {}"), 1, `entry point "public"`, adapters},
		"a Route's rate":       {limited("1"), limited("1000"), 1, "access: ", adapters},
	} {
		got := invoke(t, append([]string{"diff", tempFile(t, "old.yaml", c.old), tempFile(t, "new.yaml", c.now)}, c.flags...)...)
		assert.Equal(t, c.code, got.code, name)
		assert.Contains(t, got.stdout, c.want, name)
	}
}

func TestConvertSeesWhatLiesOutsideTheRoutes(t *testing.T) {
	plain := ingressOf("app", "a", "/") + annotatedService("")
	for name, c := range map[string]struct {
		input, want string
		code        int
		closed      bool
	}{
		"a login on GKE":          {ingressOf("app", "gce", "/*") + behindBackendConfig("iap: {enabled: true}"), "BackendConfig edge", 1, true},
		"a login on the Service":  {ingressOf("app", "alb", "/*") + annotatedService("alb.ingress.kubernetes.io/auth-type: oidc"), "auth-type", 1, true},
		"another project's route": {plain + ingressRouteWith("web", "basicAuth: {secret: s}"), "its routes are not converted", 1, false},
		"an external name":        {ingressOf("app", "a", "/") + objectOf("v1", "Service", "web", "type: ExternalName, externalName: b.test"), "route alike", 0, false},
	} {
		got := invokeWith(t, c.input, "convert", "-f", "-", "--gateway-class", "edge")
		assert.Equal(t, c.code, got.code, name)
		assert.Contains(t, got.stderr, c.want, name)
		assert.Equal(t, c.closed, strings.Contains(got.stdout, "ReplaceMe"), name)
	}
}

func TestDiffReadsOtherProjectsPoliciesFromACluster(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	site := ingressOf("app", ns, "/") + annotatedService("") + objectOf("networking.k8s.io/v1", "IngressClass", ns, "controller: example.com/edge")
	// No tool reads this kind, so it stands for any project's.
	policy := objectOf("gateway.networking.k8s.io/v1", "BackendTLSPolicy", "web",
		"targetRefs: [{group: '', kind: Service, name: web}], validation: {hostname: web.test, wellKnownCACertificates: System}")
	cluster.ApplyIn(t, ns, strings.ReplaceAll(site+policy, "--- ", "---\n"))

	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.Config()))
	assert.Equal(t, "Both route alike.\n", invokeWith(t, site+policy, "diff", "-n", ns, "context:", "-").stdout)
	lost := invokeWith(t, site, "diff", "-n", ns, "context:", "-")
	assert.Equal(t, 1, lost.code, lost.stderr)
	assert.Contains(t, lost.stdout, "unread: GET http://a.test/")

	user := cluster.User(t, source.Permission{Group: "networking.k8s.io", Resource: "ingresses", Verbs: []string{"list", "watch"}})
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, user.Config))
	blind := invokeWith(t, site, "diff", "-n", ns, "--ingress-only", "--fail-on", "unsure", "context:", "-")
	assert.Equal(t, 1, blind.code, blind.stderr)
	assert.Contains(t, blind.stdout, "did not list")
}
