package command_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// frozenInput is what the frozen samples of output were made from.
const frozenInput = "testdata/frozen/input.yaml"

func TestRoutesTable(t *testing.T) {
	assert.Equal(t, outcome{stdout: `HOST               PATH      WHEN              TARGETS                           ORIGIN                      ENTRY
shop.example.com   /                           storefront:80                     HTTPRoute shop/storefront   Gateway infra/edge/http
shop.example.com   /basket                     redirect 301 to prefix /cart      HTTPRoute shop/storefront   Gateway infra/edge/http
shop.example.com   /cart     X-Canary=always   cart-canary:80                    HTTPRoute shop/cart         Gateway infra/edge/http
shop.example.com   /cart                       cart:80 90%, cart-canary:80 10%   HTTPRoute shop/cart         Gateway infra/edge/http
`}, invoke(t, "routes", "-f", shopManifests, "--gateway", "infra/edge"))
}

func TestRoutesAreNarrowed(t *testing.T) {
	for flags, want := range map[string]int{
		"-f SHOP --strict -R":               7,
		"-f SHOP -n shop,other":             7,
		"-f SHOP -n other -A":               7,
		"-f SHOP -n other":                  0,
		"-f SHOP -l team":                   0,
		"-f SHOP --kinds Ingresses":         3,
		"-f SHOP --kinds httproute":         4,
		"-f SHOP --ingress-class nginx":     3,
		"-f SHOP --ingress-class edge":      0,
		"-f SHOP --gateway infra/edge/http": 4,

		"-f SHOP --ingress-only --ingress-class nginx":       3,
		"-f SHOP --config ../../configs/ingress-only.yaml":   3,
		"--config ../../configs/basic.yaml":                  7,
		"-f SHOP/httproutes.yaml":                            4,
		"-f SHOP/httproutes.yaml --strict":                   0,
		"-f SHOP/httproutes.yaml -f SHOP/ingresses.yaml":     7,
		"-f SHOP/httproutes.yaml,SHOP/gateway.yaml --strict": 4,
	} {
		got := invoke(t, strings.Fields("routes -o json "+strings.ReplaceAll(flags, "SHOP", shopManifests))...)
		require.Zero(t, got.code, got.stderr)
		assert.Len(t, jsonValues(t, got.stdout)[0].(map[string]any)["routes"], want, flags)
		assert.Equal(t, want == 0, strings.Contains(got.stderr, "No routes found"), flags)
	}
}

func TestRoutesAsJSONAndYAML(t *testing.T) {
	asJSON := invoke(t, "routes", "-f", frozenInput, "-o", "json").stdout
	assertFrozen(t, "routes.json", asJSON)
	fromYAML, err := yaml.YAMLToJSON([]byte(invoke(t, "routes", "-f", frozenInput, "-o", "yaml").stdout))
	require.NoError(t, err)
	assert.JSONEq(t, asJSON, string(fromYAML))
}

func TestFindingsGoToStandardError(t *testing.T) {
	got := invokeWith(t, hostIngress("a", "a.test")+hostIngress("b", "a.test"), "routes", "-f", "-", "-n", "shop")
	assert.Zero(t, got.code)
	assert.Regexp(t, `^HOST .*\na.test +/ +a:80 +Ingress shop/a\n$`, got.stdout)
	assert.Regexp(t, `^warning: <stdin>:\d+: Ingress shop/b: .* \[conflict\]\n$`, got.stderr)
}

func TestWatchedJSONIsFrozen(t *testing.T) {
	watch := invokeInBackground(t, "routes", "--watch", "-o", "json", "-f", frozenInput, "--kinds", "ingress")
	watch.stdout.await(t, "SYNCED")
	assertFrozen(t, "routes-watch.jsonl", watch.stdout.String())
}

func TestWatchFollowsFiles(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for files to settle, many times")
	}
	file := tempFile(t, "a.yaml", hostIngress("a", "one.test"))
	table, lines := invokeInBackground(t, "routes", "-w", "-f", filepath.Dir(file)), invokeInBackground(t, "routes", "-w", "-f", file, "-o", "yaml")
	table.stdout.await(t, `ADDED +one.test`)
	lines.stdout.await(t, `event: SYNCED`)

	require.NoError(t, os.WriteFile(file, []byte("a: ["), 0o600))
	table.stderr.await(t, `error: .*a.yaml:1: .* stays in use`)
	assert.NotContains(t, table.stdout.String(), "DELETED")

	require.NoError(t, os.WriteFile(file, []byte(hostIngress("a", "two.test")), 0o600))
	table.stdout.await(t, `ADDED +two.test`)
	table.stdout.await(t, `DELETED +one.test`)
	lines.stdout.await(t, `---\nevent: DELETED\ntype: route`)
}

// hostIngress returns an Ingress that sends a host to the Service of its own name.
func hostIngress(name, host string) string {
	return `---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: ` + name + `, labels: {app: ` + name + `}}
spec:
  rules:
  - host: ` + host + `
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: ` + name + `, port: {number: 80}}}}]}
`
}
