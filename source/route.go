package source

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/match/hostname"
)

// IngressValues is one route: a host, a path and further conditions, and where
// requests that meet them go. Every kind of routing object becomes a list of
// these.
type IngressValues struct {
	// Host is a lower-case name, a wildcard such as "*.example.com", or empty
	// for any host.
	Host string `json:"host"`
	// Path is escaped and normalised, or a pattern if PathType says so.
	Path string `json:"path"`
	// Targets share the requests by weight. A route with none and without a
	// redirect answers with an error.
	Targets []Target `json:"targets"`

	// PathType defaults to PathPrefix.
	PathType PathType `json:"pathType"`
	// PCRE, if set, is a pattern that must also be found in the path, and that gives
	// a rewrite its groups. It is for what RE2 lacks: Path then covers more than the
	// route takes. A request on which it runs out of time is refused.
	PCRE string `json:"pcre,omitempty"`
	// Method, Headers, Query and GRPC must all match where they are set.
	Method  string      `json:"method,omitempty"`
	Headers []Predicate `json:"headers,omitempty"`
	Query   []Predicate `json:"query,omitempty"`
	// GRPC is set on every route for gRPC calls.
	GRPC *GRPCMatch `json:"grpc,omitempty"`
	// Stream is set in a draft on a route for TLS, TCP or UDP, where Host is the
	// server name and nothing else is matched. Sinks get that as a [StreamRoute].
	Stream *StreamMatch `json:"stream,omitempty"`

	// Filters apply in order, before those of the chosen target. The feed puts
	// guards and policies first; see [Phase].
	Filters  []Filter `json:"filters,omitempty"`
	Timeouts Timeouts `json:"timeouts,omitzero"`
	Retry    *Retry   `json:"retry,omitempty"`
	// TLS lists all certificates of an Ingress; see [IngressValues.Certificate].
	TLS []TLS `json:"tls,omitempty"`

	// Entry is the door that the route is served through. A route without one
	// answers any scheme and port.
	Entry *Entry `json:"entry,omitempty"`
	// Rank, if set, comes before host and path among the routes of one entry.
	Rank *Rank `json:"rank,omitempty"`
	// Unattached says why no entry serves the route. Such a route reaches only
	// the sinks that ask for all claims.
	Unattached string `json:"unattached,omitempty"`

	// Attachments are plugins' own data.
	Attachments Attachments `json:"attachments,omitzero"`

	// Name is the rule's name, if it has one.
	Name string `json:"name,omitempty"`
	// Field locates the route in its object, as in "spec.rules[0].matches[1]".
	Field string `json:"field,omitempty"`
	// Origin, Line and Order are set by the feed. Line is that of Field in
	// Origin.File. Order counts the object's routes, and settles ties among them.
	Origin *Origin `json:"origin"`
	Line   int32   `json:"line,omitempty"`
	Order  int32   `json:"order"`

	// AnyDepth lets a wildcard Host cover any number of labels, as in the
	// Gateway API. Otherwise it covers exactly one, as in an Ingress.
	AnyDepth bool `json:"anyDepth,omitempty"`
	// Default marks a default backend. It takes any path of its Host, but only
	// after every other route has failed.
	Default bool `json:"default,omitempty"`
	// OwnsHost stops requests for Host from falling through to the less
	// specific hosts of the same entry.
	OwnsHost bool `json:"ownsHost,omitempty"`
	// Decoded reads requests as nginx does. The path is decoded and its slashes are
	// merged before it is matched, and patterns see it unescaped. Targets and redirects
	// get it as it was sent, but never with dot segments. TRACE is refused.
	Decoded bool `json:"decoded,omitempty"`
	// FailStatus, if set, takes the place of 500 where the route has no valid target
	// or a guard that cannot be applied. A route that has neither targets nor guards may
	// have 200, for a health check. With 503, guards are not asked while the target has
	// no endpoint: the answer is 503 to all.
	FailStatus int16 `json:"failStatus,omitempty"`
}

