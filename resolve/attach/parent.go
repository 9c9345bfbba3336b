package attach

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	gatewayParents = resolve.NewResolvedInput(kinds.Gateway, trimParent)
	setParents     = resolve.NewResolvedInput(kinds.ListenerSet, trimParent)
)

// A parent is a Gateway or a ListenerSet as routes see it.
type parent struct {
	ref source.Ref
	key string
	// closed, if set, is the answer to every route.
	closed *Outcome
	// all is the answer to a route that attaches to every door.
	all   *Outcome
	doors []door
}

// A door is a listener as routes see it.
type door struct {
	name, hostname string
	port           int32
	kinds          []source.Kind
	from           namespaceRule
	// entry is nil if the listener is not served, and unserved says why.
	entry    *source.Entry
	unserved string
	// alone is the answer to a route that attaches to this door only.
	alone *Outcome
}

func trimParent(d *source.Draft) (*parent, bool) {
	g, ok := GatewayFact.Get(d.Facts)
	if !ok {
		return nil, false
	}
	p := &parent{ref: d.Origin.Ref, key: parentKey(d.Origin.Ref)}
	switch {
	case g.Excluded:
		p.closed = &Outcome{Controller: g.Controller, Found: true, Excluded: true}
		return p, true
	case g.refusal != nil && p.ref != g.Gateway:
		p.closed = &Outcome{Controller: g.Controller, Found: true, Accepted: fails(gatewayv1.RouteReasonNoMatchingParent,
			fmt.Sprintf("%s is not attached to its Gateway: %s", p.ref, g.refusal.Message))}
		return p, true
	}
	names := make([]string, len(g.Listeners))
	p.all = &Outcome{Controller: g.Controller, Found: true, Accepted: holds(gatewayv1.RouteReasonAccepted, ""), Listeners: names}
	p.doors = make([]door, len(g.Listeners))
	for i := range g.Listeners {
		l, door := &g.Listeners[i], &p.doors[i]
		names[i] = l.Name
		door.name, door.hostname, door.port, door.kinds, door.from = l.Name, l.Hostname, l.Port, l.SupportedKinds, l.from
		door.alone = p.accepting(names[i : i+1 : i+1])
		switch door.entry, _ = entryOf(d.Items, l); {
		case door.entry != nil:
		case g.refusal != nil:
			door.unserved = fmt.Sprintf("%s is not accepted: %s", p.ref, g.refusal.Message)
		case !l.Accepted.Status:
			door.unserved = fmt.Sprintf("the listener %q of %s is not accepted: %s", l.Name, p.ref, l.Accepted.Message)
		default:
			door.unserved = fmt.Sprintf("a plugin has dropped the listener %q of %s; see that object's findings", l.Name, p.ref)
		}
	}
	return p, true
}

func (p *parent) accepting(listeners []string) *Outcome {
	outcome := *p.all
	outcome.Listeners = listeners
	return &outcome
}

// acceptance returns the answer to a route that attaches to some of p's doors.
func (p *parent) acceptance(doors []*door) *Outcome {
	switch len(doors) {
	case len(p.doors):
		return p.all
	case 1:
		return doors[0].alone
	}
	names := make([]string, len(doors))
	for i, d := range doors {
		names[i] = d.name
	}
	return p.accepting(names)
}

func (p *parent) rejection(reason gatewayv1.RouteConditionReason, format string, args ...any) *Outcome {
	return &Outcome{Controller: p.all.Controller, Found: p.all.Found, Accepted: fails(reason, fmt.Sprintf(format, args...))}
}

func (d *door) named(ref *source.ParentRef) bool {
	return (ref.SectionName == "" || ref.SectionName == d.name) && (ref.Port == 0 || ref.Port == d.port)
}

func (d *door) takes(kind source.Kind) bool { return slices.Contains(d.kinds, kind) }

// A standIn identifies the parent that is assumed for a parentRef.
type standIn struct {
	ref     source.Ref
	section string
	port    int32
}

func (r *resolver) buildStandIn(s standIn) *parent {
	all := slices.Concat(r.routeKinds, []source.Kind{kinds.TLSRoute.Kind, kinds.TCPRoute.Kind, kinds.UDPRoute.Kind})
	return &parent{ref: s.ref, key: parentKey(s.ref), all: &Outcome{Accepted: holds(gatewayv1.RouteReasonAccepted, "")}, doors: []door{{
		name: s.section, port: s.port, kinds: all, from: namespaceRule{from: gatewayv1.NamespacesFromAll},
		entry: &source.Entry{Listener: &source.Listener{Gateway: s.ref, Parent: s.ref, Name: s.section, Port: s.port, Assumed: true}},
	}}}
}
