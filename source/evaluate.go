package source

import (
	"cmp"
	"crypto/tls"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
)

// A Request is what [Evaluate] and a [Judge] know of a request.
type Request struct {
	Method string
	// Scheme and Host are as the client sees them. Host may have a port.
	Scheme, Host string
	// Port is that of the listener or of a trusted balancer, or 0 to go by Host.
	Port int32
	// Path is as it was matched: escaped and normalised. Query is raw.
	Path, Query string
	// Sent is the path as the client has spelled it. If empty, that is Path.
	Sent   string
	Header http.Header
	// Client is the zero address, and Size is -1, where they are not known.
	Client netip.Addr
	Size   int64
	// TLS is nil unless this process has ended it.
	TLS *tls.ConnectionState
}

// An Action is what becomes of a request.
type Action int

// The actions.
const (
	Refuse  Action = iota // answer with an error
	Answer                // with a redirect, or to a CORS preflight
	Forward               // to the target
)

// A Verdict says what a route does with one request: first its Policies, each of
// which may end the request, and then its Action. The zero value refuses.
type Verdict struct {
	Action Action
	// Status is that of an answer or a refusal, and Location that of a redirect.
	Status   int
	Location string
	// Cause says why the request is refused, and names nothing in the cluster.
	Cause string
	// Unapplied is the guard that the request is refused for, if any.
	Unapplied *Filter
	// Policies are the filters that handlers apply, in order.
	Policies []*Filter
	// Target is nil if the route decides before it comes to one.
	Target *Target

	route *IngressValues
}

// Evaluate decides a request that has matched route, which is nil if none has,
// and for which target has been drawn, which is nil if none has any weight. It is
// a pure function, and the one place where the proxy and the tools learn what
// filters do.
//
// The function applies says whether the caller can apply a policy or a guard. If
// not, or if the policy has a problem, tuning is skipped and a guard refuses.
func Evaluate(route *IngressValues, target *Target, r *Request, applies func(*Filter) bool) Verdict {
	v := Verdict{route: route}
	switch {
	case r.Method == http.MethodConnect:
		v.route = nil
		v.refuse(http.StatusMethodNotAllowed, "CONNECT is not supported")
	case route == nil:
		v.refuse(http.StatusNotFound, "no route matches the request")
	case urlpath.HidesDotSegment(r.Path):
		v.route = nil
		v.refuse(http.StatusBadRequest, "the path hides a dot segment")
	case route.Decoded && !v.readDecoded(r):
	case route.PCRE != "" && route.groups(r.Path) == nil:
		v.refuse(http.StatusInternalServerError, "the route's pattern has run out of time")
	case v.endsAt(route.Filters, r, applies):
	default:
		v.goTo(target, r, applies)
	}
	return v
}

// readDecoded reports whether nginx would go on with the request.
func (v *Verdict) readDecoded(r *Request) bool {
	switch {
	case strings.Contains(r.Path, "%00") || r.Sent != r.Path && urlpath.Climbs(r.Sent):
		v.refuse(http.StatusBadRequest, "the path is malformed")
	case r.Method == http.MethodTrace:
		v.refuse(http.StatusMethodNotAllowed, "TRACE is not supported")
	default:
		return true
	}
	return false
}

// Failure returns the status for a request that the route cannot serve as it is written.
func (v *IngressValues) Failure() int {
	return cmp.Or(int(v.FailStatus), http.StatusInternalServerError)
}

func (v *Verdict) refuse(status int, cause string) {
	v.Action, v.Status, v.Cause = Refuse, status, cause
}

func (v *Verdict) goTo(target *Target, r *Request, applies func(*Filter) bool) {
	switch v.Target = target; {
	case target == nil && v.route.FailStatus == http.StatusOK:
		v.Action, v.Status = Answer, http.StatusOK
	case target == nil && v.route.FailStatus == http.StatusNotFound:
		v.refuse(http.StatusNotFound, "no route matches the request")
	case target == nil || !target.Reachable():
		v.refuse(v.route.Failure(), "the route has no valid target")
	case v.endsAt(target.Filters, r, applies):
	case !v.rewritesSafely(r.Path):
		v.refuse(http.StatusBadRequest, "the path cannot be rewritten safely")
	case v.route.Decoded && v.rewritesToNothing(r.Path):
		v.refuse(http.StatusInternalServerError, "the rewritten path is empty")
	default:
		v.Action = Forward
	}
}

