package convert

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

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
	// secure is true for HTTPS, and later has the routes that its host tries after it.
	secure bool
	later  []*source.IngressValues
	// shape is that of the route's pattern.
	shape shape
	// stem is what all its paths start with, in lower case.
	stem string
	// plain is the prefix that could stand for a pattern, and open is true if that
	// pattern takes every path under it but for the [rule.strays].
	plain string
	open  bool
	// spare is true if it only makes up for what such a prefix gets wrong.
	spare bool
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

// The rests that a prefix can stand for: anything, anything but nothing, or whole segments.
const (
	anyText  = ".*"
	someText = "..*"
)

var segments = regexp.MustCompile(`^(\(/\|\$\)|\(\$\|/\))\.\*$|^\(/\.\*\)\?(\$(\.\*)?)?$`)

func (s shape) endsInSlash() bool   { return strings.HasSuffix(s.literal, "/") }
func (s shape) takesSegments() bool { return !s.endsInSlash() && segments.MatchString(s.rest) }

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
		case syntax.OpPlus:
			parts = append(parts, re.Sub[0])
			flatten(&syntax.Regexp{Op: syntax.OpStar, Sub: re.Sub})
		case syntax.OpEmptyMatch, syntax.OpBeginText:
		default:
			// What is optional adds nothing before ".*", as in "/*.*".
			for n := len(parts) - 1; n >= 0 && outline(re) == anyText && (parts[n].Op == syntax.OpStar || parts[n].Op == syntax.OpQuest); n-- {
				parts = parts[:n]
			}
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

// ruleOf returns a route's match as it is.
func (o *output) ruleOf(route *source.IngressValues, secure bool) *rule {
	r := &rule{route: route, secure: secure, pathType: route.PathType, path: route.Path, method: route.Method, headers: route.Headers, query: route.Query}
	if o.cautions[route] == closeRule {
		r.closed = "it would let requests past the guard of another rule"
	}
	r.closeForALB(secure)
	if g := route.GRPC; g != nil && g.Service+g.Method != "" && route.PathType != source.PathExact {
		part := func(text string) string {
			if !g.Regexp {
				text = regexp.QuoteMeta(text)
			}
			return "(?:" + cmp.Or(text, "[^/]+") + ")"
		}
		r.pathType, r.path = source.PathRegexp, "/"+part(g.Service)+"/"+part(g.Method)
	}
	if route.PCRE != "" {
		r.closed = cmp.Or(r.closed, "the path's pattern is beyond RE2, and this one takes more")
	}
	if r.stem = strings.ToLower(strings.TrimSuffix(r.path, "/")); r.pathType == source.PathRegexp {
		r.shape = shapeOf(r.path)
		r.stem, r.path = strings.ToLower(r.shape.literal), tidy(r.path)
	}
	return r
}

// rulesOf returns the rules for one route, which come after the earlier ones.
func (o *output) rulesOf(route *source.IngressValues, secure bool, earlier []*rule, later []*source.IngressValues) []*rule {
	r, rewrite := o.ruleOf(route, secure), pathRewriteOf(route, secure)
	if r.later = later; r.pathType != source.PathRegexp {
		if r.replaces = r.rewritesPart(); !isPlainPath(r.path) {
			r.promote()
		}
		return append(r.rewrittenWithin(rewrite), r)
	}
	s := r.shape
	prefix := cmp.Or(strings.TrimSuffix(s.literal, "/"), "/")
	if route.PCRE != "" || s.literal == "" && s.rest != anyText || !isPlainPath(prefix) {
		return []*rule{r}
	}
	if r.open = s.takesSegments() || s.rest == anyText || s.rest == someText; r.open {
		r.plain = prefix
	}
	isTaken := func(path string) bool {
		return slices.ContainsFunc(earlier, func(e *rule) bool { return e.pathType == source.PathExact && e.path == path && e.conditions() == 0 })
	}
	noWider := r.open && !slices.ContainsFunc(r.strays(), func(path string) bool { return !isTaken(path) })
	portable := o.options.Portable && !route.Guarded() && r.closed == "" && o.cautions[route] == 0
	switch {
	case (s.rest == "" || s.rest == "$" || s.rest == "$.*") && isPlainPath(s.literal) && (!s.folds || portable):
		r.pathType, r.path = source.PathExact, s.literal
	case noWider && r.otherSpellings() == "",
		r.open && rewrite != nil && rewrite.Type == source.RewriteGroups && replacementOf(route, rewrite, prefix) != nil:
		r.replaces = r.rewritesPart()
		return o.asPrefix(r)
	case r.open && portable:
		return o.asPrefix(r)
	}
	return []*rule{r}
}

// rewritesPart reports whether the rule's new path keeps a part of the old.
func (r *rule) rewritesPart() bool {
	rewrite := pathRewriteOf(r.route, r.secure)
	return rewrite != nil && rewrite.Type != source.RewriteFull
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
	tails := []string{segment, "/a/b.c/", segment + segment + stem}
	if route.PathType != source.PathRegexp || shapeOf(route.Path).rest != someText {
		tails = append(tails, "/")
	}
	for _, tail := range tails {
		if merged(groups.Apply(route, stem+tail)) != merged(candidate.Apply(&source.IngressValues{Path: prefix}, stem+tail)) {
			return nil
		}
	}
	return candidate
}
