package convert_test

import (
	"os"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/convert"
)

var (
	installPolicy sync.Once
	// accepted has the shapes of the objects that have been tried.
	accepted = map[string]bool{}
	// Cases differ in these names, which the server checks alike.
	caseName = regexp.MustCompile(`(?m)^#.*|\b([hf]-[a-z0-9-]+|r[0-9]+)\b`)
)

// requireAccepted has a real API server check each object, and refuse unknown fields.
func requireAccepted(t *testing.T, result *convert.Result) {
	t.Helper()
	if testing.Short() {
		return
	}
	cluster := testcluster.Shared(t)
	create := func(text string) error {
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal([]byte(text), &object), text)
		object.SetNamespace("default")
		return cluster.Client.Create(t.Context(), &object, testcluster.DryRun, testcluster.Strict)
	}
	installPolicy.Do(func() {
		crd, err := os.ReadFile("../../examples/crds/routepolicy.yaml")
		require.NoError(t, err)
		cluster.Apply(t, string(crd))
		require.Eventually(t, func() bool {
			return create("{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: a}, spec: {addresses: {allow: [10.0.0.0/8]}}}") == nil
		}, feedtest.Patience, 50*time.Millisecond)
	})
	for _, o := range result.Objects {
		if shape := caseName.ReplaceAllString(o.YAML, ""); !accepted[shape] {
			accepted[shape] = true
			assert.NoError(t, create(o.YAML), o.YAML)
		}
	}
}
