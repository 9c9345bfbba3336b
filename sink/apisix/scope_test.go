package apisix_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

var east = source.Scope{Input: "east.test"}

func (r *rig) syncIn(scope source.Scope, backends ...*source.Backend) *sink.Batch {
	b := batch(true, backends...)
	b.Whole, b.Scopes = true, map[string]source.Scope{"test": scope}
	return r.apply(b)
}

func TestASlipInTheSettingsCleansUpNothing(t *testing.T) {
	for name, mode := range map[string][]apisix.Option{"whole": nil, "policy only": {apisix.WithPolicyOnly()}} {
		t.Run(name, func(t *testing.T) {
			r := start(t, mode...)
			r.Put("1", theirs)
			r.syncIn(east, grpc(backend("cart", 1)))
			assert.Empty(t, r.writesOf(func() {
				r.with(append(mode, apisix.WithNamespaces("shpo"))...).syncIn(east, grpc(backend("cart", 1)))
				for _, slip := range []source.Scope{
					{Input: "west.test"}, east.With(source.LimitReferences, "shpo"), east.With(upstream.LimitClass, "apisx"),
					east.With(source.LimitFilter, "in code"), {Input: east.Input, Kinds: []source.Kind{}},
				} {
					r.with(mode...).syncIn(slip)
				}
			}))
			assert.Len(t, r.writesOf(func() { r.with(append(mode, apisix.WithTakeOver())...).syncIn(source.Scope{Input: "west.test"}) }), 1)

			r.syncIn(east, grpc(backend("cart", 1)))
			narrower := east.With(source.LimitReferences, "shop").With(source.LimitSelector, "a=b")
			assert.Len(t, r.writesOf(func() { r.with(mode...).syncIn(narrower) }), 1, "what is really gone")
		})
	}
}

func TestASlipInTheClassKeepsThePolicy(t *testing.T) {
	r := start(t)
	r.syncIn(east.With(upstream.LimitClass, "apisix"), grpc(backend("cart", 1)))
	assert.Len(t, r.with().syncIn(east.With(upstream.LimitClass, "apisx"), backend("cart", 2)).Failed, 1)
	assert.Equal(t, []string{`"grpc"`, nodeAt(2)}, []string{r.Get(cartID, "scheme"), r.Get(cartID, "nodes")})
	assert.Empty(t, r.syncIn(east.With(upstream.LimitClass, "apisix"), backend("cart", 2)).Failed)
	assert.Equal(t, `"http"`, r.Get(cartID, "scheme"), "the policy is really gone")
}

func TestAnotherClusterDoesNotGetAnUpstream(t *testing.T) {
	r := start(t)
	r.syncIn(east, backend("cart", 1), backend("only-east", 1))
	assert.Len(t, r.with().syncIn(source.Scope{Input: "west.test"}, backend("cart", 2)).Failed, 1)
	assert.Equal(t, nodeAt(1), r.Get(cartID, "nodes"))

	assert.Empty(t, r.with().syncIn(source.Scope{Input: "moved.test"}, backend("cart", 3), backend("only-east", 3)).Failed, "all is there")
	assert.Equal(t, nodeAt(3), r.Get(cartID, "nodes"))
}

func TestAClusterIsKnownUnderAnotherAddress(t *testing.T) {
	r := start(t)
	syncFrom := func(address string, backends ...*source.Backend) {
		b := batch(true, backends...)
		b.Scopes = map[string]source.Scope{"test": {Input: address}}
		for i, backend := range backends {
			b.Changes[i].Origin = &source.Origin{Ref: source.Ref{Source: "test"}, UID: "uid-" + backend.Name}
		}
		assert.Empty(t, r.with().apply(b).Failed)
	}
	syncFrom("one.test", backend("cart", 1), backend("gone", 1))
	assert.Equal(t, []string{"DELETE routefeed_test_shop_gone_80"}, r.writesOf(func() { syncFrom("other.test", backend("cart", 1)) }))
}

func TestPolicyOnlySetsWhatThePolicyNames(t *testing.T) {
	const secure = `{"name": "shop_cart_80", "labels": {"managed-by": "them"}, "nodes": [], "scheme": "https", "pass_host": "node", "retries": 9,
		"timeout": {"connect": 1, "send": 2, "read": 3}, "checks": {"active": {"http_path": "/theirs", "http_method": "HEAD"}}}`
	r := start(t, apisix.WithPolicyOnly())
	r.Put("1", secure)
	r.sync(withPolicy(backend("cart"), reach.Policy{Retries: new(2)}))
	for field, want := range map[string]string{"retries": "2", "scheme": `"https"`, "pass_host": `"node"`, "timeout": `{"connect":1,"read":3,"send":2}`, "type": ""} {
		assert.Equal(t, want, r.Get("1", field), field)
	}
	assert.Empty(t, r.put(withPolicy(backend("cart"), fullPolicy)).Failed)
	r.put(grpc(backend("cart")))
	assert.Equal(t, "9", r.Get("1", "retries"))
	r.with(apisix.WithPolicyOnly()).sync()
	assert.JSONEq(t, secure, r.Get("1"))
}

func TestPolicyOnlyFindsTheUpstreamsOfEachController(t *testing.T) {
	r := start(t, apisix.WithPolicyOnly())
	cart, metrics := grpc(backend("cart")), grpc(backend("cart"))
	metrics.Port = 9090
	assert.ErrorContains(t, r.sync(cart).Failed[source.KeyOf(cart)], "APISIX has no upstream")
	for _, name := range []string{"shop_cart_80", "shop_cart_80_service", "Service_shop_cart_80"} {
		r.Put("1", `{"name": "`+name+`", "nodes": []}`)
		assert.Empty(t, r.sync(cart, metrics).Failed, "a port without routes needs no upstream")
		assert.Equal(t, `"grpc"`, r.Get("1", "scheme"), name)
	}
}

func TestAPortsProtocolGivesTheScheme(t *testing.T) {
	r := start(t)
	for protocol, want := range map[string]string{"https": "https", "kubernetes.io/wss": "https", "kubernetes.io/h2c": "grpc", "grpcs": "grpcs", "kubernetes.io/ws": "http"} {
		cart := backend("cart")
		cart.AppProtocol = protocol
		r.sync(cart)
		assert.Equal(t, `"`+want+`"`, r.Get(cartID, "scheme"), protocol)
	}
	cart := grpc(backend("cart"))
	cart.AppProtocol = "https"
	r.sync(cart)
	assert.Equal(t, `"grpc"`, r.Get(cartID, "scheme"), "the policy's word counts")
	reach.TrustAttachment.Set(&cart.Attachments, reach.Trust{})
	r.sync(cart)
	assert.Equal(t, `"grpcs"`, r.Get(cartID, "scheme"))
}

func TestAnEmptiedEtcdIsFilledAgain(t *testing.T) {
	r := start(t)
	r.sync(backend("cart", 1))
	r.Wipe()
	r.sync(backend("cart", 1))
	assert.Equal(t, []string{cartID}, r.IDs())
}
