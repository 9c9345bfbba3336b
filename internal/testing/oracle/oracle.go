// Package oracle matches requests by brute force, straight from the rules in
// docs/concepts.md and docs/reference/routing.md.
// It shares no logic with the table, which tests hold to it.
package oracle

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

type request struct {
	*http.Request
	scope      memory.Scope
	host, path string
	scheme     string
	port       int32
	routes     []*source.IngressValues
	listeners  []*source.Listener
}

// Match returns the route that wins a client's request, or nil. The request's
// path must need no escapes but %2F.
func Match(routes []*source.IngressValues, entries []*source.Entry, scope memory.Scope, r *http.Request) *source.IngressValues {
	q := request{Request: r, scope: scope, routes: routes, scheme: cmp.Or(scope.Scheme, r.URL.Scheme)}
	q.host = strings.TrimSuffix(strings.ToLower(r.URL.Hostname()), ".")
	q.path = withoutDots(r.URL.EscapedPath())
	port, _ := strconv.Atoi(r.URL.Port())
	q.port = cmp.Or(scope.Port, int32(port), map[string]int32{"http": 80, "https": 443}[q.scheme])
	for _, e := range entries {
		if e.Listener != nil {
			q.listeners = append(q.listeners, e.Listener)
		}
	}

	winners := map[string]*source.IngressValues{}
	for _, route := range routes {
		entry := route.Entry.ItemID()
		if best := winners[entry]; q.matches(route) && (best == nil || compare(route, best, true) < 0) {
			winners[entry] = route
		}
	}
	var best *source.IngressValues
	for _, route := range winners {
		if best == nil || compare(route, best, false) < 0 {
			best = route
		}
	}
	return best
}

func withoutDots(path string) string {
	var kept []string
	segments := strings.Split(strings.TrimPrefix(path, "/"), "/")
	for i, segment := range segments {
		if segment == ".." && len(kept) > 0 {
			kept = kept[:len(kept)-1]
		}
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
		} else if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/")
}

func (q *request) matches(v *source.IngressValues) bool {
	if !q.inScope(v) || !q.covered(v.Host, v.AnyDepth) || !q.matchesPath(v) || v.Method != "" && v.Method != q.Method {
		return false
	}
	if v.Entry != nil && v.Entry.Listener != nil && !q.answers(v.Entry.Listener) {
		return false
	}
	query, _ := url.ParseQuery(q.URL.RawQuery)
	return holds(v.Headers, q.Header) && holds(v.Query, query) && !slices.ContainsFunc(q.routes, func(o *source.IngressValues) bool {
		return o.OwnsHost && o.Entry.ItemID() == v.Entry.ItemID() && q.covered(o.Host, o.AnyDepth) && hostScore(o.Host) > hostScore(v.Host)
	})
}

func (q *request) inScope(v *source.IngressValues) bool {
	s, entry := q.scope, cmp.Or(v.Entry, &source.Entry{})
	switch {
	case s.Source != "" && s.Source != v.Origin.Source:
		return false
	case s.Class == "" && s.Gateway == "" && !s.Ingresses:
		return true
	case entry.Listener != nil:
		return q.listenerInScope(entry.Listener)
	}
	return s.Ingresses || s.Class != "" && s.Class == entry.Class
}

func (q *request) listenerInScope(l *source.Listener) bool {
	s := q.scope
	if s.Gateway == "" {
		return s.Class == "" && !s.Ingresses
	}
	return l.Gateway.Namespace == s.Namespace && l.Gateway.Name == s.Gateway && (s.Listener == "" || s.Listener == l.Name || l.Assumed && l.Name == "")
}

