package traefik

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// setPath makes one condition of all terms. Traefik's prefixes are those of the
// string, so /api takes /apiary too, and each becomes a pattern.
func (m *match) setPath(terms []term) bool {
	if i := slices.IndexFunc(terms, func(t term) bool { return t.matcher == "Path" && !t.negated }); i >= 0 {
		m.Path, m.PathType = urlpath.Normalize(terms[i].args[0]), source.PathExact
		return decide(terms, func(t term) bool {
			if t.matcher == "PathRegexp" {
				return regexp.MustCompile(t.args[0]).MatchString(terms[i].args[0])
			}
			return m.Path == urlpath.Normalize(t.args[0]) || t.matcher == "PathPrefix" && strings.HasPrefix(m.Path, urlpath.Normalize(t.args[0]))
		})
	}
	prefix := "/"
	var patterns, others []term
	for _, t := range terms {
		switch path := urlpath.Normalize(t.args[0]); {
		case t.matcher == "PathRegexp":
			patterns = append(patterns, t)
		case t.negated:
			others = append(others, t)
		case strings.HasPrefix(path, prefix):
			prefix = path
		case !strings.HasPrefix(prefix, path):
			return false
		}
	}
	var bans []ban
	for _, t := range others {
		b := ban{urlpath.Normalize(t.args[0]), t.matcher == "PathPrefix"}
		if rest, within := strings.CutPrefix(b.text, prefix); within {
			bans = append(bans, ban{rest, b.isPrefix})
		} else if b.isPrefix && strings.HasPrefix(prefix, b.text) {
			return false
		}
	}
	m.Path, m.PathType = "/", source.PathPrefix
	rest, possible := avoiding(bans)
	switch {
	case prefix != "/" || len(bans) > 0:
		m.Path, m.PathType = regexp.QuoteMeta(prefix)+rest, source.PathRegexp
	case len(patterns) > 0 && !patterns[0].negated:
		m.Path, m.PathType, patterns = anywhere(patterns[0].args[0]), source.PathRegexp, patterns[1:]
	}
	m.lost = append(m.lost, patterns...)
	if probe := (source.IngressValues{Path: m.Path, PathType: m.PathType}); possible && probe.Normalize() != nil { // too long
		m.Path, m.PathType, m.lost = "/", source.PathPrefix, append(m.lost, terms...)
	}
	return possible
}

// A ban is a text that a string must not be, or not start with.
type ban struct {
	text     string
	isPrefix bool
}

// avoiding returns a pattern for the strings that no ban hits, if there are any.
// RE2 cannot look ahead, so it spells out each way to part from the bans.
func avoiding(bans []ban) (pattern string, possible bool) {
	if len(bans) == 0 {
		return ".*", true
	}
	mayEnd, next := "?", map[string][]ban{}
	for _, b := range bans {
		switch {
		case b.text != "":
			next[b.text[:1]] = append(next[b.text[:1]], ban{b.text[1:], b.isPrefix})
		case b.isPrefix:
			return "", false
		default:
			mayEnd = ""
		}
	}
	if len(next) == 0 {
		return ".+", true
	}
	firsts := slices.Sorted(maps.Keys(next))
	ways := []string{"[^" + strings.ReplaceAll(regexp.QuoteMeta(strings.Join(firsts, "")), "-", `\-`) + "].*"}
	for _, first := range firsts {
		if rest, ok := avoiding(next[first]); ok {
			ways = append(ways, regexp.QuoteMeta(first)+rest)
		}
	}
	return "(?:" + strings.Join(ways, "|") + ")" + mayEnd, true
}
