package writertest

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

var installs sync.Map // of func() error, by path

// WithCRDs returns the package's server, once it serves the CRDs in a file or folder.
func WithCRDs(t *testing.T, path string) *testcluster.Cluster {
	t.Helper()
	cluster := testcluster.Shared(t)
	install, _ := installs.LoadOrStore(path, sync.OnceValue(func() error {
		_, err := envtest.InstallCRDs(cluster.Config(), envtest.CRDInstallOptions{Paths: []string{path}, ErrorIfPathMissing: true, MaxTime: feedtest.Patience})
		return err
	}))
	require.NoError(t, install.(func() error)())
	return cluster
}

// Edit applies a merge patch that is written in YAML.
func Edit(t *testing.T, cluster *testcluster.Cluster, obj client.Object, patch string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(t, err)
	require.NoError(t, cluster.Client.Patch(t.Context(), obj, client.RawPatch(types.MergePatchType, body)))
}

// File returns the text of a file.
func File(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}
