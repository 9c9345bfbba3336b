package status_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestRouteFollowsItsDependencies(t *testing.T) {
	w := newWorld(t)
	w.apply(route("shop", "{name: edge}", "late"))
	r := w.start(setup{})
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	assert.Zero(t, r.writes.Count(), "a missing Gateway may be anybody's")

	w.apply(gateway("edge", "$NS"))
	const broken = "edge: Accepted=True ResolvedRefs=False/BackendNotFound"
	first := w.awaitParents("shop", broken).Status.Parents[0]
	assert.Regexp(t, `^spec.rules\[0\].backendRefs\[0\]: Service .*/late does not exist`, first.Conditions[1].Message)
	assert.Equal(t, gatewayv1.ParentReference{Group: new(gatewayv1.Group(gatewayv1.GroupName)), Kind: new(gatewayv1.Kind("Gateway")), Name: "edge"}, first.ParentRef)
	w.awaitEvents("shop", "Warning BackendNotFound x1")

	w.apply(service("late"))
	w.awaitParents("shop", "edge: "+fine)
	w.awaitEvents("shop", "Warning BackendNotFound x1", "Normal Resolved x1")
	w.delete(service("late"))
	w.awaitParents("shop", broken)
	w.awaitEvents("shop", "Warning BackendNotFound x2", "Normal Resolved x1")

	w.apply(route("shop", "{name: edge, sectionName: http}, {name: edge, sectionName: nope}", "cart"))
	w.awaitParents("shop", "edge/http: "+fine, "edge/nope: Accepted=False/NoMatchingParent ResolvedRefs=True")
	w.delete(gateway("edge", "$NS"))
	w.awaitParents("shop")
	assert.Zero(t, r.sink().Errors)
}

func TestRouteConditions(t *testing.T) {
	w := newWorld(t)
	const good, bad = "{backendRefs: [{name: cart, port: 80}]}", `{matches: [{path: {type: RegularExpression, value: "/("}}]}`
	cases := map[string]struct{ rules, want string }{
		"partly":     {good + "," + bad, fine + " PartiallyInvalid=True/UnsupportedValue"},
		"wholly":     {bad, "Accepted=False/UnsupportedValue ResolvedRefs=True"},
		"kind":       {"{backendRefs: [{group: example.com, kind: Bucket, name: b}]}", "Accepted=True ResolvedRefs=False/InvalidKind"},
		"grant":      {"{backendRefs: [{namespace: other, name: cart, port: 80}]}", "Accepted=True ResolvedRefs=False/RefNotPermitted"},
		"no-backend": {"{}", fine},
	}
	w.apply(gateway("edge", "$NS"), gatewayAPI("GRPCRoute", "rpc", "parentRefs: [{name: edge}], hostnames: [rpc.example.com], rules: ["+good+"]"))
	for name, c := range cases {
		w.apply(gatewayAPI("HTTPRoute", name, "parentRefs: [{name: edge}], hostnames: ["+name+".example.com], rules: ["+c.rules+"]"))
	}
	r := w.start(setup{})
	for name, c := range cases {
		if got := w.awaitParents(name, "edge: "+c.want); name == "partly" {
			assert.Regexp(t, `^Dropped Rule: spec.rules\[1\]`, got.Status.Parents[0].Conditions[2].Message)
		}
	}
	w.eventually(func(c *assert.CollectT) {
		rpc := testcluster.Get[gatewayv1.GRPCRoute](c, w.cluster, w.ns, "rpc")
		require.Len(c, rpc.Status.Parents, 1)
		assert.Equal(c, fine, brief(rpc, rpc.Status.Parents[0].Conditions))
	})
	w.apply(route("partly", "{name: edge}", "cart"))
	w.awaitParents("partly", "edge: "+fine)
	w.awaitEvents("no-backend")
	r.assertAtRest(setup{}, &gatewayv1.HTTPRoute{}, "partly")
}

