package proxy

import (
	"context"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// An exchange is the state of one request, in one allocation.
type exchange struct {
	proxy   *Proxy
	writer  http.ResponseWriter
	request *http.Request
	scope   memory.Scope

	client    netip.AddrPort
	trusted   bool
	forwarded [3]string // the values of the X-Forwarded headers

	path   string // as matched
	route  *source.IngressValues
	target *source.Target
	pool   *pool
	body   *tape // nil without a body

	reverse      httputil.ReverseProxy
	rewriteError error
	hostSet      bool        // by a filter, which comes before the backend's policy
	deadline     *time.Timer // the route's request timeout
	attempt      attempt     // the latest
}

// serve answers the request, unless it returns an error.
func (x *exchange) serve() error {
	if err := x.match(); err != nil {
		return err
	}
	if answered, err := x.answerBy(x.route.Filters); answered || err != nil {
		return err
	}
	if x.target = draw(x.route.Targets); x.target == nil || !x.target.Reachable() {
		return errBadTarget
	}
	if answered, err := x.answerBy(x.target.Filters); answered || err != nil {
		return err
	}

	if limit := x.route.Timeouts.Request; limit > 0 {
		// Not a context's deadline, which could not be lifted for a WebSocket.
		ctx, cancel := context.WithCancelCause(x.request.Context())
		defer cancel(nil)
		x.deadline = time.AfterFunc(limit, func() { cancel(errTimeout) })
		defer x.deadline.Stop()
		return x.forward(x.request.WithContext(ctx))
	}
	return x.forward(x.request)
}

func (x *exchange) match() error {
	if x.request.Method == http.MethodConnect {
		return errConnect
	}
	x.identifyClient()
	match, ok := x.proxy.table.LookupIn(x.scope, x.request)
	if !ok {
		return errNoRoute
	}
	if x.path = match.Path(); hasDotSegment(x.path) {
		return errHiddenDots
	}
	x.route = match.Route
	return nil
}

// draw picks a target by weight. It returns nil if none has any.
func draw(targets []source.Target) *source.Target {
	if len(targets) == 1 && targets[0].Weight > 0 {
		return &targets[0]
	}
	var total int64
	for i := range targets {
		total += int64(max(targets[i].Weight, 0))
	}
	if total == 0 {
		return nil
	}
	for i, lot := 0, rand.Int64N(total); ; i++ {
		if lot -= int64(max(targets[i].Weight, 0)); lot < 0 {
			return &targets[i]
		}
	}
}

func (x *exchange) forward(r *http.Request) error {
	if r.ContentLength != 0 && r.Body != nil {
		x.body = newTape(r.Body, r.ContentLength, x.proxy.bodyBuffer)
		defer x.body.close()
		// Otherwise HTTP/1 discards the rest of the body once the answer starts.
		_ = http.NewResponseController(x.writer).EnableFullDuplex()
	}
	backend, err := x.locate(r.Context())
	if err != nil {
		return err
	}
	x.pool = x.proxy.poolOf(backend)
	x.reverse = httputil.ReverseProxy{
		Rewrite:      x.rewrite,
		Transport:    x,
		ErrorHandler: x.refuse,
		BufferPool:   buffers,
		ErrorLog:     x.proxy.errorLog,
	}
	defer x.attempt.end()
	x.reverse.ServeHTTP(x.writer, r)
	return nil
}

func (x *exchange) locate(ctx context.Context) (*source.Backend, error) {
	if l := x.proxy.locator; l != nil {
		backend, err := l.Locate(ctx, Call{Request: x.request, Path: x.path, Route: x.route, Target: x.target, body: x.body})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if backend != nil || err != nil {
			return backend, err
		}
	}
	return x.proxy.backendOf(x.route, x.target)
}

func (p *Proxy) backendOf(route *source.IngressValues, t *source.Target) (*source.Backend, error) {
	external := t.Type == source.TargetExternalName && p.externalNames
	if t.Invalid != nil || t.Type != source.TargetService && !external {
		return nil, errBadTarget
	}
	if backend, ok := p.table.Backend(route.Backend(t)); ok {
		return backend, nil
	}
	return nil, errNoEndpoint
}

// rewrite turns the reverse proxy's copy of the request into the one to send.
func (x *exchange) rewrite(pr *httputil.ProxyRequest) {
	out := pr.Out
	// Nothing but the query is taken over: an absolute or opaque request target
	// must not decide where the request goes.
	// HTTP/2 lets a space through, which would split a request line.
	*out.URL = url.URL{RawQuery: strings.ReplaceAll(pr.In.URL.RawQuery, " ", "%20"), ForceQuery: pr.In.URL.ForceQuery}
	out.Trailer, out.Body = nil, nil
	delete(out.Header, "Expect") // the server answers it when the body is first read
	if upgrade, ok := out.Header["Upgrade"]; ok && !strings.EqualFold(upgrade[0], "websocket") {
		// After a switch to h2c, say, the client could ask the backend for any path.
		delete(out.Header, "Upgrade")
		delete(out.Header, "Connection")
	}
	x.setForwarded(out.Header)
	x.rewriteError = x.applyFilters(out)
}

// finishHeader completes the header of any answer, the proxy's own too.
func (x *exchange) finishHeader(h http.Header) {
	if x.request.ProtoMajor == 1 && !x.body.consumed() {
		// What is left of the body must never be read as the next request.
		x.writer.Header().Set("Connection", "close")
	}
	for f := range x.filters {
		switch {
		case f.ResponseHeaders != nil:
			editHeader(h, f.ResponseHeaders)
		case f.CORS != nil:
			addCORS(h, f.CORS, x.request)
		}
	}
}
