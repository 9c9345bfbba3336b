package attach

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An HTTPRoute and a GRPCRoute must not overlap in their hostnames on one
// listener. Each records the hostnames that it holds, and yields to an older
// holder of the other kind; a route that has yielded holds nothing against a
// third. That settles, because the oldest never yields.
//
// An HTTPRoute takes part only if some GRPCRoute names its parent.
var (
	grpcByParent = resolve.NewIndex(resolve.NewAdaptedInput(kinds.GRPCRoute, parentKeys), func(keys []string) []string { return keys })

	claimsFact = source.NewAttachment[[]string]("heldHostnames")
	httpClaims = claimsOf(kinds.HTTPRoute)
	grpcClaims = claimsOf(kinds.GRPCRoute)
)

func parentKeys(d *source.Draft) ([]string, bool) {
	if d.Binding == nil {
		return nil, false
	}
	var keys []string
	for _, p := range d.Binding.Parents {
		keys = append(keys, parentKey(source.Ref{Group: p.Group, Kind: p.Kind, Namespace: cmp.Or(p.Namespace, d.Origin.Namespace), Name: p.Name}))
	}
	return keys, true
}

type claimant struct {
	// origin holds only what precedence needs.
	origin source.Origin
	keys   []string
}

func claimsOf(r source.Resource) *resolve.Index[*claimant] {
	return resolve.NewIndex(resolve.NewResolvedInput(r, func(d *source.Draft) (*claimant, bool) {
		keys, ok := claimsFact.Get(d.Facts)
		if !ok {
			return nil, false
		}
		return &claimant{source.Origin{Ref: d.Origin.Ref, Created: d.Origin.Created}, keys}, true
	}), func(c *claimant) []string { return c.keys })
}

// contest drops the doors at which a route of the other kind comes first, and
// returns the parent's answer.
func (a *attempt) contest(i int, p *parent, doors []*door) (*Outcome, []*door) {
	var rivals *resolve.Index[*claimant]
	switch {
	case a.shareHostnames, !p.all.Found: // nothing is known of an assumed parent's listeners
	case len(doors) > 0 && doors[0].entry != nil && controller.Named(controller.NameOf(doors[0].entry)).Hostnames == controller.BothServed:
	case a.o.Is(kinds.GRPCRoute):
		rivals = httpClaims
	case a.o.Is(kinds.HTTPRoute) && grpcByParent.Has(a.o, p.key):
		rivals = grpcClaims
	}
	if rivals == nil {
		return p.acceptance(doors), doors
	}
	kept, message := doors[:0], ""
	for _, d := range doors {
		held, overlapping := a.claimKeys(p, d)
		if rival := a.oldest(rivals, overlapping); rival != a.o.Origin {
			message = fmt.Sprintf("%s comes first with overlapping hostnames on the listener %q of %s; give HTTPRoutes and GRPCRoutes separate hostnames or listeners", rival, d.name, p.ref)
			a.report(i, source.Error, source.CodeConflict, ReasonHostnameConflict, message)
			continue
		}
		kept, a.held = append(kept, d), append(a.held, held...)
	}
	if len(kept) == 0 {
		return p.rejection(ReasonHostnameConflict, "%s", message), nil
	}
	return p.acceptance(kept), kept
}

// oldest returns the oldest among the route itself and the rivals under keys.
func (a *attempt) oldest(rivals *resolve.Index[*claimant], keys []string) *source.Origin {
	oldest := a.o.Origin
	for _, key := range keys {
		for _, rival := range rivals.List(a.o, key) {
			if rival.origin.Compare(oldest) < 0 {
				oldest = &rival.origin
			}
		}
	}
	return oldest
}

// claimKeys returns the keys to file the route under at a door, and those under
// which every overlapping route is filed. A host is "at" its own pattern and
// "below" each broader one, so only routes that do overlap read each other.
func (a *attempt) claimKeys(p *parent, d *door) (held, overlapping []string) {
	key := func(relation, pattern string) string { return source.JoinID(p.key, d.name, relation, pattern) }
	for _, name := range a.hostnames {
		host, ok := a.narrow(d, name)
		if !ok {
			continue
		}
		held = append(held, key("at", host))
		overlapping = append(overlapping, key("at", host), key("below", host))
		for host != "" {
			host = broader(host)
			held = append(held, key("below", host))
			overlapping = append(overlapping, key("at", host))
		}
	}
	return held, overlapping
}

// broader returns the narrowest pattern that covers more than host does.
func broader(host string) string {
	if hostname.IsWildcard(host) {
		host = host[len("*."):]
	}
	if _, domain, ok := strings.Cut(host, "."); ok {
		return "*." + domain
	}
	return ""
}
