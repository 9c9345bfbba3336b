package proxy

import (
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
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

	asked    source.Request
	route    *source.IngressValues
	verdict  source.Verdict
	chain    *chain // nil without policies
	finished bool   // the answer's header has had its edits
	pool     *pool
	body     *tape // nil without a body

	reverse  httputil.ReverseProxy
	hostSet  bool        // by a filter, which comes before the backend's policy
	deadline *time.Timer // the route's request timeout
	attempt  attempt     // the latest
}

func (x *exchange) serve() {
	x.identifyClient()
	if x.decide(); len(x.verdict.Policies) > 0 {
		x.applyPolicies()
	} else {
		x.perform()
	}
}

// perform does what the verdict says, once all policies have let the request pass.
func (x *exchange) perform() {
	var err error
	switch v := &x.verdict; v.Action {
	case source.Refuse:
		err = refusalOf(v)
	case source.Answer:
		if v.Location != "" {
			x.writer.Header().Set("Location", v.Location)
		}
		x.finishHeader(x.writer.Header())
		x.writer.WriteHeader(v.Status)
	case source.Forward:
		err = x.forwardInTime()
	}
	if err != nil {
		x.refuse(x.writer, x.request, err)
	}
}

func (x *exchange) forwardInTime() error {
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

// decide matches and evaluates the request. It starts again if the route has been
// replaced, and its handlers dropped, between the two.
func (x *exchange) decide() {
	r := x.request
	x.asked = source.Request{
		Method: r.Method, Scheme: x.scheme(), Host: r.Host, Port: x.scope.Port, Query: r.URL.RawQuery, Header: r.Header,
		Client: x.client.Addr().Unmap().WithZone(""), Size: r.ContentLength, TLS: r.TLS,
	}
	if r.Host == "" { // HTTP/1.0 needs none
		if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
			x.asked.Host = local.String()
		}
	}
	for {
		previous := x.route
		var target *source.Target
		match, ok := x.proxy.table.LookupIn(x.scope, r)
		if x.route, x.chain = match.Route, nil; ok {
			x.asked.Path, target = match.Path(), draw(x.route.Targets)
		}
		if x.verdict = source.Evaluate(x.route, target, &x.asked, x.applies); x.chain == nil || x.chain.plan != nil || x.route == previous {
			return
		}
	}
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
		backend, err := l.Locate(ctx, Call{Request: x.request, Path: x.asked.Path, Route: x.route, Target: x.verdict.Target, body: x.body})
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if backend != nil || err != nil {
			return backend, err
		}
	}
	return x.proxy.backendOf(x.route, x.verdict.Target)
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
	x.applyFilters(out)
}

// applyFilters changes the outgoing request, and mirrors it as it is at that point.
func (x *exchange) applyFilters(out *http.Request) {
	edited := source.Outgoing{Host: out.Host, Path: x.asked.Path, Header: out.Header}
	adopt := func() {
		out.Host, x.hostSet = edited.Host, edited.HostSet
		urlpath.Set(out.URL, edited.Path) // the verdict has checked it
	}
	x.verdict.EditRequest(&edited, func(m *source.Mirror) {
		adopt()
		x.mirror(out, m)
	})
	adopt()
}

// finishHeader completes the header of any answer, the proxy's own too.
func (x *exchange) finishHeader(h http.Header) {
	if x.request.ProtoMajor == 1 && !x.body.consumed() {
		// What is left of the body must never be read as the next request.
		x.writer.Header().Set("Connection", "close")
	}
	x.finished = true
	x.verdict.EditResponse(h, &x.asked)
}
