package convert

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// maxStarts bounds the rules that one rewrite adds.
const maxStarts = 16

// rewrittenWithin returns a rule for each prefix under r's own that a rewrite with a
// pattern of its own applies to, as when one strips /api on a whole host.
func (r *rule) rewrittenWithin(rewrite *source.PathRewrite) (rules []*rule) {
	if rewrite == nil || rewrite.Pattern == "" || r.pathType != source.PathPrefix {
		return nil
	}
	tree, err := syntax.Parse(rewrite.Pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	starts, _ := startsOf(tree)
	for i := range starts {
		starts[i] = strings.TrimSuffix(starts[i], "/")
	}
	slices.Sort(starts)
	for _, start := range slices.Backward(slices.Compact(starts)) { // the longer first
		if len(start) > len(r.stem) && isPlainPath(start) && r.takes(start) {
			within := *r
			within.path, within.stem = start, strings.ToLower(start)
			rules = append(rules, &within)
		}
	}
	return rules
}

// keepsPath reports whether a rewrite is sure to build the path that came, as "/$1" does
// after "/(.*)" or "/(v[0-9]+/.*)": a slash, and a group that takes all the rest.
func keepsPath(route *source.IngressValues, rewrite *source.PathRewrite) bool {
	if rewrite == nil || rewrite.Type != source.RewriteGroups || rewrite.Value != "/${1}" || rewrite.Pattern != "" || route.PathType != source.PathRegexp || route.PCRE != "" {
		return false
	}
	re, err := syntax.Parse(route.Path, syntax.Perl)
	if err != nil {
		return false
	}
	parts := partsOf(re)
	if len(parts) < 2 || outline(parts[0]) != "/" && outline(parts[0]) != "/?" || parts[0].Flags&syntax.NonGreedy != 0 || parts[1].Op != syntax.OpCapture || parts[1].Cap != 1 {
		return false
	}
	takesRest := func(re *syntax.Regexp) bool {
		return outline(re) == ".*" && re.Op == syntax.OpStar && re.Flags&syntax.NonGreedy == 0
	}
	group := partsOf(parts[1].Sub[0])
	// Without a slash of its own before it, the group could need the path's.
	return takesRest(group[len(group)-1]) && (parts[0].Op == syntax.OpLiteral || len(group) == 1) &&
		!slices.ContainsFunc(parts[2:], func(re *syntax.Regexp) bool { return !takesRest(re) && re.Op != syntax.OpEndText })
}

// partsOf returns what follows one another in a pattern.
func partsOf(re *syntax.Regexp) (parts []*syntax.Regexp) {
	if re.Op != syntax.OpConcat {
		return []*syntax.Regexp{re}
	}
	for _, sub := range re.Sub {
		parts = append(parts, partsOf(sub)...)
	}
	return parts
}

// startsOf returns texts of which each match starts with one, and whether they are all
// that it matches.
func startsOf(re *syntax.Regexp) (starts []string, whole bool) {
	switch re.Op {
	case syntax.OpEmptyMatch, syntax.OpBeginText:
		return []string{""}, true
	case syntax.OpLiteral:
		return []string{string(re.Rune)}, true
	case syntax.OpCapture:
		return startsOf(re.Sub[0])
	case syntax.OpCharClass:
		for pair := range slices.Chunk(re.Rune, 2) {
			for c := pair[0]; c <= pair[1] && len(starts) <= maxStarts; c++ {
				starts = append(starts, string(c))
			}
		}
		whole = true
	case syntax.OpAlternate:
		whole = true
		for _, sub := range re.Sub {
			own, all := startsOf(sub)
			starts, whole = append(starts, own...), whole && all
		}
	case syntax.OpConcat:
		starts, whole = []string{""}, true
		for i := 0; whole && i < len(re.Sub); i++ {
			var tails, longer []string
			if tails, whole = startsOf(re.Sub[i]); len(starts)*len(tails) > maxStarts {
				return starts, false
			}
			for _, start := range starts {
				for _, tail := range tails {
					longer = append(longer, start+tail)
				}
			}
			starts = longer
		}
	}
	if len(starts) == 0 || len(starts) > maxStarts {
		return []string{""}, false
	}
	return starts, whole
}
