package convert

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A rule is a match that the API can express, and the route whose requests it takes.
type rule struct {
	route          *source.IngressValues
	pathType       source.PathType
	path           string
	method         string
	headers, query []source.Predicate
	// stem is what all its paths start with, in lower case.
	stem string
	// plain is the prefix that could stand for a pattern, and open is true if that
	// pattern takes every path under it.
	plain string
	open  bool
	// replaces is true if its filters replace the prefix, which must then stay one.
	replaces bool
	// closed says why it must refuse its requests, if it must.
	closed string
}

// A shape is a pattern as far as it is a literal and then anything.
type shape struct {
	literal string
	folds   bool
	// rest is what follows the literal, without groups.
	rest string
}

// The rests that a prefix can stand for: anything, or whole segments.
var (
	anyText  = regexp.MustCompile(`^(/\?)?(\.\*)+$`)
	segments = regexp.MustCompile(`^(\(/\|\$\)|\(\$\|/\))(\.\*)+$|^\(/\.\*\)\?(\$(\.\*)*)?$`)
)

func shapeOf(expr string) (s shape) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return s
	}
	var parts []*syntax.Regexp
	var flatten func(*syntax.Regexp)
	flatten = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpConcat, syntax.OpCapture:
			for _, sub := range re.Sub {
				flatten(sub)
			}
		case syntax.OpEmptyMatch, syntax.OpBeginText:
		default:
			parts = append(parts, re)
		}
	}
	flatten(tree)
	for ; len(parts) > 0 && parts[0].Op == syntax.OpLiteral; parts = parts[1:] {
		text := string(parts[0].Rune)
		if parts[0].Flags&syntax.FoldCase != 0 && strings.ContainsFunc(text, unicode.IsLetter) {
			// The parser has forgotten how the letters were written.
			s.folds, text = true, spelledAs(expr, text)
		}
		s.literal += text
	}
	for _, part := range parts {
		s.rest += outline(part)
	}
	return s
}

