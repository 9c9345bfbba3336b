package nginx

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/source"
)

var (
	groupReference = regexp.MustCompile(`\$[1-9]`)
	hostVariable   = regexp.MustCompile(`\$(best_http_|http_)?host\b`)
)

// rewrites reports whether the path is rewritten. One that is its own target is not.
func (ing *ingress) rewrites(l *location) bool {
	return ing.rewrite != "" && (ing.rewrite != l.path || l.below)
}

// splitRewrites adds a location for what lies below a plain prefix that is its own
// target. nginx has one for that with a final slash, which is not the target, and so is rewritten.
func (ing *ingress) splitRewrites(locations []location) []location {
	for i, l := range locations {
		if l.path == ing.rewrite && !l.exact && !ing.useRegex && !strings.HasSuffix(l.path, "/") {
			if ing.holderOf(place{l.host, l.path, true}) == nil {
				l.route, l.afterBelow = l.route.Clone(), true
				locations = append(locations, l)
			}
			locations[i].below = true
		}
	}
	return locations
}

// rewriteFilter returns the filter for a location whose match is set. A target that
// is a URL redirects.
func (ing *ingress) rewriteFilter(l *location, name string) source.Filter {
	const key = "rewrite-target"
	path := ing.rewrite
	if name != "" && !hostname.IsWildcard(name) {
		path = hostVariable.ReplaceAllLiteralString(path, name)
	}
	var to *source.Redirect
	if scheme, rest, ok := strings.Cut(path, "://"); ok && (scheme == "http" || scheme == "https") {
		end := strings.Index(rest+"/", "/")
		var err error
		if to, err = parseURL(scheme + "://" + rest[:end]); err != nil || strings.Contains(to.Host, "$") {
			return *ing.annotations().refuse(key, "the host of %q is not a plain name", ing.rewrite)
		}
		to.Status, to.Query, path = http.StatusFound, nil, rest[end:]
	}
	if strings.Contains(groupReference.ReplaceAllString(path, ""), "$") {
		return *ing.annotations().refuse(key, "%q has an nginx variable other than $1 to $9, and $host on a named host", ing.rewrite)
	}
	rewrite, groups := fullPath(""), groupsOf(&l.route)
	rewrite.Value = groupReference.ReplaceAllStringFunc(path, func(reference string) string {
		if int(reference[1]-'0') <= groups {
			rewrite.Type = source.RewriteGroups
			return "${" + reference[1:] + "}"
		}
		if !l.route.Default {
			ing.notef(source.Warning, source.CodeInvalid, l.route.Field+".path",
				"the path has no group %c for the rewrite-target %q, so that part is always empty", reference[1], ing.rewrite)
		}
		return ""
	})
	if to == nil {
		return source.Filter{Rewrite: &source.Rewrite{Path: rewrite}}
	}
	to.Path = rewrite
	return source.Filter{Redirect: to}
}

func groupsOf(route *source.IngressValues) int {
	if route.PCRE != "" {
		re, _ := pattern.CompilePCRE(route.PCRE) // checked by matchPattern
		return re.Groups()
	}
	if route.PathType != source.PathRegexp {
		return 0
	}
	re, _ := pattern.Compile(route.Path)
	return re.NumSubexp()
}
