package upstream_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var versions = policy(`{retries: 1, subsets: [{name: v1, labels: {version: v1}}, {name: v2, labels: {version: v2}}]}`)

func pod(name, metadata string) string {
	return "\n---\n{apiVersion: v1, kind: Pod, metadata: {namespace: shop, name: " + name + ", " + metadata + "}}\n"
}

func route(annotation string) string {
	return `
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: web, annotations: {routefeed/subsets: "` + annotation + `"}}
spec: {rules: [{backendRefs: [{name: cart, port: 80, weight: 9}, {name: cart, port: 80}]}]}
`
}

func (r rig) pods(backend string) (names []string) {
	for _, e := range r.backend(backend).Endpoints {
		names = append(names, e.Pod)
	}
	return names
}

// targets returns each target's subset, with "!" if the target is invalid.
func (r rig) targets() (subsets []string) {
	for _, t := range r.Claims()[0].Targets {
		if t.Invalid != nil {
			t.Subset += "!"
		}
		subsets = append(subsets, t.Subset)
	}
	return subsets
}

func TestSubsetsFollowPodLabels(t *testing.T) {
	r := start(t, upstream.WithSubsets())
	r.Apply(cart + versions + pod("one", "labels: {version: v1, app: cart}"))
	assert.Equal(t, []string{"one"}, r.pods("shop/cart:80/v1"))
	assert.Empty(t, r.pods("shop/cart:80/v2"))
	assert.Len(t, r.pods("shop/cart:80"), 3)
	assert.Equal(t, new(1), r.policy("shop/cart:90/v2").Retries)
	assert.Empty(t, r.backend("shop/cart:80/v1").ClusterIPs, "which lead to all pods")

	r.Apply(pod("one", "labels: {version: v2}") + pod("two", `labels: {version: v2}, deletionTimestamp: "2025-01-01T00:00:00Z"`))
	assert.Empty(t, r.pods("shop/cart:80/v1"))
	assert.Equal(t, []string{"one", "two"}, r.pods("shop/cart:80/v2"))
	r.Delete(upstream.Resource, "shop", "cart")
	assert.Nil(t, r.backend("shop/cart:80/v2"))
}

func TestARouteSelectsSubsets(t *testing.T) {
	r := start(t, upstream.WithSubsets())
	r.Apply(cart + versions)
	for annotation, want := range map[string]struct{ targets, findings []string }{
		"":        {targets: []string{"", ""}},
		"cart=v1": {targets: []string{"v1", "v1"}},
		"spec.rules[0].backendRefs[1] = v2, cart=v1,":       {targets: []string{"v1", "v2"}},
		`spec.rules[0].backendRefs[0]=v1\nspec.rules[0]=v2`: {targets: []string{"v1", "v2"}},
		"spec.rules[0].backendRefs[1]=v3":                   {[]string{"", "v3!"}, []string{"error spec.rules[0].backendRefs[1]"}},
		"crat=v1":                                           {[]string{"", ""}, []string{"warning metadata.annotations"}},
		"spec.rule=v1":                                      {[]string{"", ""}, []string{"warning metadata.annotations"}},
		"v1":                                                {[]string{"!", "!"}, []string{"error metadata.annotations"}},
		"cart=v1,cart=v2":                                   {[]string{"!", "!"}, []string{"error metadata.annotations"}},
	} {
		r.Apply(route(annotation))
		assert.Equal(t, want.targets, r.targets(), annotation)
		assert.Equal(t, want.findings, r.findings(), annotation)
	}

	r.Apply(route("cart=v1"))
	served := r.Claims()[0]
	assert.Equal(t, r.backend("shop/cart:80/v1").BackendID, served.Backend(&served.Targets[0]))
	r.Delete(upstream.Resource, "shop", "cart")
	assert.Equal(t, []string{"v1!", "v1!"}, r.targets())
	r.Assume(upstream.Resource, true)
	assert.Equal(t, []string{"v1", "v1"}, r.targets())
}

func TestPodsAreWatchedOnlyForSubsets(t *testing.T) {
	isPod := func(w source.Watch) bool { return w.Kind == kinds.Pod.Kind }
	off := start(t)
	assert.False(t, slices.ContainsFunc(off.Feed.Feed.Watches(), isPod))
	off.Apply(cart + versions + route("cart=v1"))
	assert.Equal(t, []string{"v1!", "v1!"}, off.targets())
	assert.Nil(t, off.backend("shop/cart:80/v1"))

	watches := start(t, upstream.WithSubsets()).Feed.Feed.Watches()
	i := slices.IndexFunc(watches, isPod)
	require.GreaterOrEqual(t, i, 0)
	assert.IsType(t, &metav1.PartialObjectMetadata{}, watches[i].Object)
}

func TestAChangeRerunsOnlyWhatItAffects(t *testing.T) {
	r := start(t, upstream.WithSubsets())
	r.Apply(cart + versions + route("cart=v1"))
	runs := func(manifest string) int {
		before := r.Feed.Feed.Status().Resolved
		r.Apply(manifest)
		return int(r.Feed.Feed.Status().Resolved - before)
	}
	assert.Equal(t, 0, runs(pod("other", "labels: {version: v1}")))
	assert.Equal(t, 1, runs(pod("one", "labels: {version: v1}")), "the Service")
	assert.Equal(t, 0, runs(pod("one", "labels: {version: v1}, annotations: {a: b}")))
	assert.Equal(t, 2, runs(policy(`{subsets: [{name: v1, labels: {a: b}}, {name: v2, labels: {a: c}}]}`)), "the policy and the Service")
	r.Apply(policy(`{retries: 1}`))
	assert.Equal(t, 0, runs(pod("one", "labels: {version: v2}")))
}
