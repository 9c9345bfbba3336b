package source

import (
	"cmp"
	"encoding/json"
	"maps"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
)

// A Filter changes a request or its response, or keeps the request out. One
// field is set, except that a guard which a plugin has read has the last two.
type Filter struct {
	RequestHeaders  *HeaderFilter `json:"requestHeaders,omitempty"`
	ResponseHeaders *HeaderFilter `json:"responseHeaders,omitempty"`
	Redirect        *Redirect     `json:"redirect,omitempty"`
	Rewrite         *Rewrite      `json:"rewrite,omitempty"`
	Mirror          *Mirror       `json:"mirror,omitempty"`
	CORS            *CORS         `json:"cors,omitempty"`
	// Extension marks a guard, and says where it is written. Whoever cannot apply
	// it must answer with an error, never skip it.
	Extension *Extension `json:"extension,omitempty"`
	// Policy is the open kind of filter; see [PolicyType]. Without Extension it is
	// tuning, which may be skipped.
	Policy *Policy `json:"policy,omitempty"`
}

// IsGuard reports whether the filter can refuse a request.
func (f Filter) IsGuard() bool { return f.Extension != nil }

// IsUnread reports whether the filter is a guard that no plugin has read, so
// that nobody can apply it.
func (f Filter) IsUnread() bool { return f.IsGuard() && f.Policy == nil }

// PathRewrite returns that of a redirect or a rewrite, or nil.
func (f Filter) PathRewrite() *PathRewrite {
	return cmp.Or(orZero(f.Redirect).Path, orZero(f.Rewrite).Path)
}

// UnmarshalJSON turns a kind of filter that only a later release knows into an
// unread guard.
func (f *Filter) UnmarshalJSON(data []byte) error {
	type plain Filter
	var members map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(data, (*plain)(f)), json.Unmarshal(data, &members)); err != nil {
		return err
	}
	for field := range reflect.TypeFor[Filter]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(members, name)
	}
	if len(members) > 0 {
		*f = Filter{Extension: &Extension{Kind: unknownKind, Name: slices.Min(slices.Collect(maps.Keys(members)))}}
	}
	return nil
}

// unknownKind is that of the guard which stands for a filter of no known kind.
const unknownKind = "UnknownFilter"

// A HeaderFilter edits headers. Set replaces a header's values, Add appends one.
type HeaderFilter struct {
	Set    []Header `json:"set,omitempty"`
	Add    []Header `json:"add,omitempty"`
	Remove []string `json:"remove,omitempty"`
}

// Apply makes the edits.
func (f *HeaderFilter) Apply(h http.Header) {
	for _, set := range f.Set {
		h.Set(set.Name, set.Value)
	}
	for _, add := range f.Add {
		h.Add(add.Name, add.Value)
	}
	for _, name := range f.Remove {
		h.Del(name)
	}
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
	// Before, if set, puts the redirect ahead of the policies of that phase and
	// of later ones. Otherwise a request must pass all policies to get it.
	Before Phase `json:"before,omitempty"`
	// ShowPort writes the port even if it is the scheme's usual one, and TrimSlash
	// drops a slash at the very end of the location. nginx does both in places.
	ShowPort  bool `json:"showPort,omitempty"`
	TrimSlash bool `json:"trimSlash,omitempty"`
	// NoPort leaves out the port that the request came in on, and spells the request's
	// host in lower case and without a final dot.
	NoPort bool `json:"noPort,omitempty"`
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
	case r.Scheme != "" || r.NoPort:
		port = ""
	}
	switch usual := strconv.Itoa(int(UsualDoor(scheme == "https").Port)); {
	case r.ShowPort:
		port = cmp.Or(port, usual)
	case port == usual:
		port = ""
	}
	name := request.Hostname()
	if r.NoPort {
		name = strings.TrimSuffix(strings.ToLower(name), ".")
	}
	host := strings.TrimSuffix(net.JoinHostPort(cmp.Or(r.Host, name), port), ":")
	location := scheme + "://" + host + r.Path.Apply(route, path)
	query := request.RawQuery
	if r.Query != nil {
		query = *r.Query
	}
	if query != "" {
		location += "?" + query
	}
	if r.TrimSlash {
		location = strings.TrimSuffix(location, "/")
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
	// Pattern, with RewriteGroups, is an RE2 pattern for the whole path that takes
	// the place of the route's. A path that it does not match stays as it is.
	Pattern string `json:"pattern,omitempty"`
}

// A RewriteType says which part of a path is replaced.
type RewriteType string

// The rewrite types.
const (
	RewriteFull   RewriteType = "Full"   // the whole path
	RewritePrefix RewriteType = "Prefix" // the prefix that the route matched
	// RewriteGroups replaces the whole path. ${1} and so on in the value stand
	// for the groups of the rewrite's own pattern, or else of the route's.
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
		if p.Pattern == "" {
			result = route.Expand(p.Value, path)
		} else if re, err := pattern.Compile(p.Pattern); err == nil {
			groups := re.FindStringSubmatchIndex(path)
			if groups == nil {
				return path
			}
			result = string(re.ExpandString(nil, p.Value, path, groups))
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
