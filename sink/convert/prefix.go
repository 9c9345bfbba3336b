package convert

import (
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

// A prefix that stands for a pattern takes a path or two more, and fewer spellings.
// Spare rules around it make up for that.

// strays returns the paths that the prefix takes and the pattern does not, as /api for /api/(.*).
func (r *rule) strays() []string {
	switch s := r.shape; {
	case s.rest == someText && s.endsInSlash() && r.plain != "/":
		return []string{r.plain, s.literal}
	case s.rest == someText, s.endsInSlash() && r.plain != "/":
		return []string{r.plain}
	}
	return nil
}

// asPrefix returns the rules that stand for an open pattern.
func (o *output) asPrefix(r *rule) (rules []*rule) {
	for _, path := range r.strays() {
		rules = append(rules, o.keepersOf(path, r)...)
	}
	prefix := *r
	prefix.pathType, prefix.path, prefix.stem = source.PathPrefix, r.plain, strings.ToLower(strings.TrimSuffix(r.plain, "/"))
	rules = append(rules, &prefix)
	if !r.route.Guarded() || !slices.ContainsFunc(r.later, func(l *source.IngressValues) bool { return bypasses(l, r.route) && o.ruleOf(l, r.secure).mayMeet(r) }) {
		return rules
	}
	rest := *r
	rest.path, rest.open, rest.replaces, rest.spare = r.otherSpellings(), false, false, true
	if rest.path == "" || len(rest.path) > maxPath-len("/?^$") {
		return rules // the proof closes what would take them
	}
	return append(rules, &rest)
}

// keepersOf returns an exact rule for each route that a path went to after it had passed r.
func (o *output) keepersOf(path string, r *rule) (keepers []*rule) {
	for _, route := range r.later {
		// Most patterns need not be parsed to tell.
		if route.PathType == source.PathRegexp && !strings.HasPrefix(strings.ToLower(path), strings.ToLower(pattern.LiteralStart(route.Path))) {
			continue
		}
		k := o.ruleOf(route, r.secure)
		if !k.takes(path) {
			continue
		}
		k.pathType, k.path, k.stem, k.spare = source.PathExact, path, strings.ToLower(strings.TrimSuffix(path, "/")), true
		if keepers = append(keepers, k); k.conditions() == 0 {
			break
		}
	}
	return keepers
}

// otherSpellings returns a pattern for the paths that the prefix leaves out, or "" if there are none.
func (r *rule) otherSpellings() string {
	if r.plain == "/" {
		return ""
	}
	name, tail := r.plain[1:], ".*"
	var others []string
	for i, c := range name {
		if r.shape.folds && isLetter(c) { // the first letter in the other case
			other := regexp.QuoteMeta(name[:i]) + string(c^0x20)
			if name[i+1:] != "" {
				other += "(?i:" + regexp.QuoteMeta(name[i+1:]) + ")"
			}
			others = append(others, other)
		}
	}
	switch {
	case r.shape.endsInSlash():
		tail = "/.*"
	case r.shape.takesSegments():
		tail = "(?:/.*)?"
	default:
		others = append(others, regexp.QuoteMeta(name)+"[^/]")
	}
	if len(others) == 0 {
		return ""
	}
	return "/(?:" + strings.Join(others, "|") + ")" + tail
}

// refuses reports whether the rule has the other spellings of a path whose rewrite needs the prefix.
func (r *rule) refuses() bool {
	return r.spare && r.pathType == source.PathRegexp && r.rewritesPart()
}

// refusal is the body of such a rule. It has no backend, so no edit to its filter opens it.
func (r *rule) refusal() (lines block) {
	var filters block
	filters.item(
		comment("This rule is meant to answer 500, and can stay. It takes the other spellings of %s,", r.plain),
		comment("which no Gateway can rewrite, so that no other rule forwards them without their guard."),
		"type: ExtensionRef", "extensionRef: "+flow("group", "refuse.invalid", "kind", "Refuse", "name", "other-spellings"))
	lines.add("filters", filters)
	return lines
}

// giveWay makes prefixes of the patterns that would take the requests of an earlier prefix
// which is replaced, and so cannot become a pattern itself.
func (o *output) giveWay(rules []*rule) (next []*rule) {
	for _, r := range rules {
		overlaps := func(e *rule) bool {
			return e.replaces && e.pathType == source.PathPrefix && e.mayMeet(r) && (e.takes(r.plain) || r.takes(e.path+"/x"))
		}
		if r.pathType == source.PathRegexp && r.open && isPlainPath(r.plain) && slices.ContainsFunc(next, overlaps) {
			r.replaces = true
			next = append(next, o.asPrefix(r)...)
		} else {
			next = append(next, r)
		}
	}
	return next
}
