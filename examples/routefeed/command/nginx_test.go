package command_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const standIn = `
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: controller, namespace: edge}, data: {whitelist-source-range: 10.0.0.0/8, use-gzip: "true"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: users}, stringData: {auth: ""}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: app, annotations: {nginx.ingress.kubernetes.io/auth-type: basic, nginx.ingress.kubernetes.io/auth-secret: users}}
spec: {rules: [{host: app.test, http: {paths: [{path: /admin, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: lost, annotations: {nginx.ingress.kubernetes.io/auth-type: basic, nginx.ingress.kubernetes.io/auth-secret: missing}}
spec: {rules: [{host: lost.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}
`

func TestTheToolsKnowWhoGetsIn(t *testing.T) {
	input := strings.Fields("--dialect nginx --nginx-configmap edge/controller --default-class nginx -f " + tempFile(t, "all.yaml", standIn))
	tested := invoke(t, append([]string{"test", tempFile(t, "tests.yaml", `
version: 1
tests:
  - {url: app.test//admin, client: 203.0.113.9, refused: 403}
  - {url: app.test/admin, client: 10.0.0.7, ingressClass: nginx, refused: 401}
  - {url: app.test/admin, client: 10.0.0.7, headers: {Authorization: any}, backend: app}
  - {url: lost.test, client: 10.0.0.7, refused: 503}
`)}, input...)...)
	assert.Equal(t, "4 tests passed.\n", tested.stdout, tested.stderr)
	assert.Contains(t, invoke(t, append([]string{"match", "app.test/admin", "--client", "203.0.113.9"}, input...)...).stdout, "403")

	checked := invoke(t, append([]string{"check"}, input...)...)
	assert.Equal(t, 1, checked.code)
	assert.Contains(t, checked.stdout, "data[use-gzip]")
	assert.Contains(t, checked.stdout, "Secret default/missing does not exist")
	assert.Contains(t, invoke(t, "check", "-f", shopManifests, "--nginx-configmap", "a/b").stderr, "need --dialect nginx")
}

func TestCheckSaysWhetherIngressesCanSwitch(t *testing.T) {
	const objects = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: controller, namespace: edge}, data: {SETTINGS}}
---
{apiVersion: v1, kind: Secret, metadata: {name: old}, stringData: {auth: "ann:abJnggxhB/yWI"}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: app, annotations: {ANNOTATIONS}}
spec: {rules: [{host: app.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: app, port: {number: 80}}}}]}}]}`
	const prefix, blocked = "nginx.ingress.kubernetes.io/", "In the way of a switch from ingress-nginx:\n  "
	check := func(settings, annotations string, more ...string) string {
		file := tempFile(t, "all.yaml", strings.NewReplacer("SETTINGS", settings, "ANNOTATIONS", strings.ReplaceAll(annotations, "@", prefix)).Replace(objects))
		_, afterCount, _ := strings.Cut(invoke(t, append([]string{"check", "--dialect", "nginx", "-f", file}, more...)...).stdout, "Checked ")
		_, verdict, _ := strings.Cut(afterCount, "\n")
		return verdict
	}
	for _, c := range []struct{ settings, annotations, want string }{
		{"", "@allowlist-source-range: 10.0.0.0/8", "These Ingresses can switch from ingress-nginx.\n"},
		{"", "@enable-modsecurity: 'true'", blocked + "closes routes: annotation " + prefix + "enable-modsecurity (Ingress default/app)\n"},
		{"block-user-agents: curl", "", blocked + "closes routes: ConfigMap controller block-user-agents (Ingress default/app)\n"},
		{"use-gzip: 'true'", "", blocked + "not followed: data[use-gzip] (ConfigMap edge/controller)\n"},
	} {
		assert.Equal(t, c.want, check(c.settings, c.annotations, "--nginx-configmap", "edge/controller"))
	}
	assert.Contains(t, check("", "@auth-type: basic, @auth-secret: old"), blocked+"not followed: ")
	assert.Contains(t, check("", ""), "pass --nginx-configmap")
}
