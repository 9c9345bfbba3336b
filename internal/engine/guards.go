package engine

import (
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// liftGuards takes the guards off the routes of a sink that stands behind the
// controller which enforces them.
func (out *outlet) liftGuards(b *sink.Batch) {
	if !out.Unguarded {
		return
	}
	for i := range b.Changes {
		for _, item := range [...]*source.Item{&b.Changes[i].Old, &b.Changes[i].New, &b.Changes[i].Winner} {
			if route := source.RouteOf(*item); route != nil {
				*item = source.Published(route.WithoutGuards())
			}
		}
	}
}

// appendUnapplied adds a finding for each policy on the object's routes that a
// forwarding sink cannot apply. It is no resolver's work, since relayed routes
// meet none.
func (out *outlet) appendUnapplied(findings []source.Finding, o *object) []source.Finding {
	if !out.needs.Forwards {
		return findings
	}
	for _, c := range o.claims {
		route, known := source.RouteOf(c.item), out.needs.Policies
		switch {
		case route == nil:
			continue
		case route.Stream == nil:
		case out.needs.ForwardsStreams:
			known = out.needs.StreamPolicies
		default:
			if out.engine.election.won(c) && out.admit(c.version()).item != nil {
				findings = append(findings, source.Finding{Code: source.CodeUnapplied, Severity: source.Warning, Field: route.Field,
					Message: fmt.Sprintf("the sink %s forwards only HTTP, so nothing serves %s there; use Gateway mode", out.Name, route)})
			}
			continue
		}
		for f := range route.AllFilters() {
			if why := out.cannotApply(f, known); why != "" && out.engine.election.won(c) && out.admit(c.version()).item != nil {
				findings = append(findings, out.unapplied(f, why))
			}
		}
	}
	return findings
}

// cannotApply says why not, or nothing.
func (out *outlet) cannotApply(f *source.Filter, known []string) string {
	switch p := f.Policy; {
	case f.IsGuard() && out.Unguarded:
	case f.IsUnread():
		return "no plugin has read it"
	case p == nil:
	case p.Problem() != nil:
		return "it is invalid, or refers to what cannot be used"
	case !slices.Contains(known, p.Type):
		return "it has no handler for " + p.Type
	case slices.ContainsFunc(p.Secrets, func(s source.PolicySecret) bool { return !s.Data.Loaded() }):
		return "this process does not have its Secret"
	}
	return ""
}

func (out *outlet) unapplied(f *source.Filter, why string) source.Finding {
	if !f.IsGuard() {
		return source.Finding{Code: source.CodeUnapplied, Severity: source.Warning,
			Message: fmt.Sprintf("the sink %s skips the policy %s: %s", out.Name, f.Policy.Type, why)}
	}
	return source.Finding{Code: source.CodeUnapplied, Severity: source.Error, Reason: string(gatewayv1.RouteReasonInvalidKind),
		Message: fmt.Sprintf("the sink %s forwards no request that is behind %s: %s", out.Name, f.Extension, why)}
}
