package inspect

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// relations spare each changed object a pass over all that one side has.
type relations struct {
	claims, routes routeIndex
	kinds          map[string]bool
	// routing has other projects' routes by kind and name, and named all that their objects may refer to.
	routing map[source.Ref]bool
	named   map[string]bool
	guards  map[foreign.Mention]bool
	// hosts and vendors are those of the routes in the scope, with "" for an unknown vendor.
	hosts, vendors map[string]bool
}

func (d *differ) relationsOf(s side) *relations {
	if d.relations[s] != nil {
		return d.relations[s]
	}
	r := &relations{
		claims: indexRoutes(d.snapshots[s].claims), routes: indexRoutes(d.snapshots[s].routes), kinds: map[string]bool{}, routing: map[source.Ref]bool{},
		named: map[string]bool{}, guards: map[foreign.Mention]bool{}, hosts: map[string]bool{}, vendors: map[string]bool{},
	}
	entries := map[*source.Entry]bool{}
	for route := range d.snapshots[s].served {
		r.hosts[route.Host], entries[route.Entry] = true, true
	}
	for entry := range entries {
		r.vendors[controller.Vendor(entry)] = true
	}
	for _, o := range d.snapshots[s].foreign {
		if r.kinds[o.Kind] = true; o.Role == foreign.Routes {
			r.routing[source.Ref{Kind: o.Kind, Name: o.Name}] = true
		}
		if o.Guard {
			r.guards[foreign.Mention{Kind: o.Kind, Name: o.Name}] = true
		}
		for _, name := range o.Names() {
			r.named[name] = true
		}
	}
	d.relations[s] = r
	return r
}

// A routeIndex has routes by the names of their objects, Gateways, classes, filters and backends.
type routeIndex map[types.NamespacedName][]*source.IngressValues

func indexRoutes(routes []*source.IngressValues) routeIndex {
	index := routeIndex{}
	for _, route := range routes {
		add := func(namespace, name string) {
			key := types.NamespacedName{Namespace: namespace, Name: name}
			index[key] = append(index[key], route)
		}
		at := addressOf(route)
		add("", at.class)
		add(at.name.Namespace, at.name.Gateway)
		add(route.Origin.Namespace, route.Origin.Name)
		for ref := range foreign.NamedBy(route) {
			add(ref.Namespace, ref.Name)
		}
		for _, label := range foreign.FilterLabels(route.Origin) {
			add("", label)
		}
	}
	return index
}

// near returns all routes that may lead through o, and some others.
func (index routeIndex) near(o *foreign.Object) []*source.IngressValues {
	routes := slices.Concat(index[types.NamespacedName{Namespace: o.Namespace, Name: o.Name}], index[types.NamespacedName{Name: o.FilterLabel()}])
	for _, t := range o.Targets {
		key := types.NamespacedName{Namespace: cmp.Or(t.Namespace, o.Namespace), Name: t.Name}
		if t.Kind == "GatewayClass" || t.Kind == "IngressClass" {
			key.Namespace = ""
		}
		routes = append(routes, index[key]...)
	}
	return routes
}
