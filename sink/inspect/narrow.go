package inspect

import (
	"cmp"
	"slices"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// isNarrowed reports whether only some hosts or entries count.
func (d *differ) isNarrowed() bool {
	return len(d.options.Hosts) > 0 || d.scopes != [sides]memory.Scope{}
}

// A concern says whether the requests that count meet an object.
type concern int

const (
	elsewhere concern = iota
	unknown
	met
)

// concernOf takes an object of one side, or nil.
func (d *differ) concernOf(s side, o *foreign.Object) concern {
	switch {
	case o == nil:
		return elsewhere
	case !d.isNarrowed():
		return met
	case o.Role == foreign.Routes:
		return min(d.concernOfHosts(o), d.concernOfScope(s, o))
	}
	found := unknown
	for _, route := range d.relationsOf(s).claims.near(o) {
		if !leadsThrough(route, o) {
			continue
		}
		if d.coversHost(route.Host) && d.scopes[s].Includes(route) {
			return met
		}
		found = elsewhere
	}
	// Other objects may name it too, as a chain of filters does.
	if found == elsewhere && o.Role == foreign.Part && d.relationsOf(s).named[o.Name] {
		return unknown
	}
	return found
}

// concernOfHosts and concernOfScope take another project's route.
func (d *differ) concernOfHosts(o *foreign.Object) concern {
	switch hosts := o.Hosts(); {
	case len(d.options.Hosts) == 0, slices.ContainsFunc(hosts, d.coversHost):
		return met
	case len(hosts) == 0:
		return unknown
	}
	return elsewhere
}

// concernOfScope goes by the class or the Gateway that it names, else by its proxy, and else by its hosts.
func (d *differ) concernOfScope(s side, o *foreign.Object) concern {
	scope, entries, vendor := d.scopes[s], o.Entries(), controller.VendorIn(o.Group)
	if scope.Class == "" && scope.Gateway == "" || slices.Contains(entries, cmp.Or(scope.Gateway, scope.Class)) {
		return met
	}
	switch r := d.relationsOf(s); {
	case len(entries) > 0:
		return elsewhere
	case vendor != "" && r.vendors[vendor]:
		return met
	case vendor != "" && !r.vendors[""]:
		return elsewhere
	case slices.ContainsFunc(o.Hosts(), func(host string) bool { return r.hosts[host] }):
		return met
	}
	return unknown
}

// leadsThrough reports whether an object is a route's class or Gateway, a policy on the
// route or its Gateway, or a filter or a backend that it names.
func leadsThrough(route *source.IngressValues, o *foreign.Object) bool {
	at := addressOf(route)
	is := func(kind, namespace, name string) bool {
		switch kind {
		case "GatewayClass", "IngressClass":
			return at.class == name && at.gateway == (kind == "GatewayClass")
		case "Gateway":
			return at.name == source.ListenerName{Namespace: namespace, Gateway: name}
		}
		return plainRef(route.Origin.Ref) == source.Ref{Kind: kind, Namespace: namespace, Name: name}
	}
	return is(o.Kind, o.Namespace, o.Name) || namesObject(route, o) ||
		slices.ContainsFunc(o.Targets, func(t foreign.Target) bool { return is(t.Kind, cmp.Or(t.Namespace, o.Namespace), t.Name) })
}

func namesObject(route *source.IngressValues, o *foreign.Object) bool {
	for ref := range foreign.NamedBy(route) {
		if ref == o.Ref {
			return true
		}
	}
	return o.IsNamedIn(route.Origin)
}
