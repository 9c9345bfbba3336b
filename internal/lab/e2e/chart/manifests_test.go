package chart

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

func TestTheWrittenManifestsAreCurrent(t *testing.T) {
	examples := t.TempDir()
	for _, folder := range []string{"chart", "crds", "deploy"} {
		require.NoError(t, os.CopyFS(filepath.Join(examples, folder), os.DirFS(root+"/examples/"+folder)))
	}
	program := filepath.Join(t.TempDir(), "routefeed")
	run(t, "go", "build", "-C", root, "-o", program, "./examples/routefeed")
	run(t, "sh", root+"/internal/scripts/write-manifests", program, examples)
	require.NoError(t, fs.WalkDir(os.DirFS(examples), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assert.Equal(t, writertest.File(t, filepath.Join(examples, path)), writertest.File(t, root+"/examples/"+path), "run make manifests for %s", path)
		}
		return err
	}))
	assert.Contains(t, run(t, "kustomize", "build", root+"/examples/deploy/gateway"), "image: routefeed:dev")
}

func TestTheRolesAreJustWhatTheArgumentsTake(t *testing.T) {
	for _, values := range []string{"replicas=2", "ingressNginx=true,nginxSettings.hsts=on", "extraKinds={route}", "extraKinds={route,ingressroute}"} {
		t.Run(values, func(t *testing.T) {
			manifests := run(t, "helm", "template", "routefeed", chart, "--namespace", "edge", "--set", values)
			var deployment appsv1.Deployment
			for document := range strings.SplitSeq(manifests, "---\n") {
				if strings.Contains(document, "\nkind: Deployment\n") {
					require.NoError(t, yaml.UnmarshalStrict([]byte(document), &deployment))
				}
			}
			var needed strings.Builder
			args := append(deployment.Spec.Template.Spec.Containers[0].Args, "--print-rbac=edge/routefeed") //nolint:gocritic // nothing else has them
			require.Zero(t, command.Run(t.Context(), plugins.Registry(), args, command.Streams{In: io.MultiReader(), Out: &needed, Err: t.Output()}))
			assert.Equal(t, rightsIn(t, needed.String()), rightsIn(t, manifests))
		})
	}
}

func rightsIn(t *testing.T, manifests string) (rights []string) {
	for document := range strings.SplitSeq(manifests, "---\n") {
		var role rbacv1.Role
		require.NoError(t, yaml.Unmarshal([]byte(document), &role))
		for _, rule := range role.Rules {
			for _, resource := range rule.Resources {
				for _, verb := range rule.Verbs {
					rights = append(rights, strings.Join(slices.Concat([]string{role.Namespace, verb, resource}, rule.APIGroups, rule.ResourceNames), " "))
				}
			}
		}
	}
	require.NotEmpty(t, rights)
	return slices.Sorted(slices.Values(rights))
}
