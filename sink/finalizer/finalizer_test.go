package finalizer_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
)

func TestLife(t *testing.T) {
	r := newRig(t)
	r.start()

	t.Log("create")
	r.apply(ingress("a", "") + ingress("shared", "finalizers: [example.com/other]") + ingress("foreign", "labels: {skip: x}"))
	r.stores("a", "shared")
	r.has("a", ours)
	r.has("shared", "example.com/other", ours)
	r.has("foreign")
	r.Wrote("PATCH", "PATCH")

	t.Log("change and restart, with no writes")
	r.apply(ingress("a", "annotations: {alb.ingress.kubernetes.io/group.name: g}"))
	writertest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "g", feedtest.Items[*source.IngressValues](r.store.Recorder)[0].Entry.Group)
	})
	r.Idle("store", "finalizer")
	r.Stop()
	r.start()
	r.Wrote()

	t.Log("break and mend")
	r.apply(ingress("a", "annotations: {alb.ingress.kubernetes.io/group.name: BAD}"))
	r.has("a")
	assert.Equal(t, []string{"shared"}, r.stored())
	r.apply(ingress("a", ""))
	r.stores("a", "shared")
	r.has("a", ours)

	t.Log("delete")
	r.delete("a")
	r.delete("shared")
	r.has("a", gone)
	r.has("shared", "example.com/other")
	assert.Empty(t, r.stored())
}

func TestNoRouteLeavesBeforeTheFinalizerIsOn(t *testing.T) {
	r := newRig(t)
	grant := r.Withhold("patch")
	r.apply(ingress("a", ""))
	r.start()
	writertest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, r.Status("finalizer").Error, "forbidden") })
	writertest.Eventually(t, func(c *assert.CollectT) { assert.True(c, r.Status("store").Synced) })
	assert.Empty(t, r.stored())

	grant()
	r.stores("a")
	r.has("a", ours)
}

func TestReleaseWaitsForTheStore(t *testing.T) {
	ways := map[string]struct {
		leave func(*rig)
		left  []string
	}{
		"deleted":    {func(r *rig) { r.delete("a") }, []string{gone}},
		"unselected": {func(r *rig) { r.apply(ingress("a", "labels: {skip: x}")) }, nil},
	}
	for way, c := range ways {
		for _, when := range []string{"while running", "before a restart", "while stopped"} {
			t.Run(way+" "+when, func(t *testing.T) {
				r := newRig(t)
				r.apply(ingress("a", "") + ingress("b", ""))
				r.start()
				r.stores("a", "b")
				writertest.Eventually(t, func(c *assert.CollectT) { assert.Zero(c, r.Status("store").Backlog) })

				r.store.down.Store(true)
				if when == "while stopped" {
					r.Stop()
				}
				c.leave(r)
				if when == "before a restart" {
					r.stuck()
					r.Stop()
				}
				if when != "while running" {
					r.start()
				}
				r.stuck()
				r.has("a", ours)

				r.store.down.Store(false)
				r.has("a", c.left...)
				assert.Equal(t, []string{"b"}, r.stored())
				r.has("b", ours)
			})
		}
	}
}

func TestAHeldObjectKeepsItsFinalizerUntilItIsPruned(t *testing.T) {
	r := newRig(t)
	r.apply(ingress("a", ""))
	r.start()
	r.stores("a")
	r.Stop()

	r.apply(ingress("a", "annotations: {alb.ingress.kubernetes.io/group.order: bad}"))
	r.start()
	writertest.Eventually(t, func(c *assert.CollectT) { assert.True(c, r.Status("store").Synced) })
	r.Idle("finalizer")
	r.has("a", ours)
	assert.Equal(t, []string{"a"}, r.stored())

	r.delete("a")
	r.has("a", gone)
	assert.Empty(t, r.stored())
}

func TestAFinalizerThatIsTakenOffComesBack(t *testing.T) {
	r := newRig(t)
	r.apply(ingress("a", ""))
	r.start()
	r.has("a", ours)
	ing := testcluster.Get[networkingv1.Ingress](t, r.cluster, r.namespace, "a")
	ing.Finalizers = nil
	require.NoError(t, r.cluster.Client.Update(t.Context(), ing))
	r.has("a", ours)
}

func TestOwnersAndUninstall(t *testing.T) {
	r := newRig(t)
	owner := strings.Repeat("x", 40)
	r.apply(ingress("a", "finalizers: ["+ours+"]") + ingress("b", "labels: {skip: x}, finalizers: ["+ours+"]"))
	r.start(finalizer.WithOwner(owner))
	r.has("a", ours, "routefeed/routes-v1."+owner)
	r.Idle("finalizer")
	r.Stop()

	r.store.down.Store(true)
	r.start(finalizer.WithOwner(owner), finalizer.WithUninstall())
	r.has("a", ours)
	r.has("b", ours)

	for _, bad := range []string{owner + "x", "a/b", "A"} {
		_, err := finalizer.New(&rest.Config{}, finalizer.WithOwner(bad))
		assert.ErrorContains(t, err, "owner: ")
	}
}

func TestVersion1IsReleased(t *testing.T) {
	r := newRig(t)
	sample, err := os.ReadFile("testdata/v1.yaml")
	require.NoError(t, err)
	r.apply(string(sample))
	r.delete("frozen")
	r.has("frozen", ours)
	r.start()
	r.has("frozen", gone)
}

func TestOtherSourcesAreNotHeld(t *testing.T) {
	watches := []source.Watch{{Resource: kinds.Ingress}}
	for name, file := range map[string]string{"cluster": "a.yaml", "another-cluster": ""} {
		f, err := finalizer.New(&rest.Config{}, finalizer.WithSource("cluster"))
		require.NoError(t, err)
		event := feedtest.Events(t, watches, ingress("a", ""))[0]
		event.File = file
		remote := feedtest.NewRecorder(sink.Needs{Remote: true})
		// As a resolver alone it writes nothing, so a hold would last.
		feedtest.Run(t, routefeed.From(feedtest.NewSource(event), routefeed.Named(name)), routefeed.To(remote), routefeed.Resolve(f))
		require.Eventually(t, func() bool { return remote.Count() == 1 }, feedtest.Patience, time.Millisecond, name)
	}
}

func TestOtherKinds(t *testing.T) {
	const route = `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: a}, spec: {parentRefs: [{name: edge}]}}`
	r := newRig(t)
	r.cluster.InstallCRDs(t, testcluster.Standard, "httproutes")
	f, err := finalizer.New(r.cluster.Config(), finalizer.WithKinds(kinds.HTTPRoute))
	require.NoError(t, err)
	r.apply(route + ingress("b", ""))
	feedtest.Run(t, routefeed.From(kube.New(r.cluster.Config(), kube.WithNamespaces(r.namespace))),
		routefeed.Without("grpcroute", "attach", "grant", "endpoints"), routefeed.To(r.store), routefeed.To(f))
	r.stores("a", "b")
	r.has("b")
	assert.Equal(t, []string{f.Name()}, testcluster.Get[gatewayv1.HTTPRoute](t, r.cluster, r.namespace, "a").Finalizers)

	r.cluster.DeleteIn(t, r.namespace, route)
	writertest.Eventually(t, func(c *assert.CollectT) {
		var routes gatewayv1.HTTPRouteList
		require.NoError(c, r.cluster.Client.List(t.Context(), "", &routes))
		assert.Empty(c, routes.Items)
	})
	assert.Equal(t, []string{"b"}, r.stored())
}