func TestBesideAnotherController(t *testing.T) {
	w := newWorld(t)
	other := setup{controller: "example.org/" + w.ns}
	w.apply(class("$NS-other", other.controller), gateway("ours", "$NS"), gateway("theirs", "$NS-other"),
		route("shop", "{name: theirs, sectionName: nope}, {name: ours}", "cart"))
	a, b := w.start(setup{}), w.start(other)
	w.awaitParents("shop", "ours: "+fine, "example.org/$NS theirs/nope: Accepted=False/NoMatchingParent ResolvedRefs=True")
	w.awaitEvents("shop", "Warning NoMatchingParent x1") // from the controller of that parent alone

	a.settle(&gatewayv1.HTTPRoute{}, "shop")
	b.settle(&gatewayv1.HTTPRoute{}, "shop")
	requests := func() int { return a.writes.Count() + b.writes.Count() + int(a.reads.Load()+b.reads.Load()) }
	before := requests()
	a.settle(&gatewayv1.HTTPRoute{}, "shop")
	b.settle(&gatewayv1.HTTPRoute{}, "shop")
	assert.Equal(t, before, requests(), "at rest there are no reads either")
}

func (w *world) setParents(name string, entries ...string) {
	route := &gatewayv1.HTTPRoute{}
	route.Namespace, route.Name = w.ns, name
	patch := `{"status":{"parents":[` + strings.Join(entries, ",") + `]}}`
	assert.NoError(w, w.cluster.Client.Patch(w.Context(), route, patch, testcluster.Status))
}

func storedEntry(controller, parent string, conditionTypes ...string) string {
	var conditions []string
	for _, kind := range conditionTypes {
		conditions = append(conditions, fmt.Sprintf(`{"type":%q,"reason":%[1]q,"status":"True","message":"old","observedGeneration":1,"lastTransitionTime":"2020-01-01T00:00:00Z"}`, kind))
	}
	return fmt.Sprintf(`{"controllerName":%q,"parentRef":{"name":%q},"conditions":[%s]}`, controller, parent, strings.Join(conditions, ","))
}

func TestKeepsWhatOthersWrote(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"))
	w.setParents("shop", storedEntry(w.controller, "edge", "Audited", "Accepted"), storedEntry(w.controller, "former", "Accepted"),
		storedEntry("example.org/x", "edge", "Accepted"), storedEntry(w.controller, "edge", "Accepted"))
	before := testcluster.Get[gatewayv1.HTTPRoute](t, w.cluster, w.ns, "shop").Status.Parents
	r := w.start(setup{})
	after := w.awaitParents("shop", "edge: Audited=True "+fine, "example.org/x edge: Accepted=True").Status.Parents
	assert.Equal(t, before[2], after[1])
	assert.Equal(t, before[0].Conditions[0], after[0].Conditions[0])
	assert.Equal(t, 2020, after[0].Conditions[1].LastTransitionTime.UTC().Year(), "Accepted has had no transition")

	for range 10 {
		w.setParents("shop")
	}
	w.awaitParents("shop", "edge: "+fine)
	r.assertAtRest(setup{}, &gatewayv1.HTTPRoute{}, "shop")
}

func TestConflictsAreRetried(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"))
	r := w.start(setup{})
	var rivals atomic.Int32
	r.beforeWrite.Store(new(func() {
		if n := rivals.Add(1); n <= 3 {
			w.setParents("shop", storedEntry("example.org/x", fmt.Sprint("rival-", n), "Accepted"))
		}
	}))
	w.apply(route("shop", "{name: edge}", "cart"))
	w.awaitParents("shop", "edge: "+fine, "example.org/x rival-3: Accepted=True")
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	assert.Equal(t, 4, r.writes.Count())
	assert.Zero(t, r.sink().Errors)
}

