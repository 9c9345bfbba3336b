package kube_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestLifeOfARoute(t *testing.T) {
	for kind, route := range map[string]func(name, host, service string) string{
		"Ingress":   func(name, host, service string) string { return ingressYAML(name, host, service) },
		"HTTPRoute": httpRouteYAML,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := testcluster.Shared(t)
			ns := c.Namespace(t)
			labelled := func(host, service string) string {
				text := strings.Replace(route("web", host, service), ", labels: {}", "", 1)
				return strings.Replace(text, "{name: web", "{name: web, labels: {team: shop}", 1)
			}
			c.ApplyIn(t, ns, gatewayYAML) // what routes refer to needs no label
			f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(ns), kube.WithSelector("team=shop")))

			c.ApplyIn(t, ns, labelled("a.test", "one"))
			f.await("a.test", "one")
			c.ApplyIn(t, ns, labelled("a.test", "two"))
			f.await("a.test", "two")
			c.ApplyIn(t, ns, labelled("b.test", "two"))
			f.await("b.test", "two")
			assert.Empty(t, f.target("a.test"), "the old name")

			c.ApplyIn(t, ns, route("web", "b.test", "two"))
			f.await("b.test", "")
			c.ApplyIn(t, ns, labelled("b.test", "two"))
			f.await("b.test", "two")

			c.DeleteIn(t, ns, labelled("b.test", "two"))
			c.ApplyIn(t, ns, labelled("c.test", "three"))
			f.await("c.test", "three")
			assert.Empty(t, f.target("b.test"), "the deleted object's host")
			f.requireRecovered()

			c.DeleteIn(t, ns, labelled("c.test", "three"))
			f.await("c.test", "")
			assert.Empty(t, f.routes(nil))
		})
	}
}

func TestTwoOwnersOfOnePath(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	// Ages count in seconds, and within one the name decides.
	owner := func(name string) string { return ingressYAML(name, "shared.test", name) }
	c.ApplyIn(t, ns, owner("a")+owner("b")+owner("c"))
	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(ns)))
	assert.Equal(t, "a", f.target("shared.test"))
	f.keepReading("shared.test", "a", "c")

	c.DeleteIn(t, ns, owner("b"))
	c.ApplyIn(t, ns, ingressYAML("marker", "marker.test", "marker"))
	f.await("marker.test", "marker")
	assert.Equal(t, "a", f.target("shared.test"), "after a loser's deletion")

	c.DeleteIn(t, ns, owner("a"))
	f.await("shared.test", "c")
}

func TestNamespacesNarrowOnlyRoutes(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	first, second, infra := c.Namespace(t), c.Namespace(t), c.Namespace(t)
	c.ApplyIn(t, infra, strings.Replace(gatewayYAML, "protocol: HTTP", "protocol: HTTP, allowedRoutes: {namespaces: {from: All}}", 1))
	c.ApplyIn(t, infra, ingressYAML("web", "infra.test", "infra"))
	c.ApplyIn(t, first, ingressYAML("web", "first.test", "first"))
	c.ApplyIn(t, second, strings.Replace(httpRouteYAML("web", "second.test", "second"), "{name: edge}", "{name: edge, namespace: "+infra+"}", 1))

	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(first, second, first)))
	assert.Equal(t, "first", f.target("first.test"))
	assert.Equal(t, "second", f.target("second.test"))
	assert.Empty(t, f.target("infra.test"))

	confined := kube.New(c.Config(), kube.WithNamespaces(first, second), kube.WithReferenceNamespaces(first, second))
	user := c.User(t, confined.Permissions(f.Watches())...)
	f = startFeed(t, kube.New(user.Config, kube.WithNamespaces(first, second), kube.WithReferenceNamespaces(first, second)))
	assert.Equal(t, "first", f.target("first.test"))
	assert.Empty(t, f.target("second.test"), "its Gateway is out of sight")
}

func TestIngressOnlyUnderOneRole(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	manual, err := os.ReadFile("../../docs/plugins/kube.md")
	require.NoError(t, err)
	_, role, _ := strings.Cut(string(manual), "this Role is enough:\n")
	_, role, _ = strings.Cut(role, "```yaml")
	role, _, _ = strings.Cut(role, "```")
	c.Apply(t, strings.ReplaceAll(role, "shop", ns))
	config := c.ConfigFor(t, "system:serviceaccount:"+ns+":routefeed")
	user, err := testcluster.NewClient(config)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return user.List(t.Context(), ns, &networkingv1.IngressList{}) == nil }, patience, tick)
	require.ErrorContains(t, failedStart(t, kube.New(config, kube.WithNamespaces(ns))), "list, watch services", "with the standard plugins")

	writes := testcluster.CountWrites(config)
	f := startFeed(t, kube.New(writes.Config, kube.WithNamespaces(ns)), routefeed.Bare(), routefeed.Adapt(ingress.New()))
	c.ApplyIn(t, ns, ingressYAML("web", "a.test", "web"))
	f.await("a.test", "web")
	assert.Empty(t, writes.Requests())
}

