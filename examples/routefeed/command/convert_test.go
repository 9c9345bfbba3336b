package command_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const plainIngress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`

func TestConvertExitCodes(t *testing.T) {
	for line, want := range map[string]int{
		"-f - --gateway-class edge":                               0,
		"-f - --gateway infra/absent":                             1,
		"-f -":                                                    2,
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
