package gatewayapi

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// A Rule collects one rule's routes. Add its matches, then convert its filters
// and backends, then call [Rule.Finish]. A fault anywhere drops all its routes,
// but the work goes on, so that every fault is reported at once.
type Rule struct {
	// At locates the rule.
	At *field.Path
	// GRPC limits the filters to those of a GRPCRoute.
	GRPC bool

	route    *Route
	name     string
	first    int // of its routes in the draft
	matches  int
	isPrefix bool // of the last match
	dropped  bool
}

// An Action is what a rule does with the requests that it matches.
type Action struct {
	Targets  []source.Target
	Filters  []source.Filter
	Timeouts source.Timeouts
	Retry    *source.Retry
}

// Rule starts the rule with this index, which has that many matches.
func (r *Route) Rule(index int, name *gatewayv1.SectionName, matches int) Rule {
	rule := Rule{At: field.Spec.Child("rules").Index(index), route: r, first: len(r.d.Routes)}
	switch {
	case index >= maxItems:
		rule.Check(rule.At, fmt.Errorf("a route has at most %d rules; move this one to another route", maxItems))
	case matches > maxRuleMatches:
		rule.Check(rule.At.Child("matches"), limit(matches, maxRuleMatches))
	case r.matches+matches > maxRouteMatches:
		rule.Check(rule.At, fmt.Errorf("a route has at most %d matches in all; move this rule to another route", maxRouteMatches))
	default:
		r.matches += matches
	}
	if name != nil && rule.Check(rule.At.Child("name"), validate.Name(string(*name))) && !rule.dropped {
		rule.name = string(*name)
		if slices.Contains(r.names, rule.name) {
			r.warn(rule.At.Child("name"), "an earlier rule is also named %q; give each its own name", rule.name)
		}
		r.names = append(r.names, rule.name)
	}
	return rule
}

// Match adds a route with this match for each hostname.
func (r *Rule) Match(at *field.Path, match source.IngressValues) {
	r.matches++
	r.isPrefix = match.PathType == source.PathPrefix
	if r.dropped {
		return
	}
	match.Name, match.Field = r.name, at.String()
	for _, host := range r.route.hosts {
		match.Host, match.AnyDepth = host, hostname.IsWildcard(host)
		r.route.d.Routes = append(r.route.d.Routes, match)
	}
}

// Finish gives the rule's routes their action, which they share, or takes them
// back if the rule is dropped.
func (r *Rule) Finish(a Action) {
	d := r.route.d
	if r.dropped {
		d.Routes = slices.Delete(d.Routes, r.first, len(d.Routes))
	}
	for i := r.first; i < len(d.Routes); i++ {
		v := &d.Routes[i]
		v.Targets, v.Filters, v.Timeouts, v.Retry = a.Targets, a.Filters, a.Timeouts, a.Retry
	}
}

// Check reports whether err is nil, and otherwise drops the rule for it.
func (r *Rule) Check(at *field.Path, err error) bool {
	if err != nil {
		r.drop(at, gatewayv1.RouteReasonUnsupportedValue, err.Error())
	}
	return err == nil
}

// Limit drops the rule if the list at has more entries than most lists may.
func (r *Rule) Limit(at *field.Path, entries int) bool { return r.Check(at, limit(entries, maxItems)) }

// Incompatible drops the rule for a filter that cannot go with the rest of it.
func (r *Rule) Incompatible(at *field.Path, message string) {
	r.drop(at, gatewayv1.RouteReasonIncompatibleFilters, message)
}

func (r *Rule) drop(at *field.Path, reason gatewayv1.RouteConditionReason, message string) {
	r.dropped = true
	r.route.d.Findf(source.Error, source.CodeInvalid, at.String(), "%s (the rule is dropped)", message).Reason = string(reason)
}

// OneOf checks the value of an enumeration.
func OneOf[S ~string](value S, choices ...string) error {
	if slices.Contains(choices, string(value)) {
		return nil
	}
	return fmt.Errorf("%q is not supported; use one of %s", value, strings.Join(choices, ", "))
}

// Length checks that a value has no more bytes than most.
func Length(value string, most int) error {
	if len(value) > most {
		return fmt.Errorf("%d characters are too many; use at most %d", len(value), most)
	}
	return nil
}

// Pattern checks a regular expression.
func Pattern(expr string) error {
	if _, err := pattern.Compile(expr); err != nil {
		// The parser's error holds a part of expr as it is.
		return fmt.Errorf("%q is no usable RE2 expression: %q", expr, strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return nil
}

// Methods are those that a route may name.
var Methods = []string{"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"}

// MaxPathLength bounds paths, and the names of gRPC services and methods.
const MaxPathLength = 1024
