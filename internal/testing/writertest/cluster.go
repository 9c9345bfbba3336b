package writertest

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

var installs sync.Map // of func() error, by path

// WithCRDs returns the package's server, once it serves the CRDs in a file or folder.
func WithCRDs(t *testing.T, path string) *testcluster.Cluster {
	t.Helper()
	cluster := testcluster.Shared(t)
	install, _ := installs.LoadOrStore(path, sync.OnceValue(func() error { return cluster.InstallFiles(path) }))
	require.NoError(t, install.(func() error)())
	return cluster
}

// Edit applies a merge patch that is written in YAML.
func Edit(t *testing.T, cluster *testcluster.Cluster, obj source.Object, patch string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	require.NoError(t, cluster.Client.Patch(t.Context(), obj, string(body)))
}

// File returns the text of a file.
func File(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
