package command_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

const plainIngress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`

func TestConvertExitCodes(t *testing.T) {
	for line, want := range map[string]int{
		"-f - --gateway-class edge":   0,
		"-f - --gateway infra/absent": 1,
		"-f -":                        2,
		"-f - --gateway-class edge --dialect nginx":                            1,
		"-f - --gateway-class edge --dialect nginx --default-certificate none": 0,
		"-f - --gateway-class edge --dialect nginx --default-certificate a/b":  0,
		"-f - --gateway-class edge --default-certificate b":                    2,
		"-f - --gateway edge":                                     2,
		"-f - --gateway-class Edge!":                              2,
		"-f - --gateway-class edge --gateway a/b":                 2,
		"-f - --gateway-class edge --ingress-class no":            2,
		"--gateway-class edge -f " + migration + "/services.yaml": 2,
	} {
		got := invokeWith(t, plainIngress, append([]string{"convert"}, strings.Fields(line)...)...)
		assert.Equal(t, want, got.code, "%s: %s", line, got.stderr)
		assert.Equal(t, want != 2, strings.Contains(got.stdout, "kind: HTTPRoute"), line)
	}
}

func TestConvertWritesFilesThatTheOtherCommandsRead(t *testing.T) {
	old, folder, tests := tempFile(t, "web.yaml", plainIngress), filepath.Join(t.TempDir(), "out"), filepath.Join(t.TempDir(), "routes.test.yaml")
	got := invoke(t, "convert", "-f", old, "--gateway-class", "edge", "--output-dir", folder, "--tests", tests, "-o", "json")
	require.Zero(t, got.code, got.stderr)
	var result struct{ Proof struct{ Rules, Kept int } }
	require.NoError(t, json.Unmarshal([]byte(got.stdout), &result))
	assert.Equal(t, 1, result.Proof.Kept)
	assert.FileExists(t, filepath.Join(folder, "httproute.default.web.yaml"))
	assert.Zero(t, invoke(t, "test", tests, "-f", folder).code)
	assert.Zero(t, invoke(t, "diff", old, folder).code)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "stale.yaml"), nil, 0o600))
	assert.Contains(t, invoke(t, "convert", "-f", old, "--gateway-class", "edge", "--output-dir", folder).stderr, "stale.yaml")
}

func TestConvertShowsOneCauseOnce(t *testing.T) {
	text := strings.Replace(ingressOf("app, annotations: {nginx.ingress.kubernetes.io/affinity: cookie, nginx.ingress.kubernetes.io/session-cookie-path: /}", "nginx", "/a"),
		"paths: [", "paths: [{path: /b, pathType: Prefix, backend: {service: {name: other, port: {number: 80}}}}, ", 1)
	got := invokeWith(t, text, "convert", "-f", "-", "--dialect", "nginx", "--gateway-class", "edge")
	assert.Equal(t, 1, strings.Count(got.stderr, "filter: "), got.stderr)
	assert.Contains(t, got.stderr, "likewise 1 other request to this Ingress")
}

func TestConvertClosesForAnUnreadConfigMap(t *testing.T) {
	for data, closed := range map[string]bool{"whitelist-source-range: 10.0.0.0/8": true, "proxy-real-ip-cidr: 10.0.0.0/8": false} {
		text := ingressOf("app", "nginx", "/") + "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: ingress-nginx-controller, namespace: edge}, data: {" + data + "}}"
		got := invokeWith(t, text, "convert", "-f", "-", "--dialect", "nginx", "--gateway-class", "edge")
		assert.Equal(t, 1, got.code, data)
		assert.Equal(t, closed, strings.Contains(got.stdout, "ReplaceMe"), data)
		assert.Equal(t, closed, strings.Contains(got.stdout, "# Convert again with --nginx-configmap"), data)
	}
}

func TestConvertReadsOtherProjectsPoliciesFromACluster(t *testing.T) {
	cluster := testcluster.Shared(t)
	cluster.Apply(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: doorpolicies.convert.test}, spec: {group: convert.test,
  scope: Namespaced, names: {kind: DoorPolicy, plural: doorpolicies},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`)
	ns := cluster.Namespace(t)
	apply := func(text string) { cluster.ApplyIn(t, ns, strings.ReplaceAll(text, "--- ", "---\n")) }
	apply(ingressOf("app", ns, "/") + objectOf("v1", "Service", "web", "ports: [{port: 80}]") + objectOf("networking.k8s.io/v1", "IngressClass", ns+", labels: {serves: "+ns+"}", "controller: example.com/edge"))
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.Config()))
	got := invoke(t, "convert", "-n", ns, "--gateway-class", "edge")
	assert.Zero(t, got.code, got.stderr)

	// The grant is in a namespace that -n leaves out.
	far := cluster.Namespace(t)
	cluster.ApplyIn(t, far, `{apiVersion: gateway.networking.k8s.io/v1beta1, kind: ReferenceGrant, metadata: {name: gateways-of-`+ns+`},
 spec: {from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: `+ns+`}], to: [{group: "", kind: Secret, name: another}]}}`)
	got = invoke(t, "convert", "-n", ns, "--gateway-class", "edge", "--default-certificate", far+"/default")
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "name: gateways-of-"+ns+"-converted")

	cluster.ApplyIn(t, far, `{apiVersion: v1, kind: Service, metadata: {name: edge},
 spec: {type: LoadBalancer, allocateLoadBalancerNodePorts: false, selector: {serves: `+ns+`}, ports: [{port: 80}], loadBalancerSourceRanges: [10.0.0.0/8]}}`)
	got = invoke(t, "convert", "-n", ns, "--gateway-class", "edge")
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Contains(t, got.stdout, "since the old controller's Service "+far+"/edge admits only some addresses")

	apply(objectOf("convert.test/v1", "DoorPolicy", "login", "targetRefs: [{kind: Ingress, name: app}], jwt: {}"))
	got = invoke(t, "convert", "-n", ns, "--gateway-class", "edge")
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Contains(t, got.stdout, "since DoorPolicy "+ns+"/login restricts access")

	user := cluster.User(t, source.Permission{Group: "networking.k8s.io", Resource: "ingresses", Verbs: []string{"list", "watch"}})
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, user.Config))
	got = invoke(t, "convert", "-n", ns, "--ingress-only", "--gateway-class", "edge")
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Contains(t, got.stderr, "did not list")
	assert.Contains(t, got.stderr, "the kind Gateway could not be listed")

	user = cluster.User(t, source.Permission{Group: "networking.k8s.io", Resource: "ingresses", Verbs: []string{"list", "watch"}, Namespace: ns})
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, user.Config))
	got = invoke(t, "convert", "-n", ns, "--ingress-only", "--gateway-class", "edge")
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Contains(t, got.stdout, "kind: HTTPRoute")
	assert.Contains(t, got.stderr, "what -n and -l leave out")
}

