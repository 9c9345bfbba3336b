package source

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/match/urlpath"
)

// PathPattern returns the RE2 expression that a route of the type PathRegexp holds
// against the normal path, or with [IngressValues.Decoded] against the decoded one.
func (v *IngressValues) PathPattern() string {
	if v.Decoded {
		return "(?sm)" + v.Path // or an escaped line break would slip past the route
	}
	return v.Path
}

// patternInput returns what the route's patterns see of a normal path.
func (v *IngressValues) patternInput(path string) string {
	if v.Decoded {
		return urlpath.Unescape(urlpath.Decoded(path))
	}
	return path
}

var groupReference = regexp.MustCompile(`\$\{\d\}`)

// Expand replaces ${1} and so on in text by the groups that the route's pattern finds
// in a normal path. They are escaped as the path is.
func (v *IngressValues) Expand(text, path string) string {
	if v.PCRE == "" && !v.Decoded {
		if re, err := pattern.Compile(v.Path); err == nil {
			return string(re.ExpandString(nil, text, path, re.FindStringSubmatchIndex(path)))
		}
		return text
	}
	groups := v.groups(path)
	return groupReference.ReplaceAllStringFunc(text, func(reference string) string {
		switch n, _ := strconv.Atoi(reference[2:3]); {
		case n >= len(groups):
			return ""
		case v.Decoded:
			return urlpath.Quote(groups[n])
		default:
			return groups[n]
		}
	})
}

// groups returns nil if the path does not match, or not in time.
func (v *IngressValues) groups(path string) (groups []string) {
	if v.PCRE != "" {
		if re, err := pattern.CompilePCRE(v.PCRE); err == nil {
			groups, _ = re.Find(v.patternInput(path))
		}
	} else if re, err := pattern.Compile(v.PathPattern()); err == nil && v.PathType == PathRegexp {
		groups = re.FindStringSubmatch(v.patternInput(path))
	}
	return groups
}

// Hostname returns the request's host in lower case, without its port or a final dot.
func (r *Request) Hostname() string {
	host := r.Host
	if i := strings.LastIndexByte(host, ':'); i > strings.LastIndexByte(host, ']') {
		host = host[:i]
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

// URI returns the path and the query as the client has sent them. A path with dot
// segments is given as it was matched, so that nobody reads it as another.
func (r *Request) URI() string {
	if r.Query == "" {
		return r.safeSent()
	}
	return r.safeSent() + "?" + r.Query
}

func (r *Request) safeSent() string {
	if r.Sent != r.Path && urlpath.HidesDotSegment(r.Sent) {
		return r.Path
	}
	return cmp.Or(r.Sent, r.Path)
}
