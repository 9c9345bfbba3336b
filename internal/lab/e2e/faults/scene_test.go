// Package faults tests a whole feed against real servers that fail.
//
// Each test plays one fault in a scene: a namespace and a folder of manifests,
// followed into a table, a remote copy and a stand-in for APISIX. Throughout,
// the untouched routes must answer and must not be pruned. At the end, every
// sink must equal that of a feed built from scratch.
package faults

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/apisixtest"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestMain(m *testing.M) {
	// Watches of Ingresses go to etcd itself, so that a compaction expires them.
	testcluster.Main(m, testcluster.WithFlag("watch-cache-sizes", "ingresses.networking.k8s.io#0"))
}

// resync is short, so that complete batches, which prune, fall into every fault.
const resync = 200 * time.Millisecond

// steadyHosts are those that no test touches. Each leads to the Service "steady".
var steadyHosts = []string{"steady-ingress.test", "steady-route.test", "steady-file.test"}

var (
	doomedObjects = ingress("doomed", "doomed") + httpRoute("doomed-route", "doomed") + service("doomed", 2)
	steadyFile    = ingress("steady-file", "steady") + service("steady", 1)
)

// A scene is what a feed reads and writes.
type scene struct {
	*testing.T
	cluster    *testcluster.Cluster
	ns, folder string
	remote     *remote
	apisix     *apisixtest.Server
}

func newScene(t *testing.T) *scene {
	s := &scene{T: t, cluster: testcluster.Shared(t), folder: t.TempDir(), remote: newRemote(t), apisix: apisixtest.Start(t)}
	s.ns = s.cluster.Namespace(t)
	s.apply(gateway(s.ns) + service("steady", 1) + ingress("steady-ingress", "steady") + httpRoute("steady-route", "steady") +
		doomedObjects + service("edited", 3) + ingress("edited", "steady"))
	s.write("steady.yaml", steadyFile)
	t.Cleanup(func() {
		for _, id := range []string{s.upstream("steady"), "routefeed_files_default_steady_80"} {
			assert.NotContains(t, s.apisix.Writes(), "DELETE "+id)
		}
	})
	return s
}

func (s *scene) apply(manifests string)  { s.cluster.ApplyIn(s, s.ns, manifests) }
func (s *scene) delete(manifests string) { s.cluster.DeleteIn(s, s.ns, manifests) }

func (s *scene) write(name, text string) {
	path := filepath.Join(s.folder, name)
	require.NoError(s, os.MkdirAll(filepath.Dir(path), 0o750))
	require.NoError(s, os.WriteFile(path, []byte(text), 0o600))
}

// upstream returns the id in APISIX of a Service of the cluster.
func (s *scene) upstream(service string) string {
	return "routefeed_cluster_" + s.ns + "_" + service + "_80"
}

// change adds, edits and deletes objects in the cluster.
func (s *scene) change() {
	s.apply(service("added", 4) + httpRoute("added", "added") + service("edited", 5) + ingress("edited", "edited"))
	s.delete(doomedObjects)
}

func (s *scene) await(check func(*assert.CollectT)) {
	s.Helper()
	require.EventuallyWithT(s, check, feedtest.Patience, 20*time.Millisecond)
}

// A run is one feed in a scene.
type run struct {
	*scene
	feed  *routefeed.Feed
	table *memory.Table
}

// start runs a feed until the test ends, and keeps looking up the steady hosts.
func (s *scene) start(config *rest.Config, opts ...routefeed.Option) *run {
	r := s.follow(routefeed.From(s.clusterSource(config), routefeed.Named("cluster")), opts...)
	var reader sync.WaitGroup
	s.Cleanup(reader.Wait)
	reader.Go(func() { r.keepLookingUp(s.Context(), "steady@1", steadyHosts...) })
	r.awaitRest()
	return r
}

func (s *scene) clusterSource(config *rest.Config) source.Source {
	return kube.New(config, kube.WithNamespaces(s.ns), kube.WithReferenceNamespaces(s.ns))
}

func (s *scene) follow(cluster routefeed.Option, opts ...routefeed.Option) *run {
	upstreams, err := apisix.New(s.apisix.URL, func() (string, error) { return apisixtest.Key, nil }, apisix.WithResync(resync))
	require.NoError(s, err)
	r := &run{scene: s, table: memory.New()}
	r.feed = feedtest.Run(s, append(opts, cluster,
		routefeed.From(manifest.New(manifest.WithPaths(s.folder), manifest.WithWatch()), routefeed.Named("files")),
		routefeed.To(r.table), routefeed.To(s.remote, routefeed.Named("remote")), routefeed.To(upstreams))...)
	return r
}

