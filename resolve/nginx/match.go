package nginx

import (
	"encoding/hex"
	"math"
	"regexp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

// rankAppRoot comes before the ranks of paths, which are minus their length.
const rankAppRoot = math.MinInt32

// patternCharacters leaves out the dot, which ordinary paths have too.
const patternCharacters = `*+?()[]{}|^$\`

// matchPattern reads the path as a pattern, whatever its type. It reports false if
// the path can get no request.
func (ing *ingress) matchPattern(l *location, all []location) bool {
	route, field, text := &l.route, l.route.Field+".path", l.path
	second := l.afterBelow
	if l.below {
		text += "/"
	}
	if twin := (place{l.host, l.path, !l.exact}); ing.holderOf(twin) != nil || l.exact && l.path == "/" {
		second = ing.comesSecond(l, twin, all)
		if !l.exact && !ing.isPattern(l) && !strings.HasSuffix(text, "/") {
			text += "/" // beside an exact path, a plain prefix is only what lies below it
		} else if second && !l.below && !ing.splitsFirst(l, twin) {
			ing.Findf(source.Warning, source.CodeConflict, field, "%q gets no requests: on a host with patterns, an earlier path of another type is the same pattern", l.path)
			return false
		}
	}
	route.Rank = patternRank(l.path, second)
	if text == "/" {
		route.PathType = source.PathPrefix
		return true
	}
	if !ing.useRegex && ing.rewrite == "" {
		ing.Findf(source.Note, source.CodeAmbiguous, field,
			"%q is matched as a pattern, in any letter case and with anything after it, since another Ingress of this host has use-regex or rewrite-target", l.path)
	}
	expr, err := fromStart(text)
	if err != nil && pcreOnly.MatchString(text) {
		route.PCRE, expr = "(?i)^"+text, "(?i)"+regexp.QuoteMeta(pattern.LiteralStart(text))+".*"
		_, err = pattern.CompilePCRE(route.PCRE)
	}
	if err != nil {
		ing.Findf(source.Error, patternCode(text), field, "%v; %s until that is corrected", err, ing.closeOrDrop(route, text))
		return route.PathType == source.PathRegexp
	}
	route.Path, route.PathType = expr, source.PathRegexp
	return true
}

// closeOrDrop deals with a pattern that cannot be run. If the Ingress has guards,
// what it may have meant is closed, or another route would serve that unguarded.
func (ing *ingress) closeOrDrop(route *source.IngressValues, text string) (outcome string) {
	if !ing.restricts() {
		return "the path is left out"
	}
	start := pattern.LiteralStart(text)
	route.Path, route.PathType, route.PCRE, route.Targets = "(?i)"+regexp.QuoteMeta(start)+".*", source.PathRegexp, "", nil
	return "requests that start with " + strconv.Quote(start) + " fail"
}

// comesSecond reports whether nginx tries the same path of the other type first. The
// prefix "/" always leads, even where it is only implied.
func (ing *ingress) comesSecond(l *location, twin place, all []location) bool {
	if l.path == "/" {
		return l.exact
	}
	if other := ing.holderOf(twin); other != ing.self {
		return compareAge(other, ing.self) < 0
	}
	index := func(p place) int { return slices.IndexFunc(all, func(l location) bool { return l.place == p }) }
	return index(twin) < index(l.place)
}

// splitsFirst reports whether the twin is a plain prefix, which leaves the exact path its share.
func (ing *ingress) splitsFirst(l *location, twin place) bool {
	return l.exact && !strings.HasSuffix(l.path, "/") && !ing.holderOf(twin).patterns[twin]
}

// patternRank puts the longer path first and, of two as long, the one that
// sorts last. Ranks ascend, so the name is the path with its bits inverted.
func patternRank(path string, second bool) *source.Rank {
	inverted := []byte(path)
	for i := range inverted {
		inverted[i] = ^inverted[i]
	}
	if second {
		inverted = append(inverted, 0)
	}
	return &source.Rank{Order: -len(path), Name: hex.EncodeToString(inverted)}
}

// fromStart returns a pattern for whole paths that matches where nginx finds
// "^" and the text, in any letter case, with the same groups.
func fromStart(text string) (string, error) {
	text, err := closed(text)
	if err != nil {
		return "", err
	}
	expr := "(?i)" + text + ".*"
	if tree, err := syntax.Parse("^"+text, syntax.Perl); err == nil && tree.Op == syntax.OpAlternate {
		// The anchor binds only the first alternative.
		expr = "(?i).*?(?:^" + text + ").*"
	}
	_, err = pattern.Compile(expr)
	return expr, err
}

// anywhere returns a pattern for whole values that matches where the text is found.
func anywhere(text string) (string, error) {
	text, err := closed(text)
	if err != nil {
		return "", err
	}
	expr := ".*(?:" + text + ").*"
	_, err = pattern.Compile(expr)
	return expr, err
}

// closed checks a pattern, and makes sure that what follows is no part of it.
func closed(text string) (string, error) {
	if _, err := pattern.Compile(text); err != nil {
		return "", err
	}
	if _, err := syntax.Parse("(?:"+text+")", syntax.Perl); err != nil {
		return text + `\E`, nil // it ends in an open \Q
	}
	return text, nil
}

// pcreOnly finds what PCRE has and RE2 lacks: lookaround, atomic and branch reset
// groups, recursion, conditions, comments, verbs, extended mode, back references,
// possessive repeats and some escapes.
var pcreOnly = regexp.MustCompile(`\(\?([=!>|(#R&'0-9]|<[=!]|P[=>]|[a-zA-Z]*x)|\(\*[A-Z]|\\[1-9gkhHKGRXZNe]|[*+?}]\+`)

func patternCode(text string) source.Code {
	if pcreOnly.MatchString(text) {
		return source.CodeUnsupported
	}
	return source.CodeInvalid
}

func patternProblem(text string, err error) string {
	if construct := pcreOnly.FindString(text); construct != "" {
		return "the pattern uses " + construct + ", which PCRE has and RE2 lacks"
	}
	return err.Error()
}