// A PathType says how a route's path is compared with a request's.
type PathType string

// The path types, in order of precedence.
const (
	PathExact  PathType = "Exact"
	PathRegexp PathType = "RegularExpression" // RE2, on the whole path
	PathPrefix PathType = "Prefix"            // whole segments; a final slash is ignored
)

// A Predicate tests the first value of a header or a query parameter. Header
// names ignore letter case.
type Predicate struct {
	Name  string `json:"name"`
	Value string `json:"value"`
	// Regexp makes Value an RE2 pattern for the whole value.
	Regexp bool `json:"regexp,omitempty"`
}

// A GRPCMatch tests the two parts of a path of the form /service/method. An
// empty part matches anything.
type GRPCMatch struct {
	Service string `json:"service,omitempty"`
	Method  string `json:"method,omitempty"`
	// Regexp makes both parts RE2 patterns for the whole name.
	Regexp bool `json:"regexp,omitempty"`
}

// Timeouts bound a request. Zero means no limit. In JSON they are nanoseconds.
type Timeouts struct {
	// Request spans all attempts.
	Request time.Duration `json:"request,omitempty"`
	// Backend spans one attempt, with its response body.
	Backend time.Duration `json:"backend,omitempty"`
}

// Retry says when to repeat a request. Connection errors always qualify.
type Retry struct {
	// Attempts counts the retries after the first try.
	Attempts int `json:"attempts"`
	// Codes are the response statuses that qualify.
	Codes []int `json:"codes,omitempty"`
	// Backoff is the least time between two attempts.
	Backoff time.Duration `json:"backoff,omitempty"`
}

// TLS names a Secret in the route's namespace, and the hosts that it is for.
type TLS struct {
	Hosts  []string `json:"hosts,omitempty"`
	Secret string   `json:"secret,omitempty"`
	// Inline stands for the Secret of an object that holds its own certificate and
	// key, under "tls.crt" and "tls.key". It never leaves this process.
	Inline SecretData `json:"-"`
}

// A Rank orders the routes of one entry: the lower Order first, then the lower
// Name. A nil Rank is the zero Rank.
type Rank struct {
	Order int    `json:"order"`
	Name  string `json:"name,omitempty"`
}

// ItemType returns [RouteItem].
func (*IngressValues) ItemType() ItemType { return RouteItem }

// ItemID is equal for routes with the same entry and the same match.
func (v *IngressValues) ItemID() string {
	id := v.Entry.appendID(make([]byte, 0, 256))
	id = appendPart(id, v.Host)
	if v.AnyDepth {
		id = append(id, "deep "...)
	}
	if v.Default {
		id = append(id, "default "...)
	}
	id = appendPart(id, string(v.PathType))
	id = appendPart(id, v.Path)
	if v.PCRE != "" {
		id = appendPart(append(id, "pcre "...), v.PCRE)
	}
	if v.Method != "" {
		id = appendPart(append(id, "method "...), v.Method)
	}
	id = appendPredicates(id, "header ", v.Headers)
	id = appendPredicates(id, "query ", v.Query)
	if g := v.GRPC; g != nil && *g != (GRPCMatch{}) {
		id = appendPart(strconv.AppendBool(append(id, "grpc "...), g.Regexp), "")
		id = appendPart(appendPart(id, g.Service), g.Method)
	}
	return string(id[:len(id)-1])
}

func appendPredicates(id []byte, label string, predicates []Predicate) []byte {
	byName := func(a, b Predicate) int { return strings.Compare(a.Name, b.Name) }
	if !slices.IsSortedFunc(predicates, byName) {
		predicates = slices.SortedStableFunc(slices.Values(predicates), byName)
	}
	for _, p := range predicates {
		operator := byte('=')
		if p.Regexp {
			operator = '~'
		}
		id = appendPart(append(appendPart(append(id, label...), p.Name), operator), p.Value)
	}
	return id
}

