package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/source"
)

// compareExternalNames reports the Services that routes lead to, and that stand for
// another host on each side.
func (d *differ) compareExternalNames() {
	var names [sides]map[source.Ref]string
	for s, snapshot := range d.snapshots {
		names[s] = map[source.Ref]string{}
		for _, b := range snapshot.backends {
			names[s][source.Ref{Kind: "Service", Namespace: b.Namespace, Name: b.Name}] = b.ExternalName
		}
	}
	changed := map[source.Ref]string{}
	for _, route := range d.snapshots[after].routes {
		for _, t := range route.Targets {
			ref := source.Ref{Kind: "Service", Namespace: t.Namespace, Name: t.Name}
			old, wasKnown := names[before][ref]
			if now, isKnown := names[after][ref]; wasKnown && isKnown && old != now && t.Resource == nil && d.coversHost(route.Host) {
				changed[ref] = fmt.Sprintf("it led to %s, and now leads to %s", cmp.Or(old, "its pods"), cmp.Or(now, "its pods"))
			}
		}
	}
	if slices.Contains(d.options.Ignore, ChangeBackend) {
		return
	}
	for _, ref := range slices.SortedFunc(maps.Keys(changed), describe.CompareRefs) {
		d.differences = append(d.differences, Difference{Change: ChangeBackend, Object: &source.Finding{
			Code: source.CodeUnmodelled, Severity: source.Warning, Origin: ref, Field: "spec.externalName", Message: changed[ref],
		}})
	}
}

// doubtLostTLS notes the hosts whose Ingresses no longer ask for TLS. Whether a
// controller still answers HTTPS there is its own choice.
func (d *differ) doubtLostTLS() {
	// secure has the hosts of a side, and whether any route for one has TLS or a Gateway.
	var secure [sides]map[string]bool
	for s, snapshot := range d.snapshots {
		secure[s] = map[string]bool{}
		for _, route := range snapshot.routes {
			_, covered := route.Certificate()
			secure[s][route.Host] = secure[s][route.Host] || covered || side(s) == after && route.Listener() != nil
		}
	}
	lost := map[string]*source.IngressValues{}
	for _, route := range d.snapshots[after].routes {
		if known := lost[route.Host]; route.Host != "" && secure[before][route.Host] && !secure[after][route.Host] && d.coversHost(route.Host) &&
			(known == nil || describe.CompareRoutes(route, known) < 0) {
			lost[route.Host] = route
		}
	}
	for host, route := range lost {
		d.doubt(route, "only the old side has TLS for %s, so HTTPS may fail there or get the controller's default certificate", host)
	}
}
