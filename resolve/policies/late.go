package policies

import (
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A twice is a kind's resolver with the one that it brings. A dialect adds Services, such
// as a default backend, after the first has run, and their policies must hold there too.
type twice struct {
	resolve.Resolver
	late resolve.Resolver
}

func (t twice) Resolvers() []resolve.Resolver { return []resolve.Resolver{t.late} }

func (r *resolver) attachLate(o *resolve.Object) error {
	if len(o.Routes) == 0 || selection.Excluded(o) || !r.byTarget.Has(o, anyTarget) {
		return nil
	}
	a := attacher{resolver: r, o: o}
	earlier, _ := r.usedFact.Get(o.Facts)
	a.used.keys = slices.Clone(earlier.keys)
	for i := range o.Routes {
		route := &o.Routes[i]
		for j := range route.Targets {
			t := &route.Targets[j]
			present := slices.Concat(route.Filters, t.Filters)
			for _, f := range a.ofService(t, present) {
				if (f.Policy != nil || f.IsGuard()) && !slices.ContainsFunc(present, func(p source.Filter) bool { return sameGuard(p, f) }) {
					t.AddFilters(unchecked(f))
				}
			}
		}
		a.dropGuardedPages(route)
	}
	a.record()
	return nil
}

// sameGuard also knows a guard again that a check has found fault with.
func sameGuard(a, b source.Filter) bool {
	return a.IsGuard() && b.IsGuard() && *a.Extension == *b.Extension && (a.Policy == nil || b.Policy == nil || a.Policy.Type == b.Policy.Type)
}

// unchecked makes a policy invalid if it refers to another namespace, since it comes
// too late for the check of grants.
func unchecked(f source.Filter) source.Filter {
	p := f.Policy
	if p == nil || !slices.ContainsFunc(p.Services, func(t source.Target) bool { return t.Namespace != p.Namespace }) &&
		!slices.ContainsFunc(p.Secrets, func(s source.PolicySecret) bool { return s.Namespace != p.Namespace }) {
		return f
	}
	closed := *p
	closed.Invalid = &source.Problem{Code: source.CodeNotPermitted, Message: "the policy of a default backend may refer only to its own namespace"}
	f.Policy = &closed
	return f
}

// dropGuardedPages leaves out the error pages of a Service that has a guard, since they
// would be shown to those whom it keeps out.
func (a *attacher) dropGuardedPages(route *source.IngressValues) {
	guarded := func(f source.Filter) bool {
		if f.Policy == nil || f.Policy.Type != policy.ErrorPages.Name || len(f.Policy.Services) == 0 {
			return false
		}
		filters := a.ofService(&f.Policy.Services[0], nil)
		i := slices.IndexFunc(filters, source.Filter.IsGuard)
		if i >= 0 {
			a.o.Findf(source.Warning, source.CodeUnsupported, "", "the error pages are skipped, since %s guards their Service %s; take them from another",
				filters[i].Extension, f.Policy.Services[0].Name)
		}
		return i >= 0
	}
	if slices.ContainsFunc(route.Filters, guarded) {
		route.Filters = slices.DeleteFunc(slices.Clone(route.Filters), guarded)
	}
}