func TestConvertOfAPartMindsTheRest(t *testing.T) {
	of := func(metadata, host, path, service string) string {
		return "---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {" + metadata + "}, spec: {tls: [{hosts: [" + host + "], secretName: key}], rules: [{host: " + host +
			", http: {paths: [{path: " + path + ", pathType: Prefix, backend: {service: {name: " + service + ", port: {number: 80}}}}]}}]}}\n"
	}
	const allow, certificate = ", annotations: {nginx.ingress.kubernetes.io/whitelist-source-range: 10.0.0.0/8}", ", annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: b/ca}"
	for name, c := range map[string]struct {
		flag, part, rest string
		code             int
		closed           bool
	}{
		"a guarded path to the same Service": {"-lteam=web", "/", of("name: rest, namespace: a"+allow, "a.test", "/admin", "web"), 1, true},
		"a guard on the whole host":          {"-na", "/", of("name: rest, namespace: b"+certificate, "a.test", "/admin", "admin"), 1, true},
		"a path that the output takes":       {"-na", "/", of("name: rest, namespace: b", "a.test", "/api", "api"), 1, false},
		"a path that it leaves alone":        {"-na", "/web", of("name: rest, namespace: b", "a.test", "/api", "api"), 0, false},
		"another host":                       {"-na", "/", of("name: rest, namespace: b"+allow, "b.test", "/", "api"), 0, false},
	} {
		got := invokeWith(t, of("name: web, namespace: a, labels: {team: web}", "a.test", c.part, "web")+c.rest, "convert", "-f", "-", "--dialect", "nginx", "--gateway-class", "edge", c.flag)
		assert.Equal(t, c.code, got.code, "%s: %s", name, got.stderr)
		assert.Equal(t, c.closed, strings.Contains(got.stdout, "ReplaceMe"), name)
		assert.NotContains(t, got.stdout, "/rest", name)
	}
}

