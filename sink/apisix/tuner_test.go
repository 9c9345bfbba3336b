package apisix_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

const theirs = `{"name": "shop_cart_80", "desc": "theirs", "labels": {"managed-by": "them"}, "nodes": {"10.9.9.9:80": 7}, "keepalive_pool": {"size": 1},
	"type": "roundrobin", "hash_on": "vars", "scheme": "http", "pass_host": "pass"}`

func grpc(b *source.Backend) *source.Backend {
	return withPolicy(b, reach.Policy{Scheme: reach.GRPC})
}

func TestPolicyOnlyKeepsAllElse(t *testing.T) {
	r := start(t, apisix.WithPolicyOnly())
	r.Put("1", theirs)
	r.Put("2", `{"name": "shop_plain_80", "nodes": [], "scheme": "https"}`)
	r.Put("3", `{"name": "shop_cart_v1_80", "nodes": []}`)
	subset := grpc(backend("cart"))
	subset.Subset = "v1"
	all := []*source.Backend{withPolicy(backend("cart", 1), fullPolicy), subset, backend("plain")}
	assert.Empty(t, r.sync(all...).Failed)
	assert.ElementsMatch(t, []string{"PATCH 1", "PATCH 3"}, r.Writes())
	assert.Equal(t, `"cart.example"`, r.Get("1", "checks", "active", "host"))
	assert.Equal(t, `{"10.9.9.9:80":7}`, r.Get("1", "nodes"))
	assert.Equal(t, `"them"`, r.Get("1", "labels", "managed-by"))
	assert.Empty(t, r.writesOf(func() { r.with(apisix.WithPolicyOnly()).sync(all...) }))

	before := r.Requests()
	r.put(withPolicy(backend("cart", 2), fullPolicy), backend("plain", 2))
	assert.Equal(t, before, r.Requests(), "endpoints are not its business")

	assert.Empty(t, r.put(withPolicy(backend("cart"), reach.Policy{Active: &reach.ActiveCheck{}})).Failed)
	assert.Empty(t, r.Get("1", "checks", "active", "host"))
	assert.Empty(t, r.Get("1", "checks", "passive"))
	r.put(backend("cart"))
	assert.JSONEq(t, theirs, r.Get("1"))
	r.drop(subset)
	assert.Empty(t, r.Get("3", "scheme"))
	assert.Len(t, r.IDs(), 3)
}

func TestPolicyOnlyCatchesUp(t *testing.T) {
	r := start(t, apisix.WithPolicyOnly())
	r.sync(grpc(backend("cart")))
	r.Put("1", theirs)
	r.sync(grpc(backend("cart")))
	assert.Equal(t, `"grpc"`, r.Get("1", "scheme"), "an upstream that comes later")

	uncovered := batch(true)
	uncovered.Sources = nil
	assert.Empty(t, r.writesOf(func() { r.apply(uncovered) }))

	r.SetHook(func(method, _ string, _ []byte) (int, string) {
		return map[string]int{http.MethodPatch: http.StatusServiceUnavailable}[method], ""
	})
	restarted := r.with(apisix.WithPolicyOnly())
	assert.Equal(t, time.Second, restarted.sync(backend("cart")).ResyncAfter)
	r.SetHook(nil)
	restarted.sync(backend("cart"))
	assert.JSONEq(t, theirs, r.Get("1"), "a policy that went during a restart")
}

func TestPolicyOnlyRivalsDoNotFight(t *testing.T) {
	r := start(t, apisix.WithPolicyOnly())
	r.Put("1", theirs)
	first, second := grpc(backend("cart")), withPolicy(backend("cart"), fullPolicy)
	second.Source = "west"
	for range 2 {
		failed := r.sync(second, first).Failed
		assert.Len(t, failed, 1)
		assert.True(t, sink.IsPermanent(failed[source.KeyOf(second)]))
	}
	assert.Len(t, r.put(second).Failed, 1, "the refusal stands when endpoints change")
	assert.Len(t, r.with(apisix.WithPolicyOnly(), apisix.WithOwner("other")).sync(first).Failed, 1)
	r.drop(second)
	assert.Equal(t, []string{"PATCH 1"}, r.Writes())
}
