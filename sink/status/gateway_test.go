package status_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// listeners stands for the sink that opens the ports.
type listeners struct{ sink.Func }

func (listeners) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{source.EntryItem}, Backoff: func(int) time.Duration { return 20 * time.Millisecond }}
}

// implementing sets up a program that implements Gateways. A label "reason" on
// one keeps it from being programmed.
func implementing(open sink.Func) setup {
	if open == nil {
		open = func(context.Context, *sink.Batch) error { return nil }
	}
	addresses := resolve.New(resolve.Description{Name: "implementation", Subjects: []source.Resource{kinds.Gateway}}, func(o *resolve.Object) error {
		attach.ProgrammingFact.Set(&o.Facts, attach.Programming{Addresses: []string{"192.0.2.1", "edge.example.com"}, Reason: o.Origin.Labels.Get("reason")})
		return nil
	})
	return setup{
		status: []status.Option{status.WithGateways("HTTPRoute", "Gateway", "HTTPRoute")},
		feed:   []routefeed.Option{routefeed.Resolve(addresses, backendtls.New()), routefeed.To(listeners{open})},
	}
}

const (
	running   = "Accepted=True Programmed=True ResolvedRefs=True"
	listening = running + " Conflicted=False/NoConflicts"
)

// awaitGateway waits for a Gateway's conditions, and for its listeners as
// "name routes: conditions".
func (w *world) awaitGateway(name string, want ...string) (g *gatewayv1.Gateway) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		g = testcluster.Get[gatewayv1.Gateway](c, w.cluster, w.ns, name)
		got := []string{brief(g, g.Status.Conditions)}
		for _, l := range g.Status.Listeners {
			got = append(got, fmt.Sprintf("%s %d: %s", l.Name, l.AttachedRoutes, brief(g, l.Conditions)))
		}
		assert.Equal(c, want, got)
	})
	return g
}

func (w *world) awaitSet(name string, want ...string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		set := testcluster.Get[gatewayv1.ListenerSet](c, w.cluster, w.ns, name)
		got := []string{brief(set, set.Status.Conditions)}
		for _, l := range set.Status.Listeners {
			got = append(got, fmt.Sprintf("%s %d: %s", l.Name, l.AttachedRoutes, brief(set, l.Conditions)))
		}
		assert.Equal(c, want, got)
	})
}

func TestGatewayAndClass(t *testing.T) {
	w := newWorld(t)
	w.apply(class("$NS-other", "example.org/x"), gateway("theirs", "$NS-other"), gateway("edge", "$NS"),
		route("a", "{name: edge}", "cart"), route("b", "{name: edge, sectionName: nope}", "cart"))
	r := w.start(implementing(nil))
	g := w.awaitGateway("edge", running, "http 1: "+listening)
	assert.Equal(t, []gatewayv1.GatewayStatusAddress{
		{Type: new(gatewayv1.IPAddressType), Value: "192.0.2.1"}, {Type: new(gatewayv1.HostnameAddressType), Value: "edge.example.com"},
	}, g.Status.Addresses)
	assert.Len(t, g.Status.Listeners[0].SupportedKinds, 2)
	w.eventually(func(c *assert.CollectT) {
		class := testcluster.Get[gatewayv1.GatewayClass](c, w.cluster, "", w.ns)
		assert.Equal(c, "Accepted=True", brief(class, class.Status.Conditions))
		assert.Equal(c, []gatewayv1.SupportedFeature{{Name: "Gateway"}, {Name: "HTTPRoute"}}, class.Status.SupportedFeatures)
	})

	const tls = "protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: c}]}"
	w.apply(gatewayAPI("Gateway", "edge", "gatewayClassName: $NS, listeners: [{name: nope, protocol: HTTP, port: 80}, {name: udp, protocol: UDP, port: 53},"+
		"{name: wide, hostname: '*.test', "+tls+"}, {name: narrow, hostname: a.test, "+tls+"}]"))
	const overlapping = listening + " OverlappingTLSConfig=True/OverlappingHostnames"
	w.awaitGateway("edge", "Accepted=True/ListenersNotValid Programmed=True ResolvedRefs=True", "nope 2: "+listening,
		"udp 0: Accepted=False/UnsupportedProtocol Programmed=False/Invalid ResolvedRefs=True Conflicted=False/NoConflicts",
		"wide 0: "+overlapping, "narrow 0: "+overlapping)
	w.awaitParents("b", "edge/nope: "+fine)
	r.assertAtRest(implementing(nil), &gatewayv1.Gateway{}, "edge")

	const waiting = "Accepted=Unknown/Pending%s Programmed=Unknown/Pending%[1]s"
	w.awaitGateway("theirs", fmt.Sprintf(waiting, "(outdated)"))
	w.delete(class("$NS", w.controller))
	assert.Empty(t, w.awaitGateway("edge", fmt.Sprintf(waiting, "")).Status.Addresses)
	w.awaitParents("a")
}

func TestProgrammedFollowsTheListenerSink(t *testing.T) {
	w := newWorld(t)
	var failure atomic.Pointer[error]
	failure.Store(new(errors.New("port 80 is taken")))
	gate := make(chan struct{})
	r := w.start(implementing(func(ctx context.Context, b *sink.Batch) error {
		for _, c := range b.Changes {
			if c.Origin.Namespace == w.ns {
				select {
				case <-gate:
				case <-ctx.Done():
				}
				b.Fail(c.Key, *failure.Load())
			}
		}
		return nil
	}))
	w.apply(gateway("edge", "$NS"))
	r.settle(&gatewayv1.Gateway{}, "edge")
	w.awaitGateway("edge", "Accepted=Unknown/Pending(outdated) Programmed=Unknown/Pending(outdated)")

	close(gate)
	const stalled = "http 0: Accepted=True Programmed=False/Pending ResolvedRefs=True Conflicted=False/NoConflicts"
	g := w.awaitGateway("edge", "Accepted=True Programmed=False/Pending ResolvedRefs=True", stalled)
	assert.Equal(t, "port 80 is taken", g.Status.Conditions[1].Message)
	failure.Store(new(error))
	w.awaitGateway("edge", running, "http 0: "+listening)

	w.patch(&gatewayv1.Gateway{}, "edge", `{"metadata":{"labels":{"reason":"AddressNotUsable"}}}`)
	w.awaitGateway("edge", "Accepted=True Programmed=False/AddressNotUsable ResolvedRefs=True", stalled)
}

