package status

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// maxParents is the most that a route's status may list.
const maxParents = 32

// routes reports on one kind of Gateway API route.
type routes struct{ entryList }

func newRoutes(controller string) routes {
	owned := conditionTypes{accepted, resolvedRefs, string(gatewayv1.RouteConditionPartiallyInvalid)}
	return routes{entryList{controller, "parents", "parentRef", maxParents, owned}}
}

// observe does not count the routes of an invalid rule, which stay only to refuse its requests.
func (routes) observe(o *resolve.Object, seen *observation) {
	dropped := errorsIn(o.Findings, dropsRule)
	seen.routeless = !slices.ContainsFunc(o.Routes, func(route source.IngressValues) bool {
		return !slices.ContainsFunc(dropped, func(f source.Finding) bool { return ruleOf(f.Field) == ruleOf(route.Field) })
	})
}

func ruleOf(field string) string {
	rule, _, _ := strings.Cut(field, "]")
	return rule
}

func isOwn(p attach.Parent, controller string) bool { return p.Controller == controller && !p.Excluded }

func (k routes) want(r *sink.Report, seen *observation) (update, bool) {
	parents, _ := attach.ParentsFact.Get(r.Facts)
	var entries []entry
	var unserved []source.ParentRef
	for _, p := range parents {
		if p.Controller == k.controller && p.Excluded {
			unserved = append(unserved, *p.Ref)
		}
		if isOwn(p, k.controller) && !slices.ContainsFunc(entries, func(e entry) bool { return e.Ref == *p.Ref }) {
			entries = append(entries, entry{*p.Ref, conditionsAt(p, r, seen.routeless)})
		}
	}
	u := k.update(entries)
	u.keep = unserved
	return u, len(entries) > 0
}

func conditionsAt(p attach.Parent, r *sink.Report, routeless bool) []metav1.Condition {
	acceptance, references := p.Accepted, holds(resolvedRefs)
	if rejection, ok := rejectionOf(r.Findings, routeless); ok && acceptance.Status {
		acceptance = rejection
	}
	if broken := errorsIn(r.Findings, isBrokenReference); len(broken) > 0 {
		references = fails(broken[0].Reason, describe(broken))
	}
	generation := r.Origin.Generation
	conditions := []metav1.Condition{condition(accepted, acceptance, generation), condition(resolvedRefs, references, generation)}
	if dropped := errorsIn(r.Findings, dropsRule); len(dropped) > 0 && acceptance.Status {
		// The Gateway API prescribes how the message begins.
		partly := attach.Condition{Status: true, Reason: dropped[0].Reason, Message: "Dropped Rule: " + describe(dropped)}
		conditions = append(conditions, condition(gatewayv1.RouteConditionPartiallyInvalid, partly, generation))
	}
	return conditions
}

// rejectionOf says why no parent can accept a route, if that is so.
func rejectionOf(findings []source.Finding, routeless bool) (attach.Condition, bool) {
	causes := errorsIn(findings, func(f source.Finding) bool {
		return f.Code == source.CodePluginFailed || routeless && isUnsupported(f)
	})
	if len(causes) == 0 {
		return attach.Condition{}, false
	}
	return fails(reasonOf(causes[0]), describe(causes)), true
}

func errorsIn(findings []source.Finding, keep func(source.Finding) bool) (kept []source.Finding) {
	for _, f := range findings {
		// An unread filter is a warning to others, and a fault to the controller that has to apply it.
		if (f.Severity == source.Error || f.Code == source.CodeUnsupported && f.Reason != "") && keep(f) {
			kept = append(kept, f)
		}
	}
	return kept
}

func isBrokenReference(f source.Finding) bool {
	return slices.Contains([]gatewayv1.RouteConditionReason{
		gatewayv1.RouteReasonBackendNotFound, gatewayv1.RouteReasonInvalidKind,
		gatewayv1.RouteReasonRefNotPermitted, gatewayv1.RouteReasonUnsupportedProtocol,
	}, gatewayv1.RouteConditionReason(f.Reason))
}

func isUnsupported(f source.Finding) bool {
	return f.Reason == string(gatewayv1.RouteReasonUnsupportedValue) || f.Reason == string(gatewayv1.RouteReasonIncompatibleFilters)
}

func dropsRule(f source.Finding) bool {
	return isUnsupported(f) && strings.HasPrefix(f.Field, "spec.rules[")
}
