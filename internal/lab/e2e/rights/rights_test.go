package rights_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source"
)

const examples = "../../../../examples/"

func TestListedNamespacesLeaveOnlyClusterScopedKindsToAClusterRole(t *testing.T) {
	var wide []string
	for _, right := range rightsIn(t, rbac(t, "testdata/narrow.yaml")) {
		if right.Namespace == "" && right.Verb != "watch" {
			wide = append(wide, strings.TrimSpace(right.Verb+" "+right.Resource+" "+right.Name))
		}
		if right.Resource == "leases" && right.Verb != "create" {
			assert.Equal(t, "writer", right.Name)
		}
	}
	assert.ElementsMatch(t, []string{
		"list namespaces", "patch namespaces shop", "list ingressclasses", "list gatewayclasses", "get remoteenvironments", "list remoteenvironments",
	}, wide)
}

// Each config runs with the printed roles alone. They are enough, since the
// server forbids no request, and the least, since each right gets used.
func TestEachConfigUsesExactlyItsRights(t *testing.T) {
	cluster := writertest.WithCRDs(t, examples+"crds")
	for _, name := range []string{"shop", "edge"} {
		cluster.Apply(t, namespace(name))
	}
	configs, err := filepath.Glob(examples + "configs/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	// One after the other, since writers of one kind would undo each other's work.
	for i, file := range append(configs, examples+"deploy/routefeed.yaml", "testdata/narrow.yaml") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			c := readConfig(t, file)
			if len(c.Sources) == 0 {
				assert.Empty(t, rbac(t, file))
				return
			}
			r := &run{T: t, cluster: cluster, rights: map[string][]access{}}
			for j, src := range c.Sources {
				r.grant(file, src, fmt.Sprintf("feed-%d-%d", i, j))
			}
			t.Cleanup(r.tidy)
			r.start(c.write(t))
			for _, p := range c.Sinks {
				if give := work[p.Type]; give != nil {
					give(r, p)
				}
			}
			r.usedAllRights()
		})
	}
}

func namespace(name string) string {
	return "{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}"
}

// A run is the command on one config. Each of its clusters is the test's server,
// under an account of its own.
type run struct {
	*testing.T
	cluster *testcluster.Cluster
	rights  map[string][]access // by user
	applied []string
}

// grant applies the roles for one source, and has the source use them.
func (r *run) grant(file string, src *plugin, account string) {
	roles := rbac(r.T, file, "--cluster", cmp.Or(src.Name, src.Type), "--service-account", "routefeed/"+account)
	user := "system:serviceaccount:routefeed:" + account
	r.rights[user] = rightsIn(r.T, roles)
	last := map[string]source.Permission{} // of each role
	for _, a := range r.rights[user] {
		last[a.Namespace] = source.Permission{Verbs: []string{a.Verb}, Group: a.Group, Resource: a.Resource, Namespace: a.Namespace, Name: a.Name}
	}
	for name := range last {
		r.cluster.Apply(r, namespace(cmp.Or(name, "default")))
	}
	r.cluster.Apply(r, roles)
	r.cluster.AwaitRights(r, user, slices.Collect(maps.Values(last))...)
	src.set("kubeconfig", testcluster.Kubeconfig(r, r.cluster.ConfigFor(r, user)))
	src.set("context", "test")
}

func (r *run) start(file string) {
	log, err := os.Create(tempFile(r.T, nil))
	require.NoError(r, err)
	ctx, stop := context.WithCancel(context.Background())
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		assert.Zero(r, command.Run(ctx, plugins.Registry(), []string{"run", "--config", file}, command.Streams{Out: io.Discard, Err: log}))
	}()
	r.Cleanup(func() {
		stop()
		<-exited
		assert.NoError(r, log.Close())
		r.Log(writertest.File(r.T, log.Name()))
		for user := range r.rights {
			_, forbidden := requestsOf(r, user)
			assert.Empty(r, forbidden, "forbidden requests")
		}
	})
}

func (r *run) usedAllRights() {
	writertest.Eventually(r.T, func(c *assert.CollectT) {
		for user, rights := range r.rights {
			done, _ := requestsOf(c, user)
			used := func(right access) bool { return slices.ContainsFunc(done, right.allows) }
			assert.Empty(c, slices.DeleteFunc(slices.Clone(rights), used), "unused rights")
		}
	})
}

// wrote waits until the server has taken a write to an object whose name starts so.
func (r *run) wrote(verb, resource, name string) {
	r.Helper()
	writertest.Eventually(r.T, func(c *assert.CollectT) {
		var all []access
		for user := range r.rights {
			done, _ := requestsOf(c, user)
			all = append(all, done...)
		}
		assert.True(c, slices.ContainsFunc(all, func(a access) bool {
			return a.Verb == verb && a.Resource == resource && strings.HasPrefix(a.Name, name)
		}), "%s %s %s", verb, resource, name)
	})
}
