package source

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

// A Filter changes a request or its response. Exactly one field is set.
type Filter struct {
	RequestHeaders  *HeaderFilter `json:"requestHeaders,omitempty"`
	ResponseHeaders *HeaderFilter `json:"responseHeaders,omitempty"`
	Redirect        *Redirect     `json:"redirect,omitempty"`
	Rewrite         *Rewrite      `json:"rewrite,omitempty"`
	Mirror          *Mirror       `json:"mirror,omitempty"`
	CORS            *CORS         `json:"cors,omitempty"`
	// Extension is a filter that routefeed does not model. Whoever cannot apply
	// it must answer with an error, never skip it.
	Extension *Extension `json:"extension,omitempty"`
}

// A HeaderFilter edits headers. Set replaces a header's values, Add appends one.
type HeaderFilter struct {
	Set    []Header `json:"set,omitempty"`
	Add    []Header `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
}

// A Header is a name and a value.
type Header struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// A Redirect answers the request itself. Empty fields keep the request's.
type Redirect struct {
	Status int          `json:"status"`
	Scheme string       `json:"scheme,omitempty"`
	Host   string       `json:"host,omitempty"`
	Port   int32        `json:"port,omitempty"`
	Path   *PathRewrite `json:"path,omitempty"`
	// Query, if set, replaces the request's raw query.
	Query *string `json:"query,omitempty"`
	// FromScheme, if set, limits the redirect to requests with that scheme.
	// Others go on to the targets.
	FromScheme string `json:"fromScheme,omitempty"`
}

// Location returns the URL to redirect to, or false if the redirect does not
// apply. The request's URL must be absolute, with the listener's port in its
// host; path is the request's path as the route matched it.
func (r *Redirect) Location(route *IngressValues, request *url.URL, path string) (string, bool) {
	if r.FromScheme != "" && r.FromScheme != request.Scheme {
		return "", false
	}
	scheme, port := cmp.Or(r.Scheme, request.Scheme), request.Port()
	switch {
	case r.Port != 0:
		port = strconv.Itoa(int(r.Port))
	case r.Scheme != "":
		port = ""
	}
	if scheme == "http" && port == "80" || scheme == "https" && port == "443" {
		port = ""
	}
	host := strings.TrimSuffix(net.JoinHostPort(cmp.Or(r.Host, request.Hostname()), port), ":")
	location := scheme + "://" + host + r.Path.Apply(route, path)
	query := request.RawQuery
	if r.Query != nil {
		query = *r.Query
	}
	if query != "" {
		location += "?" + query
	}
	return location, true
}

// A Rewrite changes the request that a target receives.
type Rewrite struct {
	Host string       `json:"host,omitempty"`
	Path *PathRewrite `json:"path,omitempty"`
}

// A PathRewrite computes a new path.
type PathRewrite struct {
	Type RewriteType `json:"type"`
	// Value is an escaped path.
	Value string `json:"value"`
}

// A RewriteType says which part of a path is replaced.
type RewriteType string

// The rewrite types.
const (
	RewriteFull   RewriteType = "Full"   // the whole path
	RewritePrefix RewriteType = "Prefix" // the prefix that the route matched
	// RewriteGroups replaces the whole path. ${1} and so on in the value stand
	// for the groups of the route's regular expression.
	RewriteGroups RewriteType = "Groups"
)

// Apply rewrites a path that route has matched. The result starts with a
// slash. A nil PathRewrite keeps the path.
func (p *PathRewrite) Apply(route *IngressValues, path string) string {
	if p == nil {
		return path
	}
	result := p.Value
	switch p.Type {
	case RewriteFull:
	case RewritePrefix:
		result = strings.TrimSuffix(p.Value, "/") + strings.TrimPrefix(path, strings.TrimSuffix(route.Path, "/"))
	case RewriteGroups:
		if re, err := pattern.Compile(route.Path); err == nil {
			result = string(re.ExpandString(nil, p.Value, path, re.FindStringSubmatchIndex(path)))
		}
	}
	if !strings.HasPrefix(result, "/") {
		return "/" + result
	}
	return result
}

// A Mirror sends a copy of Numerator in every Denominator requests to a target,
// and discards the response. An invalid target drops only the copy.
type Mirror struct {
	Target      Target `json:"target"`
	Numerator   int32  `json:"numerator"`
	Denominator int32  `json:"denominator"`
}

// CORS answers preflight requests and adds cross-origin headers to responses.
type CORS struct {
	AllowOrigins     []string `json:"allowOrigins,omitempty"`
	AllowMethods     []string `json:"allowMethods,omitempty"`
	AllowHeaders     []string `json:"allowHeaders,omitempty"`
	ExposeHeaders    []string `json:"exposeHeaders,omitempty"`
	AllowCredentials bool     `json:"allowCredentials,omitempty"`
	// MaxAge is in seconds.
	MaxAge int32 `json:"maxAge,omitempty"`
}

// An Extension names an object in the route's namespace that defines a filter.
type Extension struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
}
