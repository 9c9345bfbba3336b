package proxy

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// WithOffloading names the HTTPS listeners that also serve what a trusted balancer
// has sent to an HTTP listener after ending TLS, if that listener would redirect
// the request to its own URL. By default none does, and the answer is 508.
func WithOffloading(allows func(*source.Listener) bool) Option {
	return func(p *Proxy) { p.mayOffload = allows }
}

// scheme returns the one that the client has used, which a trusted balancer may know better.
func (x *exchange) scheme() string {
	switch {
	case x.claimedScheme != "":
		return x.claimedScheme
	case x.scope.Scheme != "":
		return x.scope.Scheme
	case x.request.TLS != nil:
		return "https"
	}
	return "http"
}

var schemes = map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}

// schemeIn reads X-Forwarded-Proto, whose first member is the client's.
func schemeIn(values []string) string {
	for first := range tokens(values) {
		return schemes[strings.ToLower(first)]
	}
	return ""
}

// publicPort returns the port that redirects start from, or 0 for that in the host.
func (x *exchange) publicPort() int32 {
	if x.trusted {
		for first := range tokens(x.request.Header["X-Forwarded-Port"]) {
			port, err := strconv.ParseUint(first, 10, 16)
			// Port 80 is that of a hop behind the one that has ended TLS.
			if err != nil || port == 80 && x.claimedScheme == "https" {
				break
			}
			return int32(port)
		}
	}
	// A Gateway declares its port. That of Ingresses is often one inside a pod.
	if x.claimedScheme != "" || x.route == nil || x.route.Listener() == nil {
		return 0
	}
	return x.scope.Port
}

// lookup finds the route. If a balancer has ended TLS and the scope leaves the
// scheme open, HTTPS listeners come first, and those for HTTP serve the rest.
func (x *exchange) lookup() (memory.Match, bool) {
	table, scope := x.proxy.table, x.scope
	if scope.Scheme != "" || x.claimedScheme == "" {
		return table.LookupIn(scope, x.request)
	}
	scope.Scheme = x.claimedScheme
	match, ok := table.LookupIn(scope, x.request)
	if scope.Scheme == "http" || match.TooCostly || ok && match.Route.Listener() != nil {
		return match, ok
	}
	scope.Scheme = "http"
	return table.LookupIn(scope, x.request)
}

// redirectsToItself is true for an HTTP listener's redirect to HTTPS, if a
// balancer has ended TLS and sends all requests to that listener.
func (x *exchange) redirectsToItself() bool {
	if x.claimedScheme != "https" || x.verdict.Action != source.Answer || x.request.TLS != nil {
		return false
	}
	to, err := url.Parse(x.verdict.Location)
	if err != nil || to.Scheme != "https" {
		return false
	}
	asked := url.URL{Host: x.asked.Host}
	// A redirect that names no port asks for HTTPS alone, on whichever port that is.
	ports := []string{"", "443", asked.Port(), strconv.Itoa(int(x.asked.Port))}
	return strings.EqualFold(to.Hostname(), asked.Hostname()) && slices.Contains(ports, to.Port()) &&
		to.EscapedPath() == x.asked.Path && to.RawQuery == x.asked.Query
}

// followOwnRedirect serves the request from the HTTPS listeners, where the client
// would have arrived, if they allow it.
func (x *exchange) followOwnRedirect() {
	x.scope.Scheme, x.scope.Port = "https", 0
	x.decide()
	refused := x.route == nil || x.redirectsToItself()
	if !refused && x.route.Listener() != nil {
		refused = x.proxy.mayOffload == nil || !x.proxy.mayOffload(x.route.Listener())
	}
	if refused {
		x.verdict = source.Verdict{Status: errLoop.Status, Cause: "the route redirects to itself behind a balancer that ends TLS"}
	}
}
