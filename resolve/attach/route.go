package attach

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	otherKind = &Outcome{Excluded: true}
	anyName   = []string{""}
)

// An attempt is the work of attaching one route.
type attempt struct {
	*resolver
	o *resolve.Object
	// hostnames has the empty pattern for a route without any.
	hostnames []string
	// why is the first reason that a parent has for not serving the route.
	why string
	// held are the keys under which routes of the other kind find this one.
	held []string
	// routes counts those that the parents so far give.
	routes int
}

func (r *resolver) resolveRoute(o *resolve.Object) {
	a := attempt{resolver: r, o: o, hostnames: o.Binding.Hostnames}
	if len(a.hostnames) == 0 {
		a.hostnames = anyName
	}
	parents := make([]Parent, len(o.Binding.Parents))
	served, scratch := make([]*door, 0, 8), make([]*door, 0, 8)
	excluded := 0
	for i := range parents {
		outcome, doors := a.attach(i, scratch)
		parents[i] = Parent{&o.Binding.Parents[i], outcome}
		if outcome.Excluded {
			excluded++
		}
		for _, d := range doors {
			if d.entry == nil {
				a.report(i, source.Error, source.CodeNotAttached, "", d.unserved)
			} else if !slices.Contains(served, d) {
				served = append(served, d)
			}
		}
	}
	ParentsFact.Set(&o.Facts, parents)
	if a.held != nil {
		claimsFact.Set(&o.Facts, a.held)
	}
	switch {
	case len(parents) == 0:
		a.why = "the route has no parent"
		o.Findf(source.Warning, source.CodeNotAttached, "spec.parentRefs", "%s; name a Gateway in parentRefs", a.why)
	case excluded == len(parents):
		selection.Exclude(o)
	}
	if len(served) == 0 {
		selection.Detach(o, a.why)
	} else {
		a.spread(served)
	}
}

func parentField(i int) string { return "spec.parentRefs[" + strconv.Itoa(i) + "]" }

func (a *attempt) report(i int, severity source.Severity, code source.Code, reason, message string) {
	a.o.Findf(severity, code, parentField(i), "%s", message).Reason = reason
	if a.why == "" {
		a.why = message
	}
}

// attach returns the answer of the i-th parent, and appends to doors those that
// the route is attached to.
func (a *attempt) attach(i int, doors []*door) (*Outcome, []*door) {
	ref := &a.o.Binding.Parents[i]
	p, outcome := a.find(i, ref)
	if p == nil {
		return outcome, nil
	}
	if outcome = p.closed; outcome == nil {
		doors, outcome = a.admit(p, ref, doors)
	}
	switch {
	case outcome == nil:
		if outcome = a.afford(i, p, doors); outcome != nil {
			return outcome, nil
		}
		return a.contest(i, p, doors)
	case outcome.Excluded:
		a.report(i, source.Note, source.CodeNotAttached, "", fmt.Sprintf("this feed does not serve the class of %s", p.ref))
	default:
		a.report(i, source.Error, source.CodeNotAttached, outcome.Accepted.Reason, outcome.Accepted.Message)
	}
	return outcome, nil
}

// find returns the parent, or else reports why there is none.
func (a *attempt) find(i int, ref *source.ParentRef) (*parent, *Outcome) {
	to := source.Ref{Source: a.o.Origin.Source, Group: ref.Group, Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, a.o.Origin.Namespace), Name: ref.Name}
	var parents *resolve.Input[*parent]
	switch kind := to.GroupKind(); {
	case kind == kinds.Gateway.Kind:
		parents = gatewayParents
	case kind == kinds.ListenerSet.Kind:
		parents = setParents
	case kind.Group == gatewayv1.GroupName && !strings.HasSuffix(kind.Kind, "Route"):
		// Some gateways delegate from one route to another, but this is a slip.
		return nil, a.missing(i, fmt.Sprintf("the group %s has no parent of the kind %q; use Gateway or ListenerSet, or set the group", kind.Group, kind.Kind))
	default:
		a.report(i, source.Note, source.CodeUnsupported, "", fmt.Sprintf("the parent %s is not a Gateway or a ListenerSet, and is left to its own controller", to))
		return nil, otherKind
	}
	if p, found := parents.Get(a.o, to.Namespace, to.Name); found {
		return p, nil
	}
	if !parents.Assumed(a.o) {
		return nil, a.missing(i, fmt.Sprintf("%s does not exist; create it or correct the reference", to))
	}
	noteAssumed(a.o, parentField(i), to)
	return a.standIns.Get(standIn{to, ref.SectionName, ref.Port}, a.buildStandIn), nil
}