func spelledAs(expr, text string) string {
	written := strings.ReplaceAll(expr, `\`, "")
	if i := strings.Index(strings.ToLower(written), strings.ToLower(text)); i >= 0 && len(written) == len(strings.ToLower(written)) {
		return written[i:min(i+len(text), len(written))]
	}
	return strings.ToLower(text)
}

// outline spells the few pieces that shapes are told by, and any other as "#".
func outline(re *syntax.Regexp) (text string) {
	switch re.Op {
	case syntax.OpLiteral:
		if string(re.Rune) == "/" {
			return "/"
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "."
	case syntax.OpEndText:
		return "$"
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			text += outline(sub)
		}
		return text
	case syntax.OpStar:
		return outline(re.Sub[0]) + "*"
	case syntax.OpQuest:
		if text = outline(re.Sub[0]); len(text) > 1 {
			text = "(" + text + ")"
		}
		return text + "?"
	case syntax.OpAlternate:
		if len(re.Sub) == 2 {
			return "(" + outline(re.Sub[0]) + "|" + outline(re.Sub[1]) + ")"
		}
	}
	return "#"
}

// isPlainPath reports whether the API takes text for an exact path or a prefix.
func isPlainPath(text string) bool {
	return len(text) <= maxPath && urlpath.Normalize(text) == text && !strings.ContainsAny(text, "[]") && !strings.Contains(text, "//") && !strings.Contains(text, "%2F")
}

const maxPath = 1024

// rulesOf returns the rules for one route, which come after the earlier ones.
func (o *output) rulesOf(route *source.IngressValues, secure bool, earlier []*rule) []*rule {
	r := &rule{route: route, pathType: route.PathType, path: route.Path, method: route.Method, headers: route.Headers, query: route.Query}
	rewrite := pathRewriteOf(route, secure)
	if o.closed[route] {
		r.closed = "as it is, this rule would let requests past the guard of another"
	}
	if g := route.GRPC; g != nil && g.Service+g.Method != "" && route.PathType != source.PathExact {
		part := func(text string) string {
			if !g.Regexp {
				text = regexp.QuoteMeta(text)
			}
			return "(?:" + cmp.Or(text, "[^/]+") + ")"
		}
		r.pathType, r.path = source.PathRegexp, "/"+part(g.Service)+"/"+part(g.Method)
	}
	if r.pathType != source.PathRegexp {
		r.stem, r.replaces = strings.ToLower(strings.TrimSuffix(r.path, "/")), rewrite != nil && rewrite.Type != source.RewriteFull
		if !isPlainPath(r.path) {
			r.promote()
		}
		return []*rule{r}
	}
	s := shapeOf(r.path)
	r.stem, r.path = strings.ToLower(s.literal), tidy(r.path)
	prefix := cmp.Or(strings.TrimSuffix(s.literal, "/"), "/")
	if route.PCRE != "" {
		r.closed = cmp.Or(r.closed, "the path's pattern is beyond RE2, and this one takes more")
		return []*rule{r}
	}
	if s.literal == "" && !anyText.MatchString(s.rest) || !isPlainPath(prefix) {
		return []*rule{r}
	}
	endsInSlash := strings.HasSuffix(s.literal, "/")
	whole := !endsInSlash && segments.MatchString(s.rest)
	if r.open = whole || anyText.MatchString(s.rest); r.open {
		r.plain = prefix
	}
	bareIsTaken := slices.ContainsFunc(earlier, func(e *rule) bool { return e.pathType == source.PathExact && e.path == prefix && e.conditions() == 0 })
	// A prefix also takes the path without its final slash.
	noWider := r.open && (!endsInSlash || prefix == "/" || bareIsTaken)
	switch {
	case (s.rest == "" || s.rest == "$" || s.rest == "$.*") && isPlainPath(s.literal) && (!s.folds || o.options.Portable && !route.Guarded()):
		r.pathType, r.path = source.PathExact, s.literal
	case noWider && !s.folds && (whole || endsInSlash || prefix == "/"):
		r.narrow()
		r.replaces = rewrite != nil && rewrite.Type != source.RewriteFull
	case r.open && rewrite != nil && rewrite.Type == source.RewriteGroups && replacementOf(route, rewrite, prefix) != nil:
		r.replaces = true
		return r.narrowSafely(s, whole || endsInSlash)
	case r.open && o.options.Portable && !route.Guarded():
		r.narrow()
	}
	return []*rule{r}
}

// tidy drops what a dialect has added for nothing.
func tidy(expr string) string {
	if rest, ok := strings.CutSuffix(expr, "(.*).*"); ok && !strings.HasSuffix(rest, `\`) {
		return rest + ".*"
	}
	if rest, ok := strings.CutSuffix(expr, ".*.*"); ok && !strings.HasSuffix(rest, `\`) {
		return rest + ".*"
	}
	return expr
}

func (r *rule) narrow() {
	r.pathType, r.path, r.stem = source.PathPrefix, r.plain, strings.ToLower(strings.TrimSuffix(r.plain, "/"))
}

// narrowSafely takes the prefix. If the route is guarded, it adds a rule that refuses
// the rest of its requests, which an open rule could otherwise take.
func (r *rule) narrowSafely(s shape, wholeSegments bool) []*rule {
	rest := *r
	if r.narrow(); !r.route.Guarded() || r.path == "/" {
		return []*rule{r}
	}
	var others []string
	tail := "(?:/.*)?"
	if !wholeSegments {
		others, tail = []string{regexp.QuoteMeta(r.path) + "[^/].*"}, ".*"
	}
	for i, c := range r.path {
		if s.folds && isLetter(c) { // the first letter in the other case
			others = append(others, regexp.QuoteMeta(r.path[:i])+string(c^0x20)+"(?i:"+regexp.QuoteMeta(r.path[i+1:])+")"+tail)
		}
	}
	if rest.path = strings.Join(others, "|"); len(rest.path) > maxPath || rest.path == "" {
		return []*rule{r} // the proof closes what would take them
	}
	rest.plain, rest.open, rest.replaces = "", false, false
	rest.closed = "a prefix leaves out these spellings of the guarded path " + r.path + ", and no open rule may take them"
	return []*rule{r, &rest}
}

// promote makes a pattern of an exact path or a prefix.
func (r *rule) promote() {
	if r.pathType == source.PathPrefix {
		r.plain, r.open = r.path, true
		r.path = regexp.QuoteMeta(strings.TrimSuffix(r.path, "/")) + "(/.*)?"
	} else {
		r.path = regexp.QuoteMeta(r.path)
	}
	r.pathType = source.PathRegexp
}

// pathRewriteOf returns how the route changes the path of a request by one scheme.
func pathRewriteOf(route *source.IngressValues, secure bool) (rewrite *source.PathRewrite) {
	for f := range route.AllFilters() {
		if redirects(*f, secure) {
			return f.Redirect.Path
		} else if f.Rewrite != nil {
			rewrite = cmp.Or(f.Rewrite.Path, rewrite)
		}
	}
	return rewrite
}

// replacementOf returns a rewrite that the API has, and that does to sample paths
// under a prefix what one with groups does. The proof looks at the other paths.
func replacementOf(route *source.IngressValues, groups *source.PathRewrite, prefix string) *source.PathRewrite {
	const segment = "/Zq9"
	stem := strings.TrimSuffix(prefix, "/")
	got := groups.Apply(route, stem+segment)
	candidate := &source.PathRewrite{Type: source.RewriteFull, Value: got}
	if value, ok := strings.CutSuffix(got, segment); ok {
		candidate = &source.PathRewrite{Type: source.RewritePrefix, Value: cmp.Or(strings.TrimSuffix(value, "/"), "/")}
	}
	// nginx's "/$1" after "/app(.*)" doubles a slash, which most backends overlook.
	merged := func(path string) string { return strings.ReplaceAll(path, "//", "/") }
	for _, tail := range [...]string{segment, "/", "/a/b.c/", segment + segment + stem} {
		if merged(groups.Apply(route, stem+tail)) != merged(candidate.Apply(&source.IngressValues{Path: prefix}, stem+tail)) {
			return nil
		}
	}
	return candidate
}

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
func keepOrder(rules []*rule) []*rule {
	if slices.IsSortedFunc(rules, precedence) && !slices.ContainsFunc(rules, func(r *rule) bool { return r.pathType == source.PathRegexp }) {
		return rules
	}
	var live []*rule
	for _, r := range rules {
		if !slices.ContainsFunc(live, func(e *rule) bool { return e.mayMeet(r) && e.covers(r) }) {
			live = append(live, r)
		}
	}
	// A prefix that is replaced cannot become a pattern, so later ones give way to it.
	for i, r := range live {
		if r.pathType != source.PathRegexp || !r.open || !isPlainPath(r.plain) || r.route.Guarded() {
			continue
		}
		if slices.ContainsFunc(live[:i], func(e *rule) bool { return e.replaces && e.pathType == source.PathPrefix && e.mayMeet(r) }) {
			r.narrow()
			r.replaces = true
		}
	}
	var later []*rule // in reverse
	for _, r := range slices.Backward(live) {
		if r.pathType == source.PathPrefix && !r.replaces && slices.ContainsFunc(later, func(l *rule) bool {
			return l.pathType == source.PathRegexp && l.mayMeet(r) && (l.closed == "" || l.route != r.route)
		}) {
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
