package command_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

func TestKubectlRunsTheCommandAsAPlugin(t *testing.T) {
	if testing.Short() {
		t.Skip("needs kubectl")
	}
	program, err := testcluster.Program("kubectl")
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	links := t.TempDir()
	for _, name := range []string{"kubectl-routefeed", "kubectl_complete-routefeed"} {
		require.NoError(t, os.Symlink(self, filepath.Join(links, name)))
	}
	kubectl := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = []string{"PATH=" + links, "HOME=" + t.TempDir(), asCommand + "=1"}
		out, _ := cmd.CombinedOutput()
		return string(out)
	}

	direct := invoke(t, "routes", "-f", shopManifests)
	assert.Equal(t, direct.stderr+direct.stdout, kubectl("routefeed", "routes", "-f", shopManifests))
	help := kubectl("routefeed", "routes", "--help")
	assert.Contains(t, help, "Usage:\n  kubectl routefeed routes")
	assert.Contains(t, help, "| kubectl routefeed routes")
	assert.NotContains(t, help, "  routefeed ")
	assert.Contains(t, kubectl("routefeed", "match"), "see 'kubectl routefeed match --help'")
	assert.Contains(t, kubectl("__complete", "routefeed", "expl"), "explain")
	assert.Contains(t, invoke(t, "--help").stdout, "kubectl-routefeed")
}