func (a *attempt) missing(i int, message string) *Outcome {
	c := fails(gatewayv1.RouteReasonNoMatchingParent, message)
	a.report(i, source.Error, source.CodeNotAttached, c.Reason, c.Message)
	return &Outcome{Accepted: c}
}

// admit appends the doors that let the route in. If there is none, it returns
// the rejection of the door that came closest.
func (a *attempt) admit(p *parent, ref *source.ParentRef, doors []*door) ([]*door, *Outcome) {
	var named, ofKind, allowing *door
	for i := range p.doors {
		d := &p.doors[i]
		if !d.named(ref) {
			continue
		}
		if named = d; !d.takes(a.o.Origin.GroupKind()) {
			continue
		}
		covered := slices.ContainsFunc(a.hostnames, d.covers)
		if ofKind == nil || covered {
			ofKind = d
		}
		if !d.from.admits(a.o, a.o.Origin.Namespace) {
			continue
		}
		if allowing = d; covered {
			doors = append(doors, d)
		}
	}
	switch {
	case len(doors) > 0:
		return doors, nil
	case allowing != nil:
		return nil, p.rejection(gatewayv1.RouteReasonNoMatchingListenerHostname,
			"no listener of %s that allows the route covers any of its hostnames (%q has %s); change the hostnames or add a listener", p.ref, allowing.name, allowing.hostname)
	case ofKind != nil:
		return nil, p.rejection(gatewayv1.RouteReasonNotAllowedByListeners,
			"the listener %q of %s allows routes from %s, which leaves out %q; change its allowedRoutes or the route's namespace", ofKind.name, p.ref, &ofKind.from, a.o.Origin.Namespace)
	case named != nil:
		return nil, p.rejection(gatewayv1.RouteReasonNotAllowedByListeners,
			"the listener %q of %s does not take the kind %s; attach to a listener whose protocol and allowedRoutes do", named.name, p.ref, a.o.Origin.Kind)
	}
	wanted := ""
	if ref.SectionName != "" {
		wanted = " " + strconv.Quote(ref.SectionName)
	}
	if ref.Port != 0 {
		wanted += " on the port " + strconv.Itoa(int(ref.Port))
	}
	return nil, p.rejection(gatewayv1.RouteReasonNoMatchingParent, "%s has no listener%s; add it or correct the reference", p.ref, wanted)
}

func (d *door) covers(host string) bool {
	_, ok := hostname.Intersect(d.hostname, host)
	return ok
}

// narrow returns the host that a route for host has at a door. Where several of
// the object's hostnames narrow to the listener's, only the first does.
func (a *attempt) narrow(d *door, host string) (string, bool) {
	narrowed, ok := hostname.Intersect(d.hostname, host)
	if ok && narrowed == d.hostname && len(a.hostnames) > 1 {
		earlier := a.hostnames[:max(slices.Index(a.hostnames, host), 0)]
		ok = !slices.ContainsFunc(earlier, func(h string) bool { return hostname.Matches(h, true, d.hostname) })
	}
	return narrowed, ok
}

// spread gives each route to every door that covers its host.
func (a *attempt) spread(doors []*door) {
	routes := a.o.Routes[:0] // with one door, each route gives at most one
	if len(doors) > 1 {
		routes = make([]source.IngressValues, 0, len(a.o.Routes)*min(len(doors), 2))
	}
	for _, route := range a.o.Routes {
		first, covered := len(routes), false
		for _, d := range doors {
			covered = covered || d.covers(route.Host)
			host, ok := a.narrow(d, route.Host)
			if !ok {
				continue
			}
			served := route
			if len(routes) > first {
				served = route.Clone()
			}
			served.Entry, served.Host, served.AnyDepth = d.entry, host, hostname.IsWildcard(host)
			routes = append(routes, served)
		}
		if !covered {
			route.Unattached = "no listener that serves the route covers the hostname " + route.Host
			routes = append(routes, route)
			if a.why == "" { // otherwise it may be meant for the parent that does not serve it
				a.o.Findf(source.Warning, source.CodeNotAttached, "spec.hostnames", "%s; remove it or add a listener", route.Unattached)
			}
		}
	}
	a.o.Routes = routes
}
