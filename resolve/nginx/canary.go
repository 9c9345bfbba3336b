package nginx

import (
	"math"
	"regexp"
	"slices"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/source"
)

// canaryRules say which requests go to a canary: the first test that a request
// meets decides, and otherwise the weight.
type canaryRules struct {
	tests         []canaryTest
	weight, total int32
}

type canaryTest struct {
	header   source.Predicate
	toCanary bool
}

// canary returns nil for an Ingress that is no canary.
func (a annotations) canary() *canaryRules {
	rules := &canaryRules{tests: append(a.headerTests(), a.cookieTests()...)}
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

func (a annotations) headerTests() []canaryTest {
	const byHeader, byValue, byPattern = "canary-by-header", "canary-by-header-value", "canary-by-header-pattern"
	name, value, text := a.Annotation(byHeader), a.Annotation(byValue), a.Annotation(byPattern)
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

func (a annotations) cookieTests() []canaryTest {
	const byCookie = "canary-by-cookie"
	name := a.Annotation(byCookie)
	if name == "" {
		return nil
	}
	if !httpguts.ValidHeaderFieldName(name) { // both are tokens
		a.ignore(byCookie, "%q is no cookie name, and is ignored", name)
		return nil
	}
	is := func(value string) source.Predicate {
		return source.Predicate{Name: "Cookie", Value: `(?:.*; *)?(?i:` + regexp.QuoteMeta(name) + `)=` + value + `(?:;.*)?`, Regexp: true}
	}
	return []canaryTest{{is("always"), true}, {is("never"), false}}
}

// yieldToPrimaries drops a canary's routes, and says what has become of each.
func (ing *ingress) yieldToPrimaries() {
	for i := range ing.Routes {
		route := &ing.Routes[i]
		at := ing.placeOf(route)
		switch first := ing.oldest(byPlace.List(ing.Object, ing.self.placeKey(at, true))); {
		case len(route.Targets) != 1 || !byPlace.Has(ing.Object, ing.self.placeKey(at, false)):
			ing.Findf(source.Warning, source.CodeNotAttached, route.Field,
				"the canary gets no requests: it needs one backend, and a primary Ingress with one backend for the same class, host, path and pathType")
		case route.Targets[0].Invalid != nil:
			ing.Findf(source.Note, CodeCanary, route.Field, "the primary gets all requests while the canary's backend is invalid")
		case first != ing.self:
			ing.Findf(source.Warning, source.CodeConflict, route.Field, "%s is a canary of this path too, and only that one counts; delete one", first.origin.Ref)
		default:
			ing.Findf(source.Note, CodeCanary, route.Field, "served by the routes of the primary Ingress of this path")
		}
	}
	ing.Routes = nil
}

// withCanary returns the routes of a primary's path: one for each test of its
// canary, if it has one, and then the path's own. Their order settles the ties.
func (ing *ingress) withCanary(route source.IngressValues, at place) []source.IngressValues {
	canary := ing.canaryOf(&route, at)
	if canary == nil {
		return []source.IngressValues{route}
	}
	target := canary.paths[slices.IndexFunc(canary.paths, func(p path) bool { return p.place == at })].target
	target.Field = "" // it is in another object
	rules := canary.canary
	var routes []source.IngressValues
	for _, test := range rules.tests {
		tested := route.Clone()
		tested.Headers = append(slices.Clip(tested.Headers), test.header)
		if test.toCanary {
			tested.Targets[0] = target
		}
		routes = append(routes, tested)
	}
	if rules.weight > 0 {
		route.Targets[0].Weight, target.Weight = rules.total-rules.weight, rules.weight
		route.Targets = append(route.Targets, target)
	}
	return append(routes, route)
}

// canaryOf returns the oldest canary of a path, or nil.
func (ing *ingress) canaryOf(route *source.IngressValues, at place) *member {
	if len(route.Targets) != 1 || !ing.hostHas(at.host, hasCanary) {
		return nil
	}
	canaries := byPlace.List(ing.Object, ing.self.placeKey(at, true))
	if len(canaries) == 0 {
		return nil
	}
	return slices.MinFunc(canaries, func(a, b *member) int { return a.origin.Compare(b.origin) })
}