func TestConvertOfAPartMindsItsControllersGuards(t *testing.T) {
	text := ingressOf("app, namespace: a", "istio", "/") + "--- {apiVersion: security.istio.io/v1, kind: AuthorizationPolicy, metadata: {name: p, namespace: istio-system}, spec: {}}"
	line := []string{"convert", "-f", "-", "--gateway-class", "edge", "-n", "a"}
	assert.Contains(t, invokeWith(t, text, line...).stdout, "ReplaceMe")
	got := invokeWith(t, text, append(line, "--waive", "AuthorizationPolicy/istio-system/p")...)
	assert.Zero(t, got.code, got.stderr)
}

func TestConvertMindsAForgottenDialect(t *testing.T) {
	bare := ingressOf("app", "nginx", "/")
	line := []string{"convert", "-f", "-", "--gateway-class", "edge"}
	secure := strings.Replace(bare, "rules:", "tls: [{secretName: key}], rules:", 1)
	for text, code := range map[string]int{bare: 0, secure: 1} {
		got := invokeWith(t, text, line...)
		assert.Equal(t, code, got.code, got.stderr)
		assert.Contains(t, got.stderr, "--dialect nginx reads")
	}
	assert.Zero(t, invokeWith(t, secure, append(line, "--dialect", "none")...).code)
}

func TestConvertWritesFilesForLongNames(t *testing.T) {
	for _, length := range []int{140, 240} {
		text := strings.Replace(plainIngress, "{name: web}", "{name: "+strings.Repeat("a", length)+", namespace: "+strings.Repeat("n", 63)+"}", 1)
		got := invokeWith(t, text, "convert", "-f", "-", "--gateway-class", "edge", "--output-dir", t.TempDir())
		assert.Zero(t, got.code, got.stderr)
	}
}

func TestConvertWritesTheBackendThatIsDown(t *testing.T) {
	text := strings.Replace(plainIngress, "{name: web}", "{name: web, annotations: {nginx.ingress.kubernetes.io/default-backend: asleep}}", 1) + `
--- {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
--- {apiVersion: v1, kind: Service, metadata: {name: asleep}, spec: {ports: [{port: 80}]}}
--- {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a, labels: {kubernetes.io/service-name: asleep}},
  addressType: IPv4, ports: [{port: 80}], endpoints: [{addresses: [192.0.2.1]}]}`
	assert.Contains(t, invokeWith(t, text, "routes", "-f", "-", "--dialect", "nginx").stdout, "asleep:80")
	got := invokeWith(t, text, "convert", "-f", "-", "--dialect", "nginx", "--gateway-class", "edge", "--default-certificate", "none")
	assert.Equal(t, 1, got.code, got.stderr)
	assert.Contains(t, got.stdout, "- {name: web, port: 80}")
	assert.NotContains(t, got.stdout, "asleep")
}

func TestConvertMindsThePortsOfAConfigMap(t *testing.T) {
	text := ingressOf("app", "nginx", "/") + nginxSettings("") +
		`--- {apiVersion: v1, kind: ConfigMap, metadata: {name: tcp-services, namespace: edge}, data: {"5432": "default/db:5432"}}`
	for _, settings := range []string{"", "edge/ingress-nginx-controller"} {
		line := []string{"convert", "-f", "-", "--dialect", "nginx", "--gateway-class", "edge", "--default-certificate", "none", "--nginx-configmap", settings}
		got := invokeWith(t, text, line...)
		assert.Equal(t, 1, got.code, got.stderr)
		assert.Contains(t, got.stderr, "--nginx-tcp-services edge/tcp-services")
		got = invokeWith(t, text, append(line, "--nginx-tcp-services", "edge/tcp-services")...)
		assert.Zero(t, got.code, got.stderr)
		assert.Contains(t, got.stdout, "kind: TCPRoute")
	}
}