// endsAt reports whether one of the filters ends the request.
func (v *Verdict) endsAt(filters []Filter, r *Request, applies func(*Filter) bool) bool {
	for i := range filters {
		switch f := &filters[i]; {
		case f.isOpen() && (f.Policy == nil || f.Policy.Problem() == nil) && applies(f):
			v.Policies = append(v.Policies, f)
		case f.IsGuard():
			v.Unapplied = f
			v.refuse(v.route.Failure(), "the route has a guard that cannot be applied")
			return true
		case f.CORS != nil && f.CORS.answers(r):
			v.Action, v.Status = Answer, http.StatusNoContent
			return true
		case f.Redirect != nil:
			path := r.Path
			if f.Redirect.Path == nil && v.route.Decoded && strings.HasPrefix(r.Sent, "/") {
				path = r.Sent
			}
			to := *f.Redirect
			if to.NoPort && to.Scheme == "" && v.route.Listener() == nil {
				to.Port = cmp.Or(to.Port, r.Port) // without a listener, it is a balancer's public one
			}
			if location, ok := to.Location(v.route, r.url(), path); ok {
				v.Action, v.Status, v.Location = Answer, f.Redirect.Status, location
				if v.route.Decoded && v.Status == http.StatusMultipleChoices {
					v.Location = "" // to nginx that is no redirect
				}
				return true
			}
		}
	}
	return false
}

func (r *Request) url() *url.URL {
	u := &url.URL{Scheme: r.Scheme, Host: r.Host, RawQuery: r.Query}
	if r.Port != 0 {
		u.Host = net.JoinHostPort(u.Hostname(), strconv.Itoa(int(r.Port)))
	}
	return u
}

// Allows reports whether the request may go on with another path, which a
// policy's handler has given it.
func (v *Verdict) Allows(path string) bool {
	return !urlpath.HidesDotSegment(path) && v.rewritesSafely(path)
}

// rewritesSafely looks for a group that cuts "/app../x" into "../x", which would
// leave the new prefix, and for a result that is no escaped path.
func (v *Verdict) rewritesSafely(path string) bool {
	for f := range v.Filters {
		if f.Rewrite != nil && f.Rewrite.Path != nil {
			if next := f.Rewrite.Path.Apply(v.route, path); urlpath.HidesDotSegment(next) || !urlpath.Set(&url.URL{}, next) {
				return false
			}
		}
	}
	return true
}

func (v *Verdict) rewritesToNothing(path string) bool {
	for f := range v.Filters {
		if p := orZero(f.Rewrite).Path; p != nil && p.Type == RewriteGroups && !strings.HasPrefix(p.Value, "/") && v.route.Expand(p.Value, path) == "" {
			return true
		}
	}
	return false
}

// Filters yields those of the route and then of the target, as far as the request
// has come.
func (v *Verdict) Filters(yield func(*Filter) bool) {
	var lists [2][]Filter
	if v.route != nil {
		lists[0] = v.route.Filters
	}
	if v.Target != nil {
		lists[1] = v.Target.Filters
	}
	for _, list := range lists {
		for i := range list {
			if !yield(&list[i]) {
				return
			}
		}
	}
}

// Outgoing is a request on its way to a target.
type Outgoing struct {
	Host, Path string
	Header     http.Header
	// HostSet is true once a filter has chosen the host.
	HostSet bool
}

// EditRequest makes the edits for the target. It calls mirror, which may be nil,
// when out is as that mirror's copy should be.
func (v *Verdict) EditRequest(out *Outgoing, mirror func(*Mirror)) {
	matched := out.Path
	for f := range v.Filters {
		switch {
		case f.RequestHeaders != nil:
			f.RequestHeaders.Apply(out.Header)
			if host, ok := out.Header["Host"]; ok { // net/http keeps it apart
				out.Host, out.HostSet = host[0], true
				delete(out.Header, "Host")
			}
		case f.Rewrite != nil:
			if f.Rewrite.Host != "" {
				out.Host, out.HostSet = f.Rewrite.Host, true
			}
			if f.Rewrite.Path != nil {
				out.Path = f.Rewrite.Path.Apply(v.route, matched)
			}
		case f.Mirror != nil && mirror != nil:
			mirror(f.Mirror)
		}
	}
}

// EditResponse makes the edits to the header of any answer to r, whoever gives it.
func (v *Verdict) EditResponse(h http.Header, r *Request) {
	for f := range v.Filters {
		switch {
		case f.ResponseHeaders != nil:
			f.ResponseHeaders.Apply(h)
		case f.CORS != nil:
			f.CORS.apply(h, r)
		}
	}
}
