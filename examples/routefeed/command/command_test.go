package command_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

func TestMistakesExitWith2AndSayWhy(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for line, want := range map[string]string{
		"rotes":                                 "did you mean routes?",
		"routes":                                "pass -f PATH",
		"routes SHOP":                           "put -f before each",
		"routes --colour":                       "see 'routefeed routes --help'",
		"routes -f SHOP -o wide":                "use one of table, json, yaml",
		"routes -f missing.yaml":                "missing.yaml: no such file",
		"routes -f https://a.test/a.yaml":       "-f reads no URLs",
		"routes -f SHOP --context a":            "drop --kubeconfig and --context",
		"routes -f SHOP --kinds pods":           `unknown kind "pods"; use ingress, httproute, grpcroute`,
		"routes -f SHOP -l a=b=c":               `label selector "a=b=c"`,
		"routes -f SHOP --gateway edge":         "is not NAMESPACE/NAME",
		"routes -f - --watch":                   "cannot be watched",
		"routes --config a.yaml -n shop":        "--config says what to read",
		"match -f SHOP":                         "URL is missing",
		"match -f SHOP /cart":                   "has no host",
		"match -f SHOP ftp://ann:secret@a.test": `"ftp://ann:xxxxx@a.test": the scheme must be http or https`,
		"match -f SHOP a.test:70000":            "between 1 and 65535",
		"match -f SHOP a.test/%zz":              "invalid URL escape",
		"match -f SHOP -H canary a.test":        "is not 'NAME: VALUE'",
		"match -f SHOP -X G/T a.test":           "is no HTTP method",
		"run":                                   "--config is missing",
		"run --config missing.yaml":             "read config",
		"plugins none":                          `no plugin is named "none"`,
	} {
		got := invoke(t, strings.Fields(strings.ReplaceAll(line, "SHOP", shopManifests))...)
		assert.Equal(t, 2, got.code, line)
		assert.Empty(t, got.stdout, line)
		assert.Regexp(t, "^error: ", got.stderr, line)
		assert.Contains(t, got.stderr, want, line)
	}
}

func TestALostResultIsAnError(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	for _, watch := range []string{"--watch=false", "--watch"} {
		var stderr bytes.Buffer
		code := command.Run(t.Context(), plugins.Registry(), []string{"routes", "-f", shopManifests, watch}, command.Streams{Out: writer, Err: &stderr})
		assert.Equal(t, 2, code)
		assert.Contains(t, stderr.String(), "error: write the result")
	}
}

func TestInputCannotSteerTheTerminal(t *testing.T) {
	const text = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, labels: {a: "\u009b2J\u202e"}}, "\e[2J": 1,
  spec: {defaultBackend: {service: {name: "\e[2J\u009b\nerror: forged", port: {number: 80}}}}}`
	for _, line := range []string{"routes", "routes -v", "routes -o json", "routes -o yaml", "match a.test"} {
		got := invokeWith(t, text, append(strings.Fields(line), "-f", "-")...)
		assert.Contains(t, got.stdout, "forged", line)
		assert.NotRegexp(t, "[\x1b\u009b\u202e]|\nerror: forged", got.stdout+got.stderr, line)
	}
}

func TestCompletion(t *testing.T) {
	for line, want := range map[string]string{
		"mat":                             "match",
		"routes|-o|j":                     "table json yaml",
		"routes|--kinds|ingress,h":        "ingress,httproute",
		"routes|-f|SHOP|-n|":              "shop",
		"routes|-f|SHOP|--gateway|":       "infra/edge infra/edge/http",
		"routes|-f|SHOP|--ingress-class|": "nginx",
		"routes|-f|missing|--gateway|":    "",
		"match|-f|SHOP|http://adm":        "http://admin.example.com/ http://admin.example.com/carts/export",
	} {
		got := invoke(t, strings.Split("__completeNoDesc|"+strings.ReplaceAll(line, "SHOP", shopManifests), "|")...)
		words := strings.Fields(got.stdout)
		assert.Equal(t, want, strings.Join(words[:len(words)-1], " "), line) // the last is for the shell
	}
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Contains(t, invoke(t, "completion", shell).stdout, "__complete", shell)
	}
}

func TestPluginsShowTheirKeys(t *testing.T) {
	text := invoke(t, "plugins").stdout
	for _, p := range plugins.Registry().Plugins() {
		assert.Contains(t, text, p.Summary)
		for _, key := range p.Keys {
			assert.Contains(t, text, "    "+key.Name+" ")
		}
	}
	assert.Regexp(t, `^class \(standard resolver\)\n.*\n +classes +\[\]string +serve only`, invoke(t, "plugins", "class").stdout)
	assertFrozen(t, "plugins.json", invoke(t, "plugins", "endpoints", "-o", "json").stdout)
}

func TestExampleConfigsPassADryRun(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	entries, err := os.ReadDir("../../configs")
	require.NoError(t, err)
	require.NotEmpty(t, entries)
	for _, entry := range entries {
		file := filepath.Join("../../configs", entry.Name())
		got := invoke(t, "run", "--config", file, "--dry-run")
		assert.Zero(t, got.code, got.stderr)
		assert.Contains(t, got.stdout, file+": ok")
	}
}

// The sample holds every key that the first built-in plugins had.
func TestBuiltInPluginsKeepTheirKeys(t *testing.T) {
	got := invoke(t, "run", "--config", "testdata/frozen/config-v1.yaml", "--dry-run")
	assert.Zero(t, got.code, got.stderr)
}

func TestConfigMistakesAreListedAtOnce(t *testing.T) {
	file := tempFile(t, "c.yaml", `version: 1
sources:
- type: kube
  config:
    namespaces: [Shop]
    resync: -1s
- {type: manifest, config: {selector: a in}}
resolvers:
- {type: labels, config: {preset: other}}
sinks:
- {type: print, config: {items: [secrets]}}
`)
	got := invoke(t, "run", "--config", file, "--dry-run")
	assert.Equal(t, 2, got.code)
	assert.Regexp(t, `^error: c:5: source "kube": namespaces\[0\]: "Shop": .*
error: c:6: source "kube": resync: must not be negative
error: c:7: source "manifest": selector: .*
error: c:7: source "manifest": paths: name at least one file or folder
error: c:9: resolver "labels": preset: "other" is unknown; use nuclio
error: c:11: sink "print": items\[0\]: "secrets" is not one of .*
$`, strings.ReplaceAll(got.stderr, file, "c"))
}

func TestRunPrintsUntilStopped(t *testing.T) {
	run := invokeInBackground(t, "run", "--config", "../../configs/basic.yaml")
	run.stdout.await(t, `"event":"SYNCED"`)
	assert.Equal(t, 7, strings.Count(run.stdout.String(), `{"event":"ADDED","type":"route"`))
}