// String describes what the route matches, as in "GET example.com/api (Exact)".
func (v *IngressValues) String() string {
	if v.Stream != nil {
		return v.streamRoute().String()
	}
	text := v.Host
	if text == "" {
		text = "*"
	}
	if v.Default {
		return "the default backend of " + text
	}
	if !strings.HasPrefix(v.Path, "/") {
		text += " "
	}
	text += cmp.Or(v.PCRE, v.Path)
	if v.Method != "" {
		text = v.Method + " " + text
	}
	if v.PathType != PathPrefix && v.PathType != "" {
		text += " (" + string(v.PathType) + ")"
	}
	return text
}

// TargetNames returns the names of the [Target.Reachable] targets, in order and
// each once. It leaves out those behind a guard, since whoever forwards
// by name alone would skip it.
func (v *IngressValues) TargetNames() []string {
	if hasGuard(v.Filters) {
		return nil
	}
	var names []string
	for i := range v.Targets {
		if t := &v.Targets[i]; t.Reachable() && !hasGuard(t.Filters) && !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return slices.Clip(names)
}

// Listener returns the listener that serves the route, or nil.
func (v *IngressValues) Listener() *Listener {
	if v.Entry == nil {
		return nil
	}
	return v.Entry.Listener
}

// Door returns the scheme and the port by which clients reach the route at one
// of its hosts: those of its listener, or else HTTPS if a TLS entry covers the host.
func (v *IngressValues) Door(host string) Door {
	if l := v.Listener(); l != nil {
		return l.Door()
	}
	_, secure := certificateFor(v.TLS, host)
	return UsualDoor(secure)
}

// Backend returns the ID of the backend behind one of the route's targets.
func (v *IngressValues) Backend(t *Target) BackendID {
	return BackendID{Source: v.Origin.Source, Namespace: t.Namespace, Name: t.Name, Port: t.Port, Subset: t.Subset}
}

// Certificate returns the TLS entry that covers the route's host: one that
// names it, else a wildcard, else one without hosts.
func (v *IngressValues) Certificate() (TLS, bool) { return certificateFor(v.TLS, v.Host) }

func certificateFor(entries []TLS, host string) (TLS, bool) {
	for _, covers := range []func(TLS) bool{
		func(t TLS) bool { return slices.Contains(t.Hosts, host) },
		func(t TLS) bool {
			return slices.ContainsFunc(t.Hosts, func(h string) bool { return hostname.Matches(h, false, host) })
		},
		func(t TLS) bool { return len(t.Hosts) == 0 },
	} {
		if i := slices.IndexFunc(entries, covers); i >= 0 {
			return entries[i], true
		}
	}
	return TLS{}, false
}

// Clone returns a copy whose fields and targets, and the references of its
// mirrors and policies, can be changed without changing v. Everything else is shared: replace it, do not edit it.
func (v *IngressValues) Clone() IngressValues {
	clone := *v
	clone.Filters = cloneReferences(v.Filters)
	clone.Targets = slices.Clone(v.Targets)
	for i := range clone.Targets {
		clone.Targets[i].Filters = cloneReferences(clone.Targets[i].Filters)
	}
	return clone
}

func cloneReferences(filters []Filter) []Filter {
	if !slices.ContainsFunc(filters, func(f Filter) bool { return f.Mirror != nil || f.Policy.hasReferences() }) {
		return slices.Clip(filters)
	}
	filters = slices.Clone(filters)
	for i, f := range filters {
		if f.Mirror != nil {
			filters[i].Mirror = new(*f.Mirror)
		}
		if f.Policy.hasReferences() {
			p := *f.Policy
			p.Services, p.Secrets = slices.Clone(p.Services), slices.Clone(p.Secrets)
			filters[i].Policy = &p
		}
	}
	return filters
}
