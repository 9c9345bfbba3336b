package command_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const migration = "../../migration"

func TestCheckExitCodes(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const cases = "testdata/cases/check/"
	for line, want := range map[string]int{
		"-f " + shopManifests + " --fail-on note":                   0,
		"-f " + cases + "clean.yaml --fail-on note":                 1,
		"-f " + cases + "conflict.yaml":                             1,
		"-f " + cases + "conflict.yaml --fail-on error":             0,
		"-f " + cases + "references.yaml --fail-on error":           1,
		"-f " + cases + "references.yaml --fail-on never":           0,
		"-f " + migration + "/routes.test.yaml -f " + shopManifests: 0,
		"-f nowhere.yaml --fail-on never":                           2,
	} {
		assert.Equal(t, want, invoke(t, strings.Fields("check "+line)...).code, line)
	}
	assert.JSONEq(t, `{"findings": []}`, invoke(t, "check", "-f", shopManifests, "-o", "json").stdout)
	assert.Contains(t, invoke(t, "check", "-f", "-").stdout, "[no-routes]")
}

func TestGitHubAnnotationsKeepTextAsText(t *testing.T) {
	file := tempFile(t, "a,b:c%0A.yaml", `apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: "x%0A\n::stop-commands::y\r\e[2J", annotations: {konghq.com/strip-path: "true"}}
spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
`)
	t.Setenv("GITHUB_WORKSPACE", filepath.Dir(file))
	got := invoke(t, "check", "-f", file, "-o", "github")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, `::warning file=a%2Cb%3Ac%250A.yaml,line=1,title=unmodelled::Ingress default/x%250A\n::stop-commands::y\r\x1b[2J: `)
	for line := range strings.Lines(got.stdout) {
		assert.Regexp(t, `^(::(error|warning) file=|Checked )[[:print:]]*\n$`, line)
	}
}

func TestTestAndDiffAnnotateTheirFailures(t *testing.T) {
	t.Chdir(migration)
	t.Setenv("GITHUB_WORKSPACE", "")
	got := invoke(t, "test", "routes.test.yaml", "-f", "gateway.yaml,draft.yaml", "-o", "github")
	assert.Equal(t, 1, got.code)
	assert.Contains(t, got.stdout, "::error file=routes.test.yaml,line=12,title=route test failed::GET https://shop.example.com/about: want shop/storefront:80, got no route\n")
	got = invoke(t, "diff", "-f", "gateway.yaml", "httproutes.yaml", "draft.yaml", "-o", "github")
	assert.Contains(t, got.stdout, "::error file=draft.yaml,line=11,title=weight::GET https://shop.example.com/cart: was 90%25 ")
}

func TestDiffFlags(t *testing.T) {
	t.Chdir(migration)
	const both = "ingresses.yaml,gateway.yaml,httproutes.yaml"
	for line, want := range map[string]outcome{
		"--dialect nginx --old-ingress-class nginx --new-gateway shop/edge --host shop.example.com " + both + " " + both: {0, "route alike", ""},
		"--dialect nginx --ignore removed ingresses.yaml gateway.yaml,httproutes.yaml":                                   {0, "No difference found, with 1 doubt", ""},
		"--dialect nginx --ignore removed --fail-on unsure ingresses.yaml gateway.yaml,httproutes.yaml":                  {1, "unsure: ", ""},
		"--old-dialect nginx --limit 1 ingresses.yaml ingresses.yaml":                                                    {1, "More than 1 difference", ""},
		"ingresses.yaml gateway.yaml,httproutes.yaml":                                                                    {1, "only the old side has this", ""},
		"ingresses.yaml -":       {1, "removed: ", "[no-routes]"},
		"- -":                    {2, "", "only once"},
		"ingresses.yaml nowhere": {2, "", "NEW: "},
		"--new-gateway shop/egde gateway.yaml gateway.yaml": {2, "", "it has shop/edge"},
		"--ignore colour gateway.yaml gateway.yaml":         {2, "", "use added, removed"},
		"--host a/b gateway.yaml gateway.yaml":              {2, "", "--host: "},
	} {
		got := invoke(t, strings.Fields("diff -f services.yaml "+line)...)
		assert.Equal(t, want.code, got.code, line)
		assert.Contains(t, got.stdout, want.stdout, line)
		assert.Contains(t, got.stderr, want.stderr, line)
	}
}

func TestToolsAsJSON(t *testing.T) {
	const input = "testdata/frozen/tools-input.yaml"
	assertFrozen(t, "explain.json", invoke(t, "explain", "-f", frozenInput, "-f", input, "-o", "json", "-H", "X-Beta: on", "https://shop.test/cart/7?v=2").stdout)
	assertFrozen(t, "check.json", invoke(t, "check", "-f", frozenInput, "-f", input, "-o", "json").stdout)
	assertFrozen(t, "test.json", invoke(t, "test", "testdata/frozen/tests-v1.yaml", "-f", frozenInput, "-f", input, "-o", "json").stdout)
	assertFrozen(t, "diff.json", invoke(t, "diff", frozenInput, frozenInput+","+input, "--host", "shop.test", "-o", "json").stdout)
}

func TestAnUnreadGroupNamesItsResolver(t *testing.T) {
	const grouped = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, annotations: {alb.ingress.kubernetes.io/group.name: store}},
 spec: {ingressClassName: public, defaultBackend: {service: {name: web, port: {number: 80}}}}}`
	assert.Contains(t, invokeWith(t, grouped, "check", "-f", "-").stdout, "read it with the resolver named group")
}
