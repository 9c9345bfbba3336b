package kubeconfig_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

func TestLoad(t *testing.T) {
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "config")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	const template = `
current-context: NAME
contexts: [{name: NAME, context: {cluster: NAME}}]
clusters: [{name: NAME, cluster: {server: "https://NAME.test"}}]`
	east, west := write(strings.ReplaceAll(template, "NAME", "east")), write(strings.ReplaceAll(template, "NAME", "west"))
	both := east + string(filepath.ListSeparator) + west
	empty := write("")

	for name, test := range map[string]struct{ env, path, context, host, err string }{
		"the first file's context": {env: both, host: "https://east.test"},
		"a context of any file":    {env: both, context: "west", host: "https://west.test"},
		"the path comes first":     {env: east, path: west, host: "https://west.test"},
		"an unknown context":       {env: east, context: "north", err: "north"},
		"a missing file":           {env: east, path: west + ".gone", err: west + ".gone"},
		"no cluster":               {env: empty, err: "no cluster is configured in [\"" + empty},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KUBECONFIG", test.env)
			t.Setenv("KUBERNETES_SERVICE_HOST", "")
			config, err := kubeconfig.Load(test.path, test.context)
			if test.err != "" {
				assert.ErrorContains(t, err, test.err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, test.host, config.Host)
		})
	}
}
