package policies

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An attacher gives the routes of one object their policies.
type attacher struct {
	*resolver
	o    *resolve.Object
	used usage
}

func (r *resolver) attach(o *resolve.Object) {
	if len(o.Routes) == 0 || selection.Excluded(o) {
		return
	}
	a := attacher{resolver: r, o: o}
	o.Understand(a.named)
	if r.byTarget.Has(o, anyTarget) {
		a.attachTargeting()
	}
	a.record()
}

func (a *attacher) record() {
	if len(a.used.keys) > 0 {
		a.used.keys = slices.Compact(slices.Sorted(slices.Values(a.used.keys)))
		a.used.ancestors = policystate.AncestorsOf(a.o.Routes)
		a.usedFact.Set(&a.o.Facts, a.used)
	}
}

// named returns the policies of the object that an extensionRef names.
func (a *attacher) named(e source.Extension) []source.Filter {
	if (source.Kind{Group: e.Group, Kind: e.Kind}) != a.resource.Kind {
		return nil
	}
	switch d, found := a.definitions.Get(a.o, a.o.Origin.Namespace, e.Name); {
	case found:
		a.use(d, target{})
		return d.filters
	case a.definitions.Assumed(a.o):
		return nil // what it says is not known
	}
	return a.fail(e, gatewayv1.RouteReasonBackendNotFound, "%s %s/%s does not exist; create it or correct the name", e.Kind, a.o.Origin.Namespace, e.Name)
}

func (a *attacher) fail(e source.Extension, reason gatewayv1.RouteConditionReason, format string, args ...any) []source.Filter {
	why := &source.Problem{Code: source.CodeInvalid, Message: fmt.Sprintf(format, args...)}
	a.o.Findf(source.Error, why.Code, "", "%s", why.Message).Reason = string(reason)
	return invalid(a.types, e, why)
}

// use notes that the object has d, through one of its targets or by its name.
func (a *attacher) use(d *definition, t target) {
	if d.invalid != nil {
		a.fail(d.extension(), gatewayv1.RouteReasonInvalidKind, "%s is invalid; correct it", d.origin.Ref)
	}
	if !isParent(t) { // the status reads those for itself, however many routes they have
		a.used.keys = append(a.used.keys, d.usageKey(target{}), d.usageKey(t))
	}
}

func (a *attacher) attachTargeting() {
	o := a.o
	mistyped := a.mistypedRules()
	for i := range o.Routes {
		route := &o.Routes[i]
		route.AddFilters(mistyped...)
		parents := []place{{o.Origin.Ref, route.Name}}
		if l := route.Listener(); l != nil {
			parents = append(parents, place{l.Parent, l.Name})
			if l.Parent != l.Gateway {
				parents = append(parents, place{ref: l.Gateway})
			}
		}
		for _, p := range parents {
			route.AddFilters(a.targeting(p, route.Filters)...)
		}
		for j := range route.Targets {
			t := &route.Targets[j]
			t.AddFilters(a.ofService(t, slices.Concat(route.Filters, t.Filters))...)
		}
	}
}

// ofService is targeting for the Service of a target, if that is one.
func (a *attacher) ofService(t *source.Target, nearer []source.Filter) []source.Filter {
	if t.Type == source.TargetName || t.Resource != nil {
		return nil
	}
	return a.targeting(place{source.Ref{Kind: kinds.Service.Kind.Kind, Namespace: t.Namespace, Name: t.Name}, wholeService}, nearer)
}

// A place is an object, and the section of it that a route belongs to, if any.
type place struct {
	ref     source.Ref
	section string
}

// wholeService stands for every section, since a Service's ports are not told apart.
const wholeService = "*"

// targeting returns the policies that aim at a place, the section's first, without
// those that the nearer ones make needless.
func (a *attacher) targeting(p place, nearer []source.Filter) (filters []source.Filter) {
	all := a.byTarget.List(a.o, keyOf(p.ref))
	for _, ofSection := range [...]bool{true, false} {
		for _, d := range all {
			for _, t := range d.targets {
				if keyOf(t.in(d.origin.Namespace)) != keyOf(p.ref) || (t.SectionName != "") != ofSection ||
					ofSection && t.SectionName != p.section && p.section != wholeService {
					continue
				}
				a.use(d, t)
				for _, f := range d.filters {
					if d.rival(all, t, f) == nil && !covered(f, nearer) && !covered(f, filters) {
						filters = append(filters, f)
					}
				}
			}
		}
	}
	return filters
}

// covered reports whether there is tuning of f's type already, or the very same guard.
func covered(f source.Filter, present []source.Filter) bool {
	return f.Policy != nil && slices.ContainsFunc(present, func(p source.Filter) bool {
		return p.Policy != nil && p.Policy.Type == f.Policy.Type && (!f.IsGuard() || p.Policy.Meaning() == f.Policy.Meaning())
	})
}

// mistypedRules closes the object if a guard aims at a rule that it lacks, since
// the rule that was meant would otherwise be open.
func (a *attacher) mistypedRules() (filters []source.Filter) {
	self := keyOf(a.o.Origin.Ref)
	for _, d := range a.byTarget.List(a.o, self) {
		for _, t := range d.targets {
			if t.SectionName != "" && keyOf(t.in(d.origin.Namespace)) == self && slices.ContainsFunc(d.filters, source.Filter.IsGuard) &&
				!slices.ContainsFunc(a.o.Routes, func(route source.IngressValues) bool { return route.Name == t.SectionName }) {
				a.use(d, target{})
				filters = append(filters, a.fail(d.extension(), gatewayv1.RouteReasonInvalidKind,
					"%s guards the rule %q, which this object lacks, so all its requests fail; correct the name", d.origin.Ref, t.SectionName)...)
			}
		}
	}
	return filters
}
