package promsd

import (
	"cmp"
	"net/http"
	"net/url"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/source"
)

// A target is a URL, whole and in parts.
type target struct{ text, scheme, host, port, path string }

// urlOf returns a URL whose plain GET the route matches, or why there is none.
func (s *settings) urlOf(route *source.IngressValues) (_ *target, skipped string) {
	t := &target{host: cmp.Or(route.Host, s.defaultHost), path: route.Path}
	if route.PathType == source.PathRegexp {
		t.path = pathFor(route.Path)
	}
	switch {
	case route.GRPC != nil:
		return nil, "grpc"
	case route.Method != "" && route.Method != http.MethodGet:
		return nil, "method"
	case len(route.Headers) > 0:
		return nil, "headers"
	case slices.ContainsFunc(route.Query, func(p source.Predicate) bool { return p.Regexp }):
		return nil, "query-pattern"
	case t.path == "":
		return nil, "path-pattern"
	case t.host == "":
		return nil, "any-host"
	case hostname.IsWildcard(t.host):
		if s.wildcardLabel == "" {
			return nil, "wildcard-host"
		}
		t.host = s.wildcardLabel + t.host[1:]
	}
	door := route.Door(t.host)
	t.scheme, t.port = door.Scheme(), strconv.Itoa(int(door.Port))
	t.text = t.scheme + "://" + door.Authority(t.host) + t.path
	if len(route.Query) > 0 {
		query := url.Values{}
		for _, p := range route.Query {
			query.Add(p.Name, p.Value)
		}
		t.text += "?" + query.Encode()
	}
	return t, ""
}

// pathFor returns the text that a pattern starts with, if the pattern matches
// that: /api for /api(/|$)(.*). It makes up nothing for a part such as [0-9]+,
// since the probe would fail on a resource that does not exist.
func pathFor(expr string) string {
	whole, err := pattern.Compile(expr)
	if err != nil {
		return ""
	}
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return ""
	}
	start, _ := literalStart(tree)
	for _, path := range [...]string{start, start + "/"} {
		if strings.HasPrefix(path, "/") && urlpath.Normalize(path) == path && whole.MatchString(path) {
			return path
		}
	}
	return ""
}

// literalStart returns the text that every match starts with, and whether that is all.
func literalStart(re *syntax.Regexp) (start string, all bool) {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune)), true
		}
		return string(re.Rune), true
	case syntax.OpBeginText, syntax.OpBeginLine, syntax.OpEmptyMatch:
		return "", true
	case syntax.OpConcat, syntax.OpCapture:
		for _, sub := range re.Sub {
			part, all := literalStart(sub)
			if start += part; !all {
				return start, false
			}
		}
		return start, true
	default:
		return "", false
	}
}