func (q *request) answers(l *source.Listener) bool {
	hasScheme := func(l *source.Listener) bool { return l.Assumed || strings.EqualFold(string(l.Protocol), q.scheme) }
	known := slices.Clone(q.listeners)
	for _, v := range q.routes {
		if v.Entry != nil && v.Entry.Listener != nil && v.Entry.Listener.Assumed {
			known = append(known, v.Entry.Listener)
		}
	}
	portNarrows := q.scope.Port != 0 || q.scope.Listener == "" && slices.ContainsFunc(known, func(o *source.Listener) bool {
		return q.listenerInScope(o) && hasScheme(o) && o.Port == q.port
	})
	hidden := slices.ContainsFunc(q.listeners, func(o *source.Listener) bool {
		return o.Gateway == l.Gateway && o.Port == l.Port && q.covered(o.Hostname, true) && hostScore(o.Hostname) > hostScore(l.Hostname)
	})
	return hasScheme(l) && !hidden && (!portNarrows || l.Port == q.port || l.Port == 0)
}

func (q *request) covered(pattern string, anyDepth bool) bool {
	label := `[^.]+`
	if anyDepth {
		label = `.+`
	}
	return pattern == "" || wholly(strings.Replace(regexp.QuoteMeta(pattern), `\*`, label, 1), q.host)
}

func (q *request) matchesPath(v *source.IngressValues) bool {
	if g := v.GRPC; g != nil && g.Service+g.Method != "" {
		parts := strings.Split(q.path, "/")
		if len(parts) != 3 || parts[1] == "" || parts[2] == "" ||
			g.Service != "" && !equal(g.Service, g.Regexp, parts[1]) || g.Method != "" && !equal(g.Method, g.Regexp, parts[2]) {
			return false
		}
	}
	if v.PathType == source.PathPrefix {
		return strings.HasPrefix(q.path+"/", strings.TrimSuffix(v.Path, "/")+"/")
	}
	return equal(v.Path, v.PathType == source.PathRegexp, q.path)
}

func holds(predicates []source.Predicate, given map[string][]string) bool {
	return !slices.ContainsFunc(predicates, func(p source.Predicate) bool {
		return len(given[p.Name]) == 0 || !equal(p.Value, p.Regexp, given[p.Name][0])
	})
}

func equal(want string, isRegexp bool, got string) bool {
	return !isRegexp && want == got || isRegexp && wholly(want, got)
}

func wholly(expr, text string) bool { return regexp.MustCompile("^(" + expr + ")$").MatchString(text) }

func hostScore(pattern string) int {
	if pattern != "" && pattern[0] != '*' {
		return 1000
	}
	return len(pattern)
}

// compare is negative if a wins.
func compare(a, b *source.IngressValues, ranks bool) int {
	number := func(set bool) int { return map[bool]int{true: 1}[set] }
	if a.Default != b.Default {
		return number(a.Default) - number(b.Default)
	}
	if ra, rb := cmp.Or(a.Rank, &source.Rank{}), cmp.Or(b.Rank, &source.Rank{}); ranks && *ra != *rb {
		return cmp.Or(cmp.Compare(ra.Order, rb.Order), cmp.Compare(ra.Name, rb.Name))
	}
	scores := func(v *source.IngressValues) []int {
		path := map[source.PathType]int{source.PathExact: 1 << 21, source.PathRegexp: 1 << 20, source.PathPrefix: len(v.Path)}[v.PathType]
		g := cmp.Or(v.GRPC, &source.GRPCMatch{})
		return []int{hostScore(v.Host), path, len(g.Service), len(g.Method), number(v.Method != ""), len(v.Headers), len(v.Query), number(!v.Origin.Created.IsZero())}
	}
	oa, ob := a.Origin, b.Origin
	return cmp.Or(slices.Compare(scores(b), scores(a)), oa.Created.Compare(ob.Created),
		cmp.Compare(oa.Namespace+"/"+oa.Name, ob.Namespace+"/"+ob.Name), cmp.Compare(oa.Source, ob.Source),
		cmp.Compare(oa.Kind, ob.Kind), cmp.Compare(a.Order, b.Order))
}
