package apisix_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

var fullPolicy = reach.Policy{
	Balancer: reach.ConsistentHash, Hash: reach.Hash{On: reach.HashHeader, Key: "X-User"}, Scheme: reach.HTTPS, Retries: new(0),
	Timeouts: reach.Timeouts{Connect: 250 * time.Millisecond, Send: time.Minute, Read: 10 * time.Second},
	Active: &reach.ActiveCheck{
		Type: reach.HTTPS, Timeout: 2 * time.Second, Host: "cart.example", Port: 8081, Path: "/healthz", Headers: []string{"A: b"}, SkipVerify: true,
		Healthy:   reach.Healthy{Interval: 5 * time.Second, Statuses: []int{204}},
		Unhealthy: reach.Unhealthy{Statuses: []int{500}, HTTPFailures: 1, Timeouts: 9},
	},
	Passive:  &reach.PassiveCheck{Type: reach.HTTP, Healthy: reach.Healthy{Statuses: []int{200}, Successes: 1}},
	PassHost: reach.HostRewritten, Host: "cart.internal",
}

func TestEverySettingReachesTheUpstream(t *testing.T) {
	r := start(t)
	cart := withPolicy(backend("cart", 1), fullPolicy)
	assert.Empty(t, r.sync(cart).Failed)
	assert.JSONEq(t, `{"name": "shop_cart_80", "labels": `+r.Get(cartID, "labels")+`, "nodes": `+nodeAt(1)+`,
		"type": "chash", "hash_on": "header", "key": "X-User", "scheme": "https", "retries": 0, "timeout": {"connect": 0.25, "send": 60, "read": 10},
		"pass_host": "rewrite", "upstream_host": "cart.internal",
		"checks": {
			"active": {"type": "https", "timeout": 2, "concurrency": 10, "host": "cart.example", "port": 8081, "http_path": "/healthz",
				"https_verify_certificate": false, "req_headers": ["A: b"],
				"healthy": {"interval": 5, "http_statuses": [204], "successes": 2},
				"unhealthy": {"interval": 1, "http_statuses": [500], "http_failures": 1, "tcp_failures": 2, "timeouts": 9}},
			"passive": {"type": "http", "healthy": {"http_statuses": [200], "successes": 1},
				"unhealthy": {"http_statuses": [429, 500, 503], "http_failures": 5, "tcp_failures": 2, "timeouts": 7}}}}`, r.Get(cartID))
	assert.Empty(t, r.writesOf(func() { r.put(cart); r.with().sync(cart) }))

	r.put(backend("cart", 1))
	assert.JSONEq(t, frozen(t, "v1.json")[cartID], r.Get(cartID), "the defaults are back")
}

func TestNodes(t *testing.T) {
	r := start(t)
	cart := backend("cart", 1, 2)
	cart.Endpoints[1].Ready = false
	cart.Endpoints = append(cart.Endpoints, source.Endpoint{Address: netip.MustParseAddrPort("[fd00::1]:8080"), Ready: true})
	r.sync(cart)
	assert.Equal(t, nodeAt(1), r.Get(cartID, "nodes"))
	cart.ClusterIPs = []netip.Addr{netip.MustParseAddr("fd01::1")}
	r.put(cart)
	assert.Equal(t, `[{"host":"[fd00::1]","port":8080,"weight":100}]`, r.Get(cartID, "nodes"))
	r.put(backend("cart"))
	assert.Equal(t, `[]`, r.Get(cartID, "nodes"))
	assert.Empty(t, r.writesOf(func() { r.sync(backend("cart")) }))
}

func TestExternalHostsAreOffUnlessAskedFor(t *testing.T) {
	alias := backend("cart")
	alias.ExternalName = "a.example."
	listed := withPolicy(backend("far"), reach.Policy{ExternalNodes: []reach.Node{{Host: "b.example", Port: 443}}})
	listed.Port = 0
	on := start(t, apisix.WithExternalNames())
	assert.Empty(t, on.sync(alias, listed).Failed)
	assert.Equal(t, `[{"host":"a.example","port":80,"weight":100}]`, on.Get(cartID, "nodes"))
	assert.Equal(t, `[{"host":"b.example","port":443,"weight":0}]`, on.Get("routefeed_test_shop_far", "nodes"))

	failed := on.with().sync(alias, listed).Failed
	assert.Len(t, failed, 1)
	assert.ErrorContains(t, failed[source.KeyOf(listed)], "externalNames")
	assert.Equal(t, `[]`, on.Get(cartID, "nodes"))
	assert.Equal(t, `[]`, on.Get("routefeed_test_shop_far", "nodes"))
}

func TestDriftIsRepaired(t *testing.T) {
	r := start(t)
	r.sync(backend("cart", 1))
	want := r.Get(cartID)
	for _, edit := range [][2]string{{`"http"`, `"grpc"`}, {`"type"`, `"retries":3,"type"`}, {nodeAt(1), `{"10.9.9.9:80":1}`}} {
		r.Put(cartID, strings.Replace(want, edit[0], edit[1], 1))
		require.NotEqual(t, want, r.Get(cartID))
		r.sync(backend("cart", 1))
		assert.Equal(t, want, r.Get(cartID))
	}
	r.Remove(cartID)
	r.sync(backend("cart", 1))
	assert.Equal(t, want, r.Get(cartID))
}

