package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

func (r *rule) conditions() int {
	if r.method != "" {
		return 1 + len(r.headers) + len(r.query)
	}
	return len(r.headers) + len(r.query)
}

// takes reports whether the rule's path is met.
func (r *rule) takes(path string) bool {
	switch r.pathType {
	case source.PathExact:
		return r.path == path
	case source.PathPrefix:
		return strings.HasPrefix(path+"/", strings.TrimSuffix(r.path, "/")+"/")
	}
	re, err := pattern.Compile(r.path)
	return err == nil && re.MatchString(path)
}

// coversPaths reports whether the rule is sure to take all paths of another.
func (r *rule) coversPaths(other *rule) bool {
	switch {
	case r.pathType == source.PathPrefix && r.path == "/", r.pathType == other.pathType && r.path == other.path:
		return true
	case other.pathType == source.PathExact:
		return r.takes(other.path)
	}
	return other.pathType == source.PathPrefix && (r.pathType == source.PathPrefix || r.open && r.takes(other.path+"/")) && r.takes(other.path)
}

func (r *rule) covers(other *rule) bool {
	within := func(some, all []source.Predicate) bool {
		return !slices.ContainsFunc(some, func(p source.Predicate) bool { return !slices.Contains(all, p) })
	}
	return (r.method == "" || r.method == other.method) && within(r.headers, other.headers) && within(r.query, other.query) && r.coversPaths(other)
}

// hid reports whether the pattern that the rule's prefix stands for took all requests of a later
// rule, which would come to life beside the prefix.
func (r *rule) hid(later *rule) bool {
	return r.open && r.pathType == source.PathPrefix && strings.HasPrefix(r.route.Path, "(?i)") && r.conditions() == 0 && strings.HasPrefix(later.stem, r.stem+"/")
}

// mayMeet reports whether some path might be taken by both.
func (r *rule) mayMeet(other *rule) bool {
	switch {
	case !strings.HasPrefix(r.stem, other.stem) && !strings.HasPrefix(other.stem, r.stem):
		return false
	case r.pathType == source.PathExact:
		return other.takes(r.path)
	case other.pathType == source.PathExact:
		return r.takes(other.path)
	case r.pathType == source.PathPrefix && other.pathType == source.PathPrefix:
		return r.takes(other.path) || other.takes(r.path)
	}
	return true
}

// precedence orders two rules as a Gateway does. At 0 their order as written decides.
func precedence(a, b *rule) int {
	origin := &source.Origin{}
	as := func(r *rule) *source.IngressValues {
		return &source.IngressValues{Path: r.path, PathType: r.pathType, Method: r.method, Headers: r.headers, Query: r.query, Origin: origin}
	}
	order, _ := source.Compare(as(a), as(b))
	return order
}

// maxStandIns bounds the rules that are added to keep one ahead of later ones.
const maxStandIns = 32

// keepOrder makes the first match of the list win under a Gateway's precedence, as far
// as it can. It drops rules that never win, turns a prefix into a pattern, and repeats
// a rule with the conditions of a later one.
func (o *output) keepOrder(rules []*rule) []*rule {
	// A pattern that has become a prefix may repeat a later rule's match.
	patterned := func(r *rule) bool { return r.pathType == source.PathRegexp || r.route.PathType == source.PathRegexp }
	if slices.IsSortedFunc(rules, precedence) && !slices.ContainsFunc(rules, patterned) {
		return rules
	}
	var later []*rule // in reverse
	for _, r := range slices.Backward(o.live(o.giveWay(o.live(rules)))) {
		if r.pathType == source.PathPrefix && !r.replaces && slices.ContainsFunc(later, func(l *rule) bool { return l.pathType == source.PathRegexp && l.mayMeet(r) }) {
			r.promote()
		}
		standIns := []*rule{r}
		for _, l := range later {
			if len(standIns) > maxStandIns || !r.mayMeet(l) || precedence(l, r) >= 0 {
				continue
			}
			if both := r.within(l); both != nil && precedence(both, l) <= 0 && !slices.ContainsFunc(standIns, func(s *rule) bool { return s.covers(both) && precedence(s, l) <= 0 }) {
				standIns = append(standIns, both)
			}
		}
		later = append(later, standIns...)
	}
	slices.Reverse(later)
	return later
}

// live returns the rules that can win.
func (o *output) live(rules []*rule) (live []*rule) {
	for _, r := range rules {
		i := slices.IndexFunc(live, func(e *rule) bool { return e.mayMeet(r) && e.covers(r) || e.hid(r) })
		if i < 0 {
			live = append(live, r)
		} else if e := live[i]; e.hid(r) && !r.spare && len(r.route.Targets) > 0 && losesGuard(r.route, e.route) {
			o.doubt(r.route, "it and its guard are not converted, since the old controller tries %s %s first, which takes its requests; if the guard is meant to hold, add a rule for it",
				e.route.Origin.Ref, e.route.Field)
		}
	}
	return live
}

// within returns a copy of r for the requests that it shares with another rule, or
// nil if there are none or no match can say so.
func (r *rule) within(other *rule) *rule {
	both := *r
	if r.coversPaths(other) && !r.replaces {
		both.pathType, both.path, both.stem, both.plain, both.open = other.pathType, other.path, other.stem, other.plain, other.open
	}
	ok := r.method == "" || other.method == "" || r.method == other.method
	union := func(a, b []source.Predicate) []source.Predicate {
		for _, p := range b {
			i := slices.IndexFunc(a, func(q source.Predicate) bool { return q.Name == p.Name })
			if i < 0 {
				a = append(slices.Clip(a), p)
			} else if a[i] != p && !a[i].Regexp && !p.Regexp {
				ok = false
			}
		}
		return a
	}
	if both.method, both.headers, both.query = cmp.Or(r.method, other.method), union(r.headers, other.headers), union(r.query, other.query); !ok {
		return nil
	}
	return &both
}
