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

func objectOf(apiVersion, kind, metadata, spec string) string {
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}\n", apiVersion, kind, metadata, spec)
}

func ingressOf(metadata, class, path string) string {
	return objectOf("networking.k8s.io/v1", "Ingress", metadata, fmt.Sprintf(
		"ingressClassName: %s, rules: [{host: a.test, http: {paths: [{path: '%s', pathType: ImplementationSpecific, backend: {service: {name: web, port: {number: 80}}}}]}}]", class, path))
}

// servedBy returns a class, a Gateway and an HTTPRoute with these rules.
func servedBy(controller, rules string) string {
	const v1 = "gateway.networking.k8s.io/v1"
	return objectOf(v1, "GatewayClass", "edge", "controllerName: "+controller) +
		objectOf(v1, "Gateway", "edge", "gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]") +
		objectOf(v1, "HTTPRoute", "app", "parentRefs: [{name: edge}], hostnames: [a.test], rules: ["+rules+"]")
}

func ruleTo(service, pathType, path string) string {
	return fmt.Sprintf("{name: %s, matches: [{path: {type: %s, value: '%s'}}], backendRefs: [{name: %[1]s, port: 80}]}, ", service, pathType, path)
}

func TestAlikeMeansProven(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	site := servedBy(envoy, ruleTo("admin", "PathPrefix", "/admin")+ruleTo("web", "PathPrefix", "/"))
	policy := func(name, section, spec string) string {
		return site + objectOf("example.com/v1", "EdgePolicy", name, "targetRefs: [{kind: HTTPRoute, name: app, sectionName: "+section+"}], "+spec)
	}
	middleware := func(from string) string {
		return site + objectOf("traefik.io/v1alpha1", "Middleware", "staff", "ipAllowList: {sourceRange: ["+from+"]}")
	}
	classes := objectOf("networking.k8s.io/v1", "IngressClass", "inner", "controller: a.test/a") + objectOf("networking.k8s.io/v1", "IngressClass", "outer", "controller: a.test/a")
	scheme := func(value string) string {
		return ingressOf("app, annotations: {alb.ingress.kubernetes.io/scheme: "+value+"}", "alb", "/*")
	}
	overlap := ruleTo("api", "RegularExpression", "/api/.*") + ruleTo("web", "PathPrefix", "/")
	lookahead := func(word string) string {
		return ingressOf("app, annotations: {nginx.ingress.kubernetes.io/use-regex: 'true'}", "nginx", "/(?!"+word+").*")
	}
	for name, c := range map[string]struct {
		old, now string
		code     int
		want     string
	}{
		"a renamed policy":         {policy("a", "admin", "jwt: {}"), policy("b", "admin", "jwt: {}"), 0, "route alike"},
		"a login on another path":  {policy("a", "admin", "jwt: {}"), policy("a", "web", "jwt: {}"), 1, "access: GET http://a.test/admin"},
		"changed tuning":           {policy("a", "web", "buffer: 1"), policy("a", "web", "buffer: 2"), 1, "unread: GET http://a.test/"},
		"a wider middleware":       {middleware("10.0.0.0/8"), middleware("0.0.0.0/0"), 1, "access: "},
		"another project's route":  {site + objectOf("projectcontour.io/v1", "HTTPProxy", "a", ""), site, 1, "HTTPProxy default/a: only the old side"},
		"an Application":           {site + objectOf("argoproj.io/v1alpha1", "Application", "a", "project: a"), site, 0, "1 doubt"},
		"another class":            {classes + ingressOf("app", "inner", "/"), classes + ingressOf("app", "outer", "/"), 1, "with class outer"},
		"a class on one side":      {ingressOf("app", "inner", "/"), ingressOf("app", "outer", "/"), 0, "from class inner to class outer"},
		"an unlisted annotation":   {scheme("internal"), scheme("other"), 1, "other"},
		"a balancer made public":   {scheme("internal"), scheme("internet-facing"), 1, "internet-facing"},
		"a route that is left out": {site + ingressOf("app", "a", "bad"), site + ingressOf("app", "a", "bad"), 2, "left out on the old side"},
		"no routes":                {classes, classes, 2, "serves no route"},
		"an unknown controller":    {servedBy(envoy, overlap), servedBy("example.com/other", overlap), 0, "not known which of them"},
		"patterns last":            {servedBy(envoy, overlap), servedBy("istio.io/gateway-controller", overlap), 1, "backend: GET http://a.test/api/"},
		"a star on GKE":            {ingressOf("app", "gce", "/*"), servedBy(envoy, ruleTo("web", "PathPrefix", "/")), 0, "route alike"},
		"no star on an ALB":        {ingressOf("app", "alb", "/a"), servedBy(envoy, ruleTo("web", "Exact", "/a")), 0, "route alike"},
		"the same lookahead":       {lookahead("debug"), lookahead("debug"), 0, "route alike"},
		"another lookahead":        {lookahead("debug"), lookahead("admin"), 0, "only samples"},
	} {
		args := []string{"diff", tempFile(t, "old.yaml", c.old), tempFile(t, "new.yaml", c.now)}
		if strings.Contains(c.old, "nginx") {
			args = append(args, "--dialect", "nginx")
		}
		got := invoke(t, args...)
		assert.Equal(t, c.code, got.code, name)
		assert.Contains(t, got.stdout, c.want, name)
	}
}

func TestRepositoriesGiveFewLines(t *testing.T) {
	folder := t.TempDir()
	files := map[string]string{
		"release.yaml":       objectOf("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web", "") + objectOf("v1", "Service", "other", "ports: [{port: 80}]"),
		"kustomization.yaml": "patches: [{path: patch.yaml}]",
		"hook.yaml":          objectOf("gateway.networking.k8s.io/v1", "HTTPRoute", "hook", "parentRefs: [{name: edge}], rules: [{backendRefs: [{name: hook, namespace: flux, port: 80}]}]"),
		"patch.yaml":         objectOf("networking.k8s.io/v1", "Ingress", "app0", ""),
	}
	for i := range 6 {
		files[fmt.Sprint("settings", i, ".json")] = `{"tabSize": 2}`
		files[fmt.Sprint("app", i, ".yaml")] = ingressOf(fmt.Sprint("app", i, ", annotations: {konghq.com/strip-path: 'true'}"), "nginx", fmt.Sprint("/", i))
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	got := invoke(t, "check", "--fail-on", "error", "-f", folder)
	assert.Zero(t, got.code, got.stdout)
	assert.Equal(t, 6, strings.Count(got.stdout, "\n"), got.stdout)
	for _, want := range []string{"HelmRelease (1)", "in 5 more places", "and 3 more", "`-k " + folder, "another namespace)", "Checked 7 routes"} {
		assert.Contains(t, got.stdout, want)
	}
	assert.Contains(t, got.stderr, "--dialect nginx")
}