func TestUnreadChangesDoNoWork(t *testing.T) {
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	web := ingressYAML("web", "a.test", "web")
	const service = "\n---\n{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}"
	c.ApplyIn(t, ns, web+service)
	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(ns), kube.WithReferenceNamespaces(ns)))
	before := f.Status().Resolved

	c.ApplyIn(t, ns, strings.Replace(service, "{name: web}", "{name: web, finalizers: [example.com/hold]}", 1))
	c.ApplyIn(t, ns, strings.Replace(web, "name: web,", "name: web, finalizers: [example.com/hold],", 1))
	c.ApplyIn(t, ns, web+"status: {loadBalancer: {}}")
	c.ApplyIn(t, ns, ingressYAML("marker", "marker.test", "marker"))
	f.await("marker.test", "marker")
	assert.Equal(t, before+1, f.Status().Resolved, "only the marker is resolved")
}

func TestTerminatingCountsAsDeleted(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	web := strings.Replace(ingressYAML("web", "a.test", "web"), "name: web,", "name: web, finalizers: [example.com/hold],", 1)
	c.ApplyIn(t, ns, web)
	f := startFeed(t, kube.New(c.Config(), kube.WithNamespaces(ns)))
	assert.Equal(t, "web", f.target("a.test"))
	c.DeleteIn(t, ns, web)
	f.await("a.test", "")
}

func TestFilesGiveTheSameRoutes(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	text, err := os.ReadFile("testdata/complete.yaml")
	require.NoError(t, err)
	// The objects are in order of age, and each would lose to the last by name.
	for _, part := range strings.Split(string(text), "# A second passes.") {
		c.Apply(t, part)
		time.Sleep(time.Second)
	}
	fromServer := startFeed(t, kube.New(c.Config(), kube.WithNamespaces("shop")))
	fromFiles := startFeed(t, manifest.New(manifest.WithPaths("testdata/complete.yaml")))

	withoutProvenance := func(route *source.IngressValues) {
		origin := *route.Origin
		origin.Source, origin.UID, origin.Generation, origin.Created, origin.File, origin.Line = "", "", 0, time.Time{}, "", 0
		route.Origin, route.Line = &origin, 0
		if route.Entry != nil && route.Entry.Listener != nil {
			entry, listener := *route.Entry, *route.Entry.Listener
			listener.Gateway.Source, listener.Parent.Source = "", ""
			entry.Listener = &listener
			route.Entry = &entry
		}
	}
	assert.Equal(t, fromFiles.routes(withoutProvenance), fromServer.routes(withoutProvenance))
	assert.Equal(t, "cart", fromServer.target("contested.example.com"))
	assert.Greater(t, len(fromServer.routes(nil)), 8)
}

func TestInactiveWatchMarksUnselected(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, ingressYAML("in", "a.test", "a", "team: shop")+ingressYAML("out", "b.test", "b"))
	r := record(t, kube.New(c.Config(), kube.WithNamespaces(ns), kube.WithSelector("team=shop")),
		source.Watch{Resource: kinds.Inactive(kinds.Ingress), Routes: true})
	listed := r.expect("put in", "put out")
	assert.False(t, listed[0].Unselected)
	assert.True(t, listed[1].Unselected)
	r.expect("complete")
	c.ApplyIn(t, ns, ingressYAML("in", "a.test", "a"))
	assert.True(t, r.expect("put in")[0].Unselected)
}

func TestFieldsAndResync(t *testing.T) {
	t.Parallel()
	c := testcluster.Shared(t)
	ns := c.Namespace(t)
	c.ApplyIn(t, ns, ingressYAML("wanted", "a.test", "a")+ingressYAML("other", "b.test", "b"))
	resource := kinds.Ingress
	resource.Fields = "metadata.name=wanted"
	r := record(t, kube.New(c.Config(), kube.WithNamespaces(ns), kube.WithResync(200*time.Millisecond)), source.Watch{Resource: resource, Routes: true})
	r.expect("put wanted")
	r.expect("complete")
	r.expect("put wanted")
	r.expect("put wanted")
}

func TestStoppingLeaksNothing(t *testing.T) {
	c := testcluster.Shared(t)
	relay := testcluster.NewRelay(t, c.Config())
	before := goleak.IgnoreCurrent()

	startFeed(t, kube.New(c.Config(), kube.WithResync(time.Hour))).stop()
	goleak.VerifyNone(t, before)

	f := startFeed(t, kube.New(relay.Config))
	relay.Cut()
	f.awaitTrouble(relay.Config.Host)
	f.stop()
	goleak.VerifyNone(t, before)
}
