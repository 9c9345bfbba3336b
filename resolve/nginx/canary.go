package nginx

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// canaryRules say which requests go to a canary: the first test that a request
// meets decides, and otherwise the weight.
type canaryRules struct {
	tests         []canaryTest
	weight, total int32
	// legacyAffinity lets the rules move a client that has a session.
	legacyAffinity bool
}

type canaryTest struct {
	header   source.Predicate
	toCanary bool
}

// canary returns nil for an Ingress that is no canary.
func (a keys) canary() *canaryRules {
	rules := &canaryRules{tests: append(a.headerTests(), a.cookieTests()...), legacyAffinity: a.text("affinity-canary-behavior") == "legacy"}
	rules.total = a.number("canary-weight-total", 100, math.MaxInt32, 100)
	if rules.weight = a.number("canary-weight", 0, math.MaxInt32, 0); rules.weight > rules.total {
		a.ignore("canary-weight", "%d is more than the total of %d, so the canary gets all requests", rules.weight, rules.total)
		rules.weight = rules.total
	}
	if !a.flag("canary", false) {
		if rules.weight > 0 || len(rules.tests) > 0 {
			a.ignore("canary", `the Ingress has canary rules but is no canary; set this annotation to "true", or remove them`)
		}
		return nil
	}
	// A last test for the primary decides nothing unless the weight could differ.
	if last := len(rules.tests) - 1; last >= 0 && rules.weight == 0 && !rules.tests[last].toCanary {
		rules.tests = rules.tests[:last]
	}
	return rules
}

func (a keys) headerTests() []canaryTest {
	const byHeader, byValue, byPattern = "canary-by-header", "canary-by-header-value", "canary-by-header-pattern"
	name, value, text := strings.ReplaceAll(a.text(byHeader), "_", "-"), a.text(byValue), a.text(byPattern)
	switch {
	case name == "" && value+text == "":
	case name == "":
		a.ignore(byHeader, "no header is named, so its value or pattern has no effect")
	case !httpguts.ValidHeaderFieldName(name):
		a.ignore(byHeader, "%q is no header name, and is ignored", name)
	case value != "":
		return []canaryTest{{source.Predicate{Name: name, Value: value}, true}}
	case text == "":
		return []canaryTest{{source.Predicate{Name: name, Value: "always"}, true}, {source.Predicate{Name: name, Value: "never"}, false}}
	default:
		expr, err := anywhere(text)
		if err == nil {
			return []canaryTest{{source.Predicate{Name: name, Value: expr, Regexp: true}, true}}
		}
		a.find(source.Warning, patternCode(text), byPattern, "%s; no header matches until that is corrected", patternProblem(text, err))
	}
	return nil
}

func (a keys) cookieTests() []canaryTest {
	const byCookie = "canary-by-cookie"
	name := a.text(byCookie)
	if name == "" {
		return nil
	}
	if !httpguts.ValidHeaderFieldName(name) { // both are tokens
		a.ignore(byCookie, "%q is no cookie name, and is ignored", name)
		return nil
	}
	return []canaryTest{{cookieIs(name, "always"), true}, {cookieIs(name, "never"), false}}
}

func cookieIs(name, pattern string) source.Predicate {
	return source.Predicate{Name: "Cookie", Value: `(?:.*[;,] *)?(?i:` + regexp.QuoteMeta(name) + `)=` + pattern + `(?:;.*)?`, Regexp: true}
}

// A split is what a canary takes from one primary Service, on every route to that.
type split struct {
	canaryRules
	service string
	target  source.Target
}