func TestVerdictOnAnOlderGenerationIsNotWritten(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"))
	r := w.start(setup{status: []status.Option{status.WithoutEvents()}})
	var edited atomic.Bool
	r.beforeWrite.Store(new(func() {
		if !edited.Swap(true) {
			w.patch(&gatewayv1.HTTPRoute{}, "shop", `{"spec":{"rules":[{}]}}`)
		}
	}))
	w.apply(route("shop", "{name: edge}", "missing"))
	w.awaitParents("shop", "edge: "+fine)
	assert.Equal(t, 2, r.writes.Count(), "one conflict, and one write for the new generation")
}

func TestRightsRevokedAndRestored(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"))
	r := w.start(setup{})
	r.user.Revoke(t)
	w.apply(route("shop", "{name: edge}", "missing"))
	w.eventually(func(c *assert.CollectT) { assert.Contains(c, r.sink().Error, "forbidden") })
	r.user.Grant(t, r.feed.Permissions()...)
	w.awaitParents("shop", "edge: Accepted=True ResolvedRefs=False/BackendNotFound")
	w.awaitEvents("shop", "Warning BackendNotFound x1")
}

func TestChangesWhileStopped(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("mended", "{name: edge}", "late"), route("moved", "{name: edge}", "cart"))
	r := w.start(setup{})
	w.awaitParents("mended", "edge: Accepted=True ResolvedRefs=False/BackendNotFound")
	w.awaitParents("moved", "edge: "+fine)
	r.stop()
	w.apply(service("late"), route("moved", "{name: elsewhere}", "cart"))
	w.start(setup{})
	w.awaitParents("moved")
	w.awaitParents("mended", "edge: "+fine)
	w.awaitEvents("mended", "Warning BackendNotFound x1", "Normal Resolved x1")
}

func TestRouteLeavesTheSelector(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"))
	w.start(setup{kube: []kube.Option{kube.WithSelector("!retired")}})
	w.awaitParents("shop", "edge: "+fine)
	w.patch(&gatewayv1.HTTPRoute{}, "shop", `{"metadata":{"labels":{"retired":"yes"}}}`)
	w.awaitParents("shop")
}

func TestFailedResolver(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"))
	w.start(setup{feed: []routefeed.Option{routefeed.Resolve(resolve.New(resolve.Description{Name: "brittle"}, func(o *resolve.Object) error {
		if o.Origin.Labels.Get("break") != "" {
			return errors.New("out of order")
		}
		return nil
	}))}})
	w.awaitParents("shop", "edge: "+fine)
	w.patch(&gatewayv1.HTTPRoute{}, "shop", `{"metadata":{"labels":{"break":"yes"}}}`)
	w.awaitParents("shop", "edge: Accepted=False/PluginFailed ResolvedRefs=True")
	w.patch(&gatewayv1.HTTPRoute{}, "shop", `{"metadata":{"labels":null}}`)
	w.awaitParents("shop", "edge: "+fine)
}

func TestOtherSourcesAreLeftAlone(t *testing.T) {
	w := newWorld(t)
	documents := []string{class("$NS", w.controller), gateway("edge", "$NS"), route("shop", "{name: edge}", "missing")}
	files := manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(w.expand(documents))))
	r := w.start(setup{feed: []routefeed.Option{routefeed.From(files)}})
	r.settle(&gatewayv1.GatewayClass{}, w.ns)
	assert.Zero(t, r.reads.Load(), "a file's route")

	w.apply(documents...)
	r.stop()
	r = w.start(setup{status: []status.Option{status.WithSource("elsewhere")}})
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	assert.Zero(t, r.reads.Load(), "another cluster's route")
}

func TestBadOptions(t *testing.T) {
	_, err := status.New(&rest.Config{}, "edge", status.WithIngressAddresses("10.0.0.1:80"), status.WithIngressService("", "lb"))
	for _, want := range []string{`"edge" is no controller name`, `"10.0.0.1:80" is neither`, `"/lb" is not`} {
		assert.ErrorContains(t, err, want)
	}
}
