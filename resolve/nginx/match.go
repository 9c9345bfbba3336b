package nginx

import (
	"encoding/hex"
	"math"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

// Ranks that come before those of paths, which are minus their length.
const (
	rankAppRoot = math.MinInt32 + iota
	rankExact
)

// patternCharacters leaves out the dot, which ordinary paths have too.
const patternCharacters = `*+?()[]{}|^$\`

// match sets how the route's path is matched, and reports false if it cannot be.
func (ing *ingress) match(route *source.IngressValues, at place) bool {
	if ing.hostHas(at.host, hasPatterns) {
		return ing.matchPattern(route, at)
	}
	if at.specific && strings.ContainsAny(at.path, patternCharacters) {
		ing.Findf(source.Warning, source.CodeAmbiguous, route.Field+".path",
			"%q looks like a pattern, but is matched as plain text; add the annotation %suse-regex if it is one", at.path, prefix)
	}
	// Exact and Prefix paths alone need no rank: their usual order is nginx's.
	switch {
	case !ing.hostHas(at.host, hasTextPrefixes):
	case at.exact:
		route.Rank = &source.Rank{Order: rankExact}
	case at.specific && route.Path != "/":
		route.Rank = &source.Rank{Order: -len(route.Path)}
		route.Path, route.PathType = regexp.QuoteMeta(route.Path)+".*", source.PathRegexp
	default:
		route.Rank = &source.Rank{Order: -len(strings.TrimSuffix(route.Path, "/") + "/")}
	}
	return true
}

// matchPattern reads the path as a pattern, whatever its type.
func (ing *ingress) matchPattern(route *source.IngressValues, at place) bool {
	route.Rank = patternRank(at.path)
	if route.Path == "/" {
		route.PathType = source.PathPrefix
		return true
	}
	field := route.Field + ".path"
	if !ing.gives(at.host, hasPatterns) {
		ing.Findf(source.Note, source.CodeAmbiguous, field,
			"%q is matched as a pattern, in any letter case and with anything after it, since another Ingress of this host has use-regex or rewrite-target", at.path)
	}
	text := route.Path // which is escaped as requests are
	if strings.ContainsAny(at.path, patternCharacters) {
		text = at.path
		if strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
			ing.Findf(source.Warning, source.CodeUnsupported, field,
				"%q has a space or a character beyond ASCII, which never matches here: patterns see the escaped path, not the decoded one", text)
		}
	}
	expr, err := fromStart(text)
	if err != nil {
		ing.Findf(source.Error, patternCode(text), field, "%s; the path is left out until that is corrected", patternProblem(text, err))
		return false
	}
	route.Path, route.PathType = expr, source.PathRegexp
	return true
}

// patternRank puts the longer path first and, of two as long, the one that
// sorts last. Ranks ascend, so the name is the path with its bits inverted.
func patternRank(path string) *source.Rank {
	inverted := []byte(path)
	for i := range inverted {
		inverted[i] = ^inverted[i]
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
// possessive repeats and some escapes. It only picks the words of a finding.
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