// yieldToPrimaries hangs a canary on the Services of its primaries, and says what
// has become of each path.
func (ing *ingress) yieldToPrimaries(locations []location) {
	if ing.fallback != nil {
		locations = append(locations, ing.root("", ing.fallback))
	}
	ing.self.splits = map[string]split{}
	for _, l := range locations {
		s, primary := split{canaryRules: *ing.canary, service: serviceOf(&l.route)}, ing.primaryOf(l.place)
		if primary == "" || s.service == "" {
			ing.reportAlone(&l, s.service)
			continue
		}
		ing.acceptPodPort(&l.route.Targets[0])
		s.target = l.route.Targets[0]
		s.target.Field = "" // it is in another object
		// The guards that policy objects have given the canary go where its requests do.
		s.target.AddFilters(slices.DeleteFunc(slices.Clone(l.route.Filters), func(f source.Filter) bool { return !f.IsGuard() })...)
		user := ing.winner(usesService, s.service)
		if !user.canary {
			s.canaryRules = canaryRules{}
		}
		if _, taken := ing.self.splits[primary]; !taken {
			ing.self.splits[primary] = s
			ing.claim(isSplit, primary)
		}
		switch first := ing.winner(isSplit, primary); {
		case first != ing.self || ing.self.splits[primary].service != s.service:
			ing.Findf(source.Warning, source.CodeConflict, l.route.Field, "%s has a canary for %s too, and only the first counts; delete one", first.origin.Ref, primary)
		case !user.canary:
			ing.Findf(source.Warning, source.CodeConflict, l.route.Field,
				"the canary gets no requests, since the older %s uses its Service and is no canary; give it a Service of its own", user.origin.Ref)
		case s.target.Invalid != nil:
			ing.Findf(source.Note, CodeCanary, l.route.Field, "the primary gets all requests while the canary's backend is invalid")
		default:
			ing.Findf(source.Note, CodeCanary, l.route.Field, "served by every route to %s, the Service of its primary", primary)
		}
	}
}

func (ing *ingress) reportAlone(l *location, service string) {
	reach := "here"
	if l.host == "" || ing.has(isServed, l.host) {
		ing.give(isLost, service)
		reach = "on any path"
	}
	ing.Findf(source.Warning, source.CodeNotAttached, l.route.Field,
		"the canary gets no requests %s: it needs one backend, and a primary Ingress with one backend for the same class, host, path and pathType", reach)
}

// primaryOf returns the Service that a place leads to, or "".
func (ing *ingress) primaryOf(p place) string {
	if m := ing.holder(catchesAll); m != nil && p == (place{path: "/"}) {
		return m.fallback
	}
	if m := ing.holderOf(p); m != nil {
		return m.services[p]
	}
	if m := ing.holder(isServed, p.host); m != nil && p.host != "" && p.path == "/" && !p.exact {
		return m.fallback
	}
	return ""
}

// withCanary returns the routes of a primary's path: one for each test of its
// canary, which may be nil, and then the path's own. Their order settles the ties.
func (ing *ingress) withCanary(route source.IngressValues, canary *split) (routes []source.IngressValues) {
	if canary == nil || len(route.Targets) != 1 {
		return []source.IngressValues{route}
	}
	target, tests := canary.target, canary.tests
	target.Filters = nil
	target.AddFilters(canary.target.Filters...) // copies, into which this Ingress's Secrets are loaded
	if ing.session != "" && !canary.legacyAffinity && (canary.weight > 0 || len(tests) > 0) {
		holds := func(t *source.Target) source.Predicate {
			return cookieIs(ing.session, `[^;]*\|`+policy.SessionTarget(t))
		}
		tests = slices.Concat([]canaryTest{{holds(&target), true}, {holds(&route.Targets[0]), false}}, tests)
	}
	for _, test := range tests {
		tested := route.Clone()
		tested.Headers = append(slices.Clip(tested.Headers), test.header)
		if test.toCanary {
			tested.Targets[0] = target
		}
		routes = append(routes, tested)
	}
	if canary.weight > 0 {
		route.Targets[0].Weight, target.Weight = canary.total-canary.weight, canary.weight
		route.Targets = append(route.Targets, target)
	}
	return append(routes, route)
}
