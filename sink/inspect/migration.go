package inspect

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// noteMigration records a move from an ingress class to a Gateway. Either route may be nil.
func (d *differ) noteMigration(old, now *source.IngressValues) {
	if old == nil || now == nil {
		return
	}
	if from, to := addressOf(old), addressOf(now); !from.gateway && to.gateway {
		if d.migrated[to] == nil {
			d.migrated[to] = map[string]*source.IngressValues{}
		}
		d.migrated[to][from.class] = old
	}
}

// doubtMigration notes what belongs to the old controller, and so stays behind though its text is unchanged.
func (d *differ) doubtMigration() {
	vendors := map[string]bool{}
	for to, from := range d.migrated {
		for _, route := range from {
			if vendors[controller.Vendor(route.Entry)] = true; route.Decoded {
				vendors["nginx"] = true
			}
		}
		if classes := slices.DeleteFunc(slices.Sorted(maps.Keys(from)), func(class string) bool { return class == "" }); len(classes) > 1 {
			d.reportObject(ChangeEntry, false, source.Finding{Message: "the classes " + listSome(classes) + " share the " + nameOwner(to.scope()) +
				", so the clients of each reach the routes of all; if that is meant, pass --ignore entry"})
		}
	}
	if len(vendors) == 0 {
		return
	}
	names := func(text string) bool { v := controller.VendorIn(text); return v != "" && vendors[v] }
	for _, o := range d.snapshots[before].foreign {
		f := source.Finding{Origin: o.Ref, File: o.File, Line: o.Line}
		switch {
		case limitsClients(o) && names(o.Name+" "+labels.Set(o.Service.Selector).String()) && !d.gatewayLimitsClients(o):
			f.Message = "this seems to keep some clients from the old controller, and nothing here keeps them from the Gateway"
			d.reportObject(ChangeAccess, false, f)
		case o.Role == foreign.Holder && names(o.Name) && foreign.SpeaksOfAccess(o.Content):
			f.Message = "this seems to restrict access to all routes of the old controller, which does not carry over to the Gateway"
			d.reportObject(ChangeAccess, false, f)
		}
	}
	for _, o := range d.snapshots[after].foreign {
		if name := o.SteeredIngress(); name != "" && len(d.relationsOf(after).ingresses(o.Namespace, name)) == 0 && len(d.relationsOf(before).ingresses(o.Namespace, name)) > 0 {
			d.reportObject(ChangeUnread, false, source.Finding{Origin: o.Ref, File: o.File, Line: o.Line, Message: "this shares out requests by the Ingress " + name + ", which is gone"})
		}
	}
}

func limitsClients(o *foreign.Object) bool {
	return o.Service != nil && o.Service.Type == corev1.ServiceTypeLoadBalancer && (len(o.Service.Admitted()) > 0 || o.Service.InnerAnnotation() != "")
}

// gatewayLimitsClients reports whether the new side seems to have the like of an old load balancer.
func (d *differ) gatewayLimitsClients(old *foreign.Object) bool {
	return slices.ContainsFunc(d.snapshots[after].foreign, func(o *foreign.Object) bool {
		return o.Ref != old.Ref && limitsClients(o) && slices.Equal(o.Service.Admitted(), old.Service.Admitted())
	}) || len(old.Service.Admitted()) == 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(d.migrated)), func(to address) bool { return !to.isInside() })
}

func (r *relations) ingresses(namespace, name string) []*source.IngressValues {
	return slices.DeleteFunc(r.claims.near(&foreign.Object{Ref: source.Ref{Namespace: namespace, Name: name}}), func(route *source.IngressValues) bool {
		return route.Origin.Kind != "Ingress" || route.Origin.Name != name
	})
}