// lookUp says where a host leads: "SERVICE@POD", a problem's code, or "" for nowhere.
func (r *run) lookUp(host string) string {
	req, _ := http.NewRequest(http.MethodGet, "http://"+host+"/", nil)
	match, ok := r.table.Lookup(req)
	if !ok {
		return ""
	}
	target := match.Route.Targets[0]
	if target.Invalid != nil {
		return string(target.Invalid.Code)
	}
	backend, ok := r.table.Backend(match.Route.Backend(&target))
	if !ok || len(backend.Endpoints) == 0 {
		return target.Name + " without endpoints"
	}
	return fmt.Sprintf("%s@%d", target.Name, backend.Endpoints[0].Address.Addr().As4()[3])
}

func (r *run) keepLookingUp(ctx context.Context, want string, hosts ...string) {
	for ctx.Err() == nil {
		changed := r.table.Changed()
		for _, host := range hosts {
			if !assert.Equal(r, want, r.lookUp(host), "the untouched route of %s", host) {
				return
			}
		}
		select {
		case <-changed:
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (r *run) awaitRoute(host, want string) {
	r.Helper()
	r.await(func(c *assert.CollectT) { assert.Equal(c, want, r.lookUp(host), host) })
}

// awaitChange waits for the outcome of [scene.change].
func (r *run) awaitChange() {
	r.Helper()
	r.awaitRoute("added.test", "added@4")
	r.awaitRoute("edited.test", "edited@5")
	r.awaitRoute("doomed.test", "")
	r.awaitRoute("doomed-route.test", "")
}

// awaitTrouble waits until the cluster source reports an error with this text,
// and the remote sinks have had complete batches since.
func (r *run) awaitTrouble(text string) {
	r.Helper()
	r.await(func(c *assert.CollectT) { assert.Contains(c, r.feed.Status().Sources[0].Error, text) })
	r.awaitResyncs()
}

func (s *scene) awaitResyncs() {
	s.Helper()
	batches, lists := s.remote.complete.Load(), s.apisix.Lists()
	s.await(func(c *assert.CollectT) {
		assert.Greater(c, s.remote.complete.Load(), batches+1)
		assert.Greater(c, s.apisix.Lists(), lists+1)
	})
}

// awaitRest waits until no source is down and no sink is behind.
func (r *run) awaitRest() {
	r.Helper()
	r.await(func(c *assert.CollectT) {
		status := r.feed.Status()
		for _, s := range status.Sources {
			assert.True(c, s.Synced && s.Error == "", "%+v", s)
		}
		for _, s := range status.Sinks {
			assert.True(c, s.Synced && s.Backlog == 0 && s.Refused == 0 && s.Error == "", "%+v", s)
		}
	})
}

func (r *run) sinkStatus(name string) sink.SinkStatus {
	sinks := r.feed.Status().Sinks
	return sinks[slices.IndexFunc(sinks, func(s sink.SinkStatus) bool { return s.Name == name })]
}

// findings leaves out the codes whose count has gone back to zero.
func (r *run) findings() []sink.FindingCount {
	return slices.DeleteFunc(r.feed.Status().Findings, func(f sink.FindingCount) bool { return f.Count == 0 })
}

// rebuild starts a feed on the same input, with empty sinks of its own.
func (s *scene) rebuild() *run {
	fresh := *s
	fresh.remote, fresh.apisix = newRemote(s.T), apisixtest.Start(s)
	return fresh.start(s.cluster.Config())
}

func (r *run) requireEqualsRebuild() {
	r.Helper()
	r.awaitRest()
	fresh := r.rebuild()
	r.await(func(c *assert.CollectT) {
		assert.Equal(c, feedtest.Dump(fresh.table), feedtest.Dump(r.table), "the table")
		assert.Equal(c, fresh.remote.contents(), r.remote.contents(), "the remote copy")
		assert.Equal(c, upstreamsOf(fresh.apisix), upstreamsOf(r.apisix), "APISIX")
		assert.ElementsMatch(c, fresh.findings(), r.findings())
	})
}

// inputLabel differs with the relay that a feed reads its cluster through.
var inputLabel = regexp.MustCompile(`"routefeed/input":"\w+",`)

func upstreamsOf(server *apisixtest.Server) map[string]string {
	upstreams := map[string]string{}
	for _, id := range server.IDs() {
		upstreams[id] = inputLabel.ReplaceAllString(server.Get(id), "")
	}
	return upstreams
}
