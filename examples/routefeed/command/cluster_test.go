package command_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestAClusterGivesTheRoutesOfItsFiles(t *testing.T) {
	cluster := testcluster.Shared(t)
	shop, infra := cluster.Namespace(t), cluster.Namespace(t)
	// Cluster-wide objects get names that no other test uses.
	own := strings.NewReplacer(": shop\n", ": "+shop+"\n", ": infra\n", ": "+infra+"\n", ": edge\n", ": "+infra+"\n", ": nginx\n", ": "+shop+"\n")
	var text string
	for _, name := range []string{"gateway", "httproutes", "ingresses", "services"} {
		data, err := os.ReadFile(shopManifests + "/" + name + ".yaml")
		require.NoError(t, err)
		text += "---\n" + own.Replace(string(data))
	}
	cluster.Apply(t, text)

	fromFiles := invokeWith(t, text, "routes", "--strict", "-f", "-")
	require.Equal(t, 8, strings.Count(fromFiles.stdout, "\n"))
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.Config()))
	assert.Equal(t, fromFiles.stdout, invoke(t, "routes", "-n", shop).stdout)

	got := invoke(t, "match", "--context", "test", "-n", shop, "shop.example.com/cart")
	assert.Zero(t, got.code, got.stderr)
	assert.Contains(t, got.stdout, "90%   192.0.2.20:8080, 192.0.2.21:8080")
	assert.Contains(t, invoke(t, "routes", "--context", "other").stderr, "context: other")

	assert.Equal(t, "Both route alike.\n", invokeWith(t, text, "diff", "-n", shop, "context:test", "-").stdout)
	changed := strings.Replace(text, "weight: 90", "weight: 80", 1)
	assert.Contains(t, invokeWith(t, changed, "diff", "-n", shop, "context:", "-").stdout, "weight: GET http://shop.example.com/cart\n")
	assert.Contains(t, invoke(t, "check", "-n", shop).stdout, "Checked 7 routes: no errors or warnings")
}

func TestWatchFollowsACluster(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	cluster.ApplyIn(t, ns, hostIngress("a", "one.test")+hostIngress("b", "unselected.test"))
	watch := invokeInBackground(t, "routes", "--watch", "--kubeconfig", testcluster.Kubeconfig(t, cluster.Config()), "-n", ns, "-l", "app=a")
	watch.stdout.await(t, `ADDED +one.test +/ +a:80 \[missing-backend\]`)
	cluster.ApplyIn(t, ns, "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}")
	watch.stdout.await(t, `MODIFIED +one.test +/ +a:80  `)
	cluster.DeleteIn(t, ns, hostIngress("a", "one.test"))
	watch.stdout.await(t, `DELETED +one.test`)
	assert.NotContains(t, watch.stdout.String(), "unselected")
}

func TestIngressOnlyTakesOneRole(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	cluster.ApplyIn(t, ns, hostIngress("a", "a.test"))
	user := cluster.User(t, source.Permission{Group: kinds.Ingress.Kind.Group, Resource: "ingresses", Namespace: ns, Verbs: []string{"list", "watch"}})
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, user.Config))

	refused := invoke(t, "routes", "-n", ns)
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "list, watch services")
	assert.Contains(t, refused.stderr, "pass -n "+ns+" --ingress-only")
	assert.Contains(t, invoke(t, "routes", "-n", ns, "--ingress-only").stdout, "a.test")

	config, err := os.ReadFile("../../configs/ingress-only.yaml")
	require.NoError(t, err)
	run := invokeInBackground(t, "run", "--config", tempFile(t, "c.yaml", strings.Replace(string(config), "shop", ns, 1)))
	run.stdout.await(t, `"ADDED".*"host":"a.test".*\n.*SYNCED`)
}

func TestAServerOutOfReachIsNamed(t *testing.T) {
	relay := testcluster.NewRelay(t, testcluster.Shared(t).Config())
	relay.Cut()
	got := invoke(t, "match", "--kubeconfig", testcluster.Kubeconfig(t, relay.Config), "a.test")
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, strings.TrimSuffix(relay.Config.Host, "/"))
}
