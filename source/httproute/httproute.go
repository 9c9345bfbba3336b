// Package httproute turns HTTPRoutes into routes: one for each hostname and
// each match of each rule.
//
// The adapter fills in the CRD's defaults and applies its rules, so an object
// means the same in a file as in a cluster. A fault drops its own hostname or
// rule alone, with a finding. A backend that cannot be used stays as an invalid
// target, and a filter that routefeed does not model stays as a
// [source.Extension], so that their requests fail rather than go elsewhere.
package httproute

import (
	"errors"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/internal/gatewayapi"
	"github.com/routefeed/routefeed/source/kinds"
)

// New returns the adapter for HTTPRoutes.
func New() source.Adapter { return source.NewAdapter(kinds.HTTPRoute, adapt) }

// The CRD's defaults: one rule, and one match that takes everything.
var (
	defaultRules   = make([]gatewayv1.HTTPRouteRule, 1)
	defaultMatches = make([]gatewayv1.HTTPRouteMatch, 1)
)

func adapt(obj *gatewayv1.HTTPRoute, d *source.Draft) error {
	rules := obj.Spec.Rules
	if rules == nil {
		rules = defaultRules
	}
	count := 0
	for i := range rules {
		count += len(matchesOf(&rules[i]))
	}
	route := gatewayapi.NewRoute(d, obj.Namespace, &obj.Spec.CommonRouteSpec, obj.Spec.Hostnames, count)
	if len(rules) == 0 {
		route.Check(field.Spec.Child("rules"), errors.New("the list is empty; add a rule"))
	}
	for i := range rules {
		addRule(&route, obj.Name, i, &rules[i])
	}
	return nil
}

func matchesOf(rule *gatewayv1.HTTPRouteRule) []gatewayv1.HTTPRouteMatch {
	if len(rule.Matches) == 0 {
		return defaultMatches
	}
	return rule.Matches
}

func addRule(route *gatewayapi.Route, name string, index int, spec *gatewayv1.HTTPRouteRule) {
	matches := matchesOf(spec)
	r := route.Rule(index, spec.Name, len(matches))
	for i := range matches {
		at := r.At.Child("matches").Index(i)
		r.Match(at, match(&r, at, &matches[i]))
	}
	action := gatewayapi.Action{
		Filters:  r.Filters(r.At, spec.Filters),
		Targets:  r.Targets(spec.BackendRefs),
		Timeouts: timeouts(&r, spec.Timeouts),
		Retry:    retry(&r, spec.Retry),
	}
	if i := slices.IndexFunc(action.Filters, func(f source.Filter) bool { return f.Redirect != nil }); i >= 0 && len(spec.BackendRefs) > 0 {
		r.Incompatible(r.At.Child("filters").Index(i), "a redirect answers the request itself; remove it or the backendRefs")
	}
	action.Filters = append(action.Filters, r.SessionPersistence(name, spec.SessionPersistence)...)
	r.Finish(action)
}