func TestOnlyOwnOrphansArePruned(t *testing.T) {
	r := start(t)
	down, held := backend("down"), backend("held")
	down.Source = "another source"
	r.sync(backend("cart", 1), backend("orphan"), down, held)
	r.with(apisix.WithOwner("other")).sync(backend("orphan"))
	r.Put("by-hand", `{"name": "shop_orphan_80", "nodes": {}}`)
	r.Put("newer", strings.Replace(r.Get(cartID), `version":"1"`, `version":"2"`, 1))

	b := batch(true, backend("cart", 1))
	b.Held = map[source.Ref]bool{{Source: "test", Kind: "Service", Namespace: "shop", Name: "held"}: true}
	assert.Equal(t, []string{"DELETE routefeed_test_shop_orphan_80"}, r.writesOf(func() { r.with().apply(b) }))
	b = batch(true, backend("cart", 1), held)
	b.Sources = append(b.Sources, down.Source)
	assert.Equal(t, []string{"DELETE " + r.sink.ID(down.BackendID)}, r.writesOf(func() { r.apply(b) }))
}

func TestAnUnmarkedUpstreamIsNotAdopted(t *testing.T) {
	r := start(t)
	r.Put(cartID, `{"nodes": []}`)
	cart := backend("cart", 1)
	assert.True(t, sink.IsPermanent(r.sync(cart).Failed[source.KeyOf(cart)]))
	r.drop(cart)
	assert.Empty(t, r.Writes())
}

func TestOtherNamespacesAreLeftOut(t *testing.T) {
	r := start(t, apisix.WithNamespaces("shop"))
	other := backend("cart")
	other.Namespace = "blog"
	r.sync(backend("cart"), other)
	r.drop(other)
	assert.Equal(t, []string{"PUT " + cartID}, r.Writes())
}

func TestAnUpstreamInUseWaitsWithoutNodes(t *testing.T) {
	r := start(t)
	r.sync(backend("cart", 1))
	r.SetInUse(cartID, true)
	b := r.drop(backend("cart", 1))
	assert.Empty(t, b.Failed)
	assert.Equal(t, "[]", r.Get(cartID, "nodes"))
	delays := []time.Duration{b.ResyncAfter}
	writes := r.writesOf(func() {
		for range 5 {
			delays = append(delays, r.sync().ResyncAfter)
		}
	})
	const s = time.Second
	assert.Equal(t, []time.Duration{s, s, s, s, s, time.Minute}, delays)
	assert.NotContains(t, writes, "PUT "+cartID)

	r.SetInUse(cartID, false)
	assert.Zero(t, r.sync().ResyncAfter)
	assert.Empty(t, r.IDs())
}

func TestOneRequestListsAll(t *testing.T) {
	r := start(t)
	for i := range 1000 {
		r.Put(fmt.Sprint("other-", i), `{"nodes": []}`)
	}
	r.sync(backend("cart", 1), backend("orphan"))
	before := len(r.Requests())
	r.with().sync(backend("cart", 1))
	assert.Equal(t, []string{"GET ", "DELETE routefeed_test_shop_orphan_80"},
		r.Requests()[before:])
}

func TestNodesStayCurrentWhileAPolicyIsRefused(t *testing.T) {
	r := start(t)
	r.sync(withPolicy(backend("cart", 1), reach.Policy{Scheme: reach.HTTPS}))
	r.SetHook(func(_, _ string, body []byte) (int, string) {
		if bytes.Contains(body, []byte("ewma")) {
			return http.StatusBadRequest, "no ewma here"
		}
		return 0, ""
	})
	cart := withPolicy(backend("cart", 2), reach.Policy{Balancer: reach.LeastLatency})
	failed := r.put(cart, backend("other")).Failed
	assert.Len(t, failed, 1)
	assert.EqualError(t, failed[source.KeyOf(cart)], "write the upstream "+cartID+": APISIX answered 400 Bad Request: no ewma here")
	assert.True(t, sink.IsPermanent(failed[source.KeyOf(cart)]))
	assert.Equal(t, nodeAt(2), r.Get(cartID, "nodes"))
	assert.Equal(t, `"https"`, r.Get(cartID, "scheme"))
	assert.Len(t, r.IDs(), 2)
}

func TestAWriteOfUnknownOutcomeIsNotTrusted(t *testing.T) {
	r := start(t)
	r.sync(backend("cart", 1))
	r.SetHook(func(string, string, []byte) (int, string) { return http.StatusServiceUnavailable, "etcd timed out" })
	err := r.put(backend("cart", 2)).Failed[source.KeyOf(backend("cart"))]
	require.ErrorContains(t, err, "etcd timed out")
	assert.False(t, sink.IsPermanent(err))
	r.SetHook(nil)
	assert.Len(t, r.writesOf(func() { r.put(backend("cart", 1)) }), 1)
}
