package attach

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Gateway merges the specs of its ListenerSets in one pass, each set looks up
// its verdict, and the Gateway lists the sets that end up accepted. That
// settles, because a host leaves that list out.
var (
	setSpecs      = resolve.NewInput(kinds.ListenerSet, trimSet)
	setsByGateway = resolve.NewIndex(setSpecs, func(s *setSpec) []string { return []string{parentKey(s.parent)} })

	hosts = resolve.NewResolvedInput(kinds.Gateway, func(d *source.Draft) (*host, bool) {
		g, ok := GatewayFact.Get(d.Facts)
		if !ok {
			return nil, false
		}
		return &host{g.Class, g.Controller, g.Excluded, g.Accepted.Status, g.tls, g.admitted}, true
	})

	acceptedSets = resolve.NewIndex(resolve.NewResolvedInput(kinds.ListenerSet, func(d *source.Draft) (acceptedSet, bool) {
		g, ok := GatewayFact.Get(d.Facts)
		if !ok {
			return acceptedSet{}, false
		}
		return acceptedSet{d.Origin.Ref, g.Gateway}, g.Accepted.Status
	}), func(s acceptedSet) []string { return []string{parentKey(s.gateway)} })
)

type setSpec struct {
	// origin holds only what precedence needs. Like parent, it has no source.
	origin    source.Origin
	parent    source.Ref
	listeners []listenerSpec
}

// A host is a Gateway as its ListenerSets see it.
type host struct {
	class, controller  string
	excluded, accepted bool
	tls                gatewayTLS
	admitted           map[source.Ref]conflicts
}

type acceptedSet struct{ set, gateway source.Ref }

// parentKey identifies a Gateway or a ListenerSet within its source.
func parentKey(ref source.Ref) string {
	return source.JoinID(ref.Group, ref.Kind, ref.Namespace, ref.Name)
}

func trimSet(s *gatewayv1.ListenerSet) (*setSpec, bool) {
	listeners := make([]gatewayv1.Listener, len(s.Spec.Listeners))
	for i, l := range s.Spec.Listeners {
		listeners[i] = gatewayv1.Listener(l)
	}
	parent := s.Spec.ParentRef
	return &setSpec{
		origin: source.Origin{
			Ref:     source.Ref{Group: gatewayv1.GroupName, Kind: kinds.ListenerSet.Kind.Kind, Namespace: s.Namespace, Name: s.Name},
			Created: s.CreationTimestamp.UTC(),
		},
		parent: source.Ref{
			Group:     string(ptr.Deref(parent.Group, gatewayv1.GroupName)),
			Kind:      string(ptr.Deref(parent.Kind, "Gateway")),
			Namespace: string(ptr.Deref(parent.Namespace, gatewayv1.Namespace(s.Namespace))),
			Name:      string(parent.Name),
		},
		listeners: trimListeners(listeners),
	}, true
}

func (g *Gateway) admitSets(o *resolve.Object, allowed gatewayv1.ListenerNamespaces, ports portMap) {
	rule, err := newNamespaceRule(o.Origin.Namespace, ptr.Deref(allowed.From, gatewayv1.NamespacesFromNone), allowed.Selector)
	if err != nil {
		o.Findf(source.Error, source.CodeInvalid, "spec.allowedListeners.namespaces", "%v; correct it, for until then no ListenerSet attaches", err)
	}
	if err != nil || rule.from == gatewayv1.NamespacesFromNone {
		return
	}
	key := parentKey(g.Gateway)
	sets := setsByGateway.List(o, key)
	slices.SortFunc(sets, func(a, b *setSpec) int { return a.origin.Compare(&b.origin) })
	g.admitted = make(map[source.Ref]conflicts, len(sets))
	for _, set := range sets {
		if rule.admits(o, set.origin.Namespace) {
			g.admitted[set.origin.Ref] = ports.merge(set.origin.Ref, set.listeners)
		}
	}
	for _, accepted := range acceptedSets.List(o, key) {
		g.ListenerSets = append(g.ListenerSets, accepted.set)
	}
}

func (r *resolver) resolveSet(o *resolve.Object) {
	const field = "spec.parentRef"
	spec, ok := setSpecs.Get(o, o.Origin.Namespace, o.Origin.Name)
	if !ok {
		return
	}
	g := &Gateway{Gateway: spec.parent}
	g.Gateway.Source = o.Origin.Source
	refusef := func(reason gatewayv1.ListenerSetConditionReason, format string) {
		g.refuse(o, source.CodeNotAttached, field, fails(reason, fmt.Sprintf(format, spec.parent)))
	}
	var lost conflicts
	switch h, found := hosts.Get(o, spec.parent.Namespace, spec.parent.Name); {
	case spec.parent.GroupKind() != kinds.Gateway.Kind:
		refusef(gatewayv1.ListenerSetReasonInvalid, "%s is not a Gateway of the Gateway API; name one as the parent")
	case !found && hosts.Assumed(o):
		noteAssumed(o, field, spec.parent)
		lost = portMap{}.merge(spec.origin.Ref, spec.listeners)
	case !found:
		refusef(gatewayv1.ListenerSetReasonParentNotAccepted, "%s does not exist; create it or correct the reference")
	default:
		g.Class, g.Controller, g.tls = h.class, h.controller, h.tls
		var admitted bool
		switch lost, admitted = h.admitted[spec.origin.Ref]; {
		case h.excluded:
			exclude(o, g, field)
			return
		case !admitted:
			refusef(gatewayv1.ListenerSetReasonNotAllowed, "%s allows no ListenerSet from this namespace; change its allowedListeners")
		case !h.accepted:
			refusef(gatewayv1.ListenerSetReasonParentNotAccepted, "%s is not accepted; see its findings")
		}
	}
	r.addListeners(o, g, spec.listeners, lost)
	g.publish(o)
}

func noteAssumed(o *resolve.Object, field string, parent source.Ref) {
	o.Findf(source.Note, source.CodeAssumed, field, "%s is assumed to exist and to allow this %s; add it to the files to check it", parent, o.Origin.Kind)
}
