package command_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRBACForOneNamespaceIsOneRole(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	got := invoke(t, "rbac", "--config", "../../configs/ingress-only.yaml", "--service-account", "no/1")
	require.Zero(t, got.code, got.stderr)
	assert.Equal(t, `---
kind: Role
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "no:1"
  namespace: shop
rules:
  - verbs:
      - list
      - watch
    apiGroups:
      - networking.k8s.io
    resources:
      - ingresses
---
kind: RoleBinding
apiVersion: rbac.authorization.k8s.io/v1
metadata:
  name: "no:1"
  namespace: shop
subjects:
  - kind: ServiceAccount
    name: "1"
    namespace: "no"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: "no:1"
`, got.stdout)
}

func TestEachClusterGetsOnlyItsOwnRights(t *testing.T) {
	file := tempFile(t, "c.yaml", `version: 1
sources:
  - {type: kube, name: east, config: {context: east, namespaces: [shop]}}
  - {type: kube, name: west, config: {context: west}}
  - {type: manifest, config: {paths: [absent]}}
adapters: [{type: milvus}]
resolvers: [{type: upstream-policy}]
sinks:
  - {type: status, config: {cluster: east, controller: example.com/edge}}
  - {type: labeler, config: {cluster: west, preset: kyma}}
  - {type: render, name: render-east, config: {cluster: east, preset: milvus}}
  - {type: render, name: render-west, config: {cluster: west, preset: milvus}}
  - {type: policy-status, name: policies-east, config: {cluster: east}}
  - {type: policy-status, name: policies-west, config: {cluster: west}}
leaderElection: {type: lease, config: {cluster: east, namespace: edge}}
`)
	east, west := invoke(t, "rbac", "--config", file, "--cluster", "east"), invoke(t, "rbac", "--config", file, "--cluster", "west")
	require.Zero(t, east.code, east.stderr)
	for _, own := range []string{"leases", "httproutes/status", "kind: Role\n"} {
		assert.Contains(t, east.stdout, own)
		assert.NotContains(t, west.stdout, own)
	}
	const patchNamespaces = `- patch\s+- watch\s+apiGroups:\s+- ""\s+resources:\s+- namespaces`
	assert.Regexp(t, patchNamespaces, west.stdout)
	assert.NotRegexp(t, patchNamespaces, east.stdout)

	for want, args := range map[string][]string{
		"pass --cluster with one of: east, west": {"--config", file},
		`no cluster named "manifest"`:            {"--config", file, "--cluster", "manifest"},
		"write NAMESPACE/NAME":                   {"--config", file, "--service-account", "feed"},
		`--service-account: "Edge"`:              {"--config", file, "--service-account", "Edge/feed"},
		"--config is missing":                    nil,
	} {
		got := invoke(t, append([]string{"rbac"}, args...)...)
		assert.Equal(t, 2, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.Empty(t, got.stdout)
	}
}

func TestFilesNeedNoRights(t *testing.T) {
	got := invoke(t, "rbac", "--config", "../../configs/basic.yaml")
	assert.Equal(t, outcome{stderr: "the config reads no cluster, and so needs no rights\n"}, got)
}

func TestTheExampleDeploymentHasTheRightsOfItsConfig(t *testing.T) {
	want, err := os.ReadFile("../../deploy/rbac.yaml")
	require.NoError(t, err)
	assert.Equal(t, outcome{stdout: string(want)}, invoke(t, "rbac", "--config", "../../deploy/routefeed.yaml"),
		"kustomization.yaml says how to write rbac.yaml anew")
}
