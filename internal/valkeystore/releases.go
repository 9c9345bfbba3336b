package valkeystore

import (
	"math"
	"regexp"
	"slices"

	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
)

// Publishers and readers of different releases share a feed. Every reader refuses
// a route with an unread guard and skips the members that it does not know, so a
// route that needs a newer member also gets a guard, which newer readers lift.

// needsKind is the kind of such a guard. Its name is that of the need.
const needsKind = "NewerReader"

// needs are the members without which a reader would serve a route wrongly.
var needs = []struct {
	name string
	has  func(*source.IngressValues) bool
}{
	{"pcre", func(route *source.IngressValues) bool { return route.PCRE != "" }},
	{"rewrite-pattern", func(route *source.IngressValues) bool {
		for f := range route.AllFilters() {
			if p := f.PathRewrite(); p != nil && p.Pattern != "" {
				return true
			}
		}
		return false
	}},
}

func markNeeds(route *source.IngressValues) *source.IngressValues {
	for _, need := range needs {
		if need.has(route) {
			marked := *route
			marked.Filters = slices.Concat([]source.Filter{{Extension: &source.Extension{Kind: needsKind, Name: need.name}}}, route.Filters)
			route = &marked
		}
	}
	return route
}

// fenceMark is the guard of a route that only the first release's readers keep.
var fenceMark = source.Extension{Kind: needsKind, Name: "decoded"}

var plainPath = regexp.MustCompile(`^[\w/.~-]*$`)

// fenceOf returns such a route, or nil. Those readers do not decode a path, so they would
// pass //admin from a guarded route to an open one. The fence refuses all such spellings
// on the host, and leaves them its other requests.
func fenceOf(route *source.IngressValues) *source.IngressValues {
	if !route.Decoded || !route.Guarded() || route.Path == "/" && route.PathType == source.PathPrefix {
		return nil
	}
	spellings := `.*(?://|%2F).*`
	if !plainPath.MatchString(route.Path) { // any of its characters may come escaped
		spellings = `.*(?://|%).*`
	}
	// No path is the object's name, which keeps its fence from a conflict with another's.
	if o := route.Origin; o != nil && o.Name != "" {
		spellings += "|" + regexp.QuoteMeta(o.Name+"/"+o.Namespace)
	}
	return &source.IngressValues{
		Entry: route.Entry, Host: route.Host, AnyDepth: route.AnyDepth, OwnsHost: route.OwnsHost, Path: spellings, PathType: source.PathRegexp,
		Rank: &source.Rank{Order: math.MinInt32}, Filters: []source.Filter{{Extension: &fenceMark}},
	}
}

func isFence(route *source.IngressValues) bool {
	return len(route.Filters) == 1 && route.Filters[0].IsUnread() && *route.Filters[0].Extension == fenceMark
}

// A storedOrigin is an origin as a record holds it.
type storedOrigin struct {
	*source.Origin
	// GuardsRead is set beside annotations that restrict access, by a publisher
	// that has put them into the routes. The first release's did not.
	GuardsRead bool `json:"guardsRead,omitempty"`
}

// restore completes a decoded route.
func (s storedOrigin) restore(route *source.IngressValues) {
	route.Origin = s.Origin
	for _, need := range needs {
		route.Filters = slices.DeleteFunc(route.Filters, func(f source.Filter) bool {
			return f.IsUnread() && *f.Extension == source.Extension{Kind: needsKind, Name: need.name}
		})
	}
	if !s.GuardsRead {
		route.Filters = append(route.Filters, dialect.Guards(s.Origin)...)
	}
}
