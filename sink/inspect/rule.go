package inspect

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/sink/inspect/internal/partition"
	"github.com/routefeed/routefeed/source"
)

// A rule is a route, with its match as patterns that all have to hold.
type rule struct {
	*source.IngressValues
	side side
	// lane is equal for rules that one order covers: those of an entry with ranks,
	// or those of all other entries on a side.
	lane  int
	paths []partition.Pattern
	tests []test
	// hostTests are on the Host header, which cannot vary apart from the host.
	hostTests []source.Predicate
}

// A side is the old or the new routes of a comparison. A check has only the first.
type side int

const (
	before side = iota
	after
	sides
)

// A test is a condition on one subject. Its number is unique in its rule.
type test struct {
	number  int
	subject subject
	pattern partition.Pattern
}

// A subject is the method, a header or a query parameter.
type subject struct {
	part requestPart
	name string
}

type requestPart int

const (
	inMethod requestPart = iota
	inHeader
	inQuery
	// inPCRE is whether a pattern beyond RE2 matches, which is taken as free to go either way.
	inPCRE
)

func newRule(route *source.IngressValues, s side) *rule {
	r := &rule{IngressValues: route, side: s, lane: int(s), paths: pathPatterns(route)}
	add := func(part requestPart, p source.Predicate) {
		pattern := partition.Pattern{Text: p.Value}
		if p.Regexp {
			pattern.Kind = partition.Regexp
		}
		r.tests = append(r.tests, test{len(r.tests), subject{part, p.Name}, pattern})
	}
	if route.PCRE != "" {
		add(inPCRE, source.Predicate{Name: route.PCRE, Value: "matches"})
	}
	if route.Method != "" {
		add(inMethod, source.Predicate{Value: route.Method})
	}
	for _, p := range route.Headers {
		if p.Name == "Host" {
			r.hostTests = append(r.hostTests, p)
		} else {
			add(inHeader, p)
		}
	}
	for _, p := range route.Query {
		add(inQuery, p)
	}
	return r
}

func pathPatterns(route *source.IngressValues) []partition.Pattern {
	path := partition.Pattern{Kind: partition.Exact, Text: route.Path}
	switch route.PathType {
	case source.PathRegexp:
		path.Kind = partition.Regexp
	case source.PathPrefix:
		path = partition.Pattern{Kind: partition.Prefix, Text: strings.TrimSuffix(route.Path, "/")}
	}
	g := route.GRPC
	if g == nil || g.Service+g.Method == "" || !g.Regexp && route.PathType == source.PathExact && route.Path == "/"+g.Service+"/"+g.Method {
		return []partition.Pattern{path}
	}
	const anyName = "[^/]+"
	part := func(text string) string {
		switch {
		case text == "":
			return "(?:" + anyName + ")"
		case g.Regexp:
			return "(?:" + unanchored(text) + ")"
		}
		return regexp.QuoteMeta(text)
	}
	// The shape keeps a part's pattern from spanning a slash.
	return []partition.Pattern{path,
		{Kind: partition.Regexp, Text: "/" + anyName + "/" + anyName},
		{Kind: partition.Regexp, Text: "/" + part(g.Service) + "/" + part(g.Method)}}
}

// unanchored drops ^ and $, so that a pattern can stand inside another.
func unanchored(expr string) string {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return expr
	}
	var strip func(*syntax.Regexp)
	strip = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText:
			re.Op = syntax.OpEmptyMatch
		}
		for _, sub := range re.Sub {
			strip(sub)
		}
	}
	strip(tree)
	return tree.String()
}

func (r *rule) hasPathRegexp() bool { return len(r.paths) > 1 || r.PathType == source.PathRegexp }

func (r *rule) hasRegexp() bool {
	return r.hasPathRegexp() || slices.ContainsFunc(r.tests, func(t test) bool { return t.pattern.Kind == partition.Regexp })
}