func TestNotProgrammedWithoutTheNamedSink(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"))
	w.start(setup{
		status: []status.Option{status.WithGateways(), status.WithProgrammedBy("misspelt")},
		feed:   []routefeed.Option{routefeed.To(feedtest.NewRecorder(sink.Needs{}))},
	})
	w.awaitGateway("edge", "Accepted=True Programmed=False/Pending ResolvedRefs=True",
		"http 0: Accepted=True Programmed=False/Pending ResolvedRefs=True Conflicted=False/NoConflicts")
}

func TestListenerSets(t *testing.T) {
	w := newWorld(t)
	set := func(name, port string) string {
		return gatewayAPI("ListenerSet", name, "parentRef: {name: edge}, listeners: [{name: web, protocol: HTTP, port: "+port+"}]")
	}
	w.apply(gateway("edge", "$NS"), set("extra", "81"), set("clash", "80"), route("shop", "{kind: ListenerSet, name: extra}", "cart"))
	r := w.start(implementing(nil))
	w.awaitSet("extra", "Accepted=False/NotAllowed Programmed=False/NotAllowed",
		"web 0: Accepted=True Programmed=False/Invalid ResolvedRefs=True Conflicted=False/NoConflicts")

	w.patch(&gatewayv1.Gateway{}, "edge", `{"spec":{"allowedListeners":{"namespaces":{"from":"Same"}}}}`)
	w.awaitSet("extra", "Accepted=True Programmed=True", "web 1: "+listening)
	w.awaitSet("clash", "Accepted=False/ListenersNotValid Programmed=False/ListenersNotValid",
		"web 0: Accepted=False/HostnameConflict Programmed=False/HostnameConflict ResolvedRefs=True Conflicted=True/HostnameConflict")
	w.awaitParents("shop", "extra: "+fine)
	assert.EqualValues(t, 1, ptr.Deref(w.awaitGateway("edge", running, "http 0: "+listening).Status.AttachedListenerSets, 0))
	r.assertAtRest(implementing(nil), &gatewayv1.ListenerSet{}, "extra")

	w.patch(&gatewayv1.Gateway{}, "edge", `{"metadata":{"labels":{"reason":"AddressNotAssigned"}}}`)
	w.awaitSet("extra", "Accepted=True Programmed=False/Pending", "web 1: Accepted=True Programmed=False/Pending ResolvedRefs=True Conflicted=False/NoConflicts")
}

func TestBackendTLSPolicy(t *testing.T) {
	w := newWorld(t)
	policy := func(trust string) string {
		return gatewayAPI("BackendTLSPolicy", "tls", "targetRefs: [{group: '', kind: Service, name: cart}], validation: {hostname: cart.test, "+trust+"}")
	}
	await := func(ancestors int, want string) {
		w.eventually(func(c *assert.CollectT) {
			p := testcluster.Get[gatewayv1.BackendTLSPolicy](c, w.cluster, w.ns, "tls")
			require.Len(c, p.Status.Ancestors, ancestors)
			for _, a := range p.Status.Ancestors {
				assert.Equal(c, want, brief(p, a.Conditions))
				assert.EqualValues(c, w.ns, ptr.Deref(a.AncestorRef.Namespace, ""))
			}
		})
	}
	w.apply(gateway("edge", "$NS"), route("shop", "{name: edge}", "cart"), policy("caCertificateRefs: [{group: '', kind: ConfigMap, name: missing}]"))
	r := w.start(implementing(nil))
	await(1, "Accepted=False/NoValidCACertificate ResolvedRefs=False/InvalidCACertificateRef")

	parents := "{name: edge}"
	for i := range 17 {
		w.apply(gateway(fmt.Sprint("more-", i), "$NS"))
		parents += fmt.Sprintf(", {name: more-%d}", i)
	}
	w.apply(policy("wellKnownCACertificates: System"), route("shop", parents, "cart"))
	await(16, fine)
	r.settle(&gatewayv1.HTTPRoute{}, "shop")
	r.settle(&gatewayv1.Gateway{}, "edge")
	r.assertAtRest(implementing(nil), &gatewayv1.BackendTLSPolicy{}, "tls")
	w.delete(route("shop", parents, "cart"))
	await(0, "")
}

func TestAGatewayOnAllAddressesGetsThoseOfThePublishedService(t *testing.T) {
	w := newWorld(t)
	w.apply(gateway("edge", "$NS"), object("v1", "Service", "lb", "type: LoadBalancer, ports: [{port: 80}]")+"\nstatus: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}}")
	w.start(setup{status: []status.Option{status.WithGateways(), status.WithIngressService(w.ns, "lb")}})
	w.eventually(func(c *assert.CollectT) {
		addresses := testcluster.Get[gatewayv1.Gateway](c, w.cluster, w.ns, "edge").Status.Addresses
		require.Len(c, addresses, 1)
		assert.Equal(c, "192.0.2.7", addresses[0].Value)
	})
}
