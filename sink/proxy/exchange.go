package proxy

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

// An exchange is the state of one request, in one allocation.
type exchange struct {
	proxy   *Proxy
	writer  http.ResponseWriter
	request *http.Request
	scope   memory.Scope

	conn          *clientConn // nil under another server than [Server]
	client        netip.AddrPort
	realClient    netip.Addr // which is not the peer behind a trusted proxy
	dropsChain    bool       // X-Forwarded-For names the real client alone
	trusted       bool
	claimedScheme string    // by a trusted proxy
	forwarded     [3]string // the values of the X-Forwarded headers
	loopMark      [1]string

	asked     source.Request
	route     *source.IngressValues
	verdict   source.Verdict
	chain     *chain // nil without policies
	finished  bool   // the answer's header has had its edits
	continued bool   // the client has had the backend's 100
	pool      *pool
	body      *tape      // nil without a body
	paced     *pacedBody // the same as [Server] has passed it, or nil

	out      http.Request
	url      url.URL // of out
	edited   source.Outgoing
	entry    *access.Entry // nil without observers
	failure  *Refusal      // why the backend's answer is missing or cut short
	lent     bool          // out has gone to a transport that may still read it
	spare    http.Header   // empty, for out
	deadline *time.Timer   // the route's request timeout
	attempt  attempt       // the latest
}

var rooms = sync.Pool{New: func() any { return new(recorder) }}

// recycle keeps the memory for another request, unless something may still refer
// to it: a policy's handler, an upload or the transport for HTTP/2.
func (r *recorder) recycle() {
	x := &r.exchange
	if x.chain != nil || x.body != nil || x.lent {
		return
	}
	header := x.out.Header
	if len(header) > 32 {
		header = nil
	}
	clear(header)
	*r = recorder{}
	x.spare = header
	rooms.Put(r)
}

func (x *exchange) serve() {
	arrived := x.request
	x.identifyClient()
	if x.decide(); x.believeRoute(arrived) {
		x.decide()
	}
	if x.redirectsToItself() {
		x.followOwnRedirect()
	}
	if len(x.verdict.Policies) > 0 {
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
		x.refuse(err)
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
		Method: r.Method, Scheme: x.scheme(), Host: r.Host, Query: r.URL.RawQuery, Header: r.Header,
		Client: x.realClient, Size: r.ContentLength, TLS: r.TLS,
	}
	if r.Host == "" { // HTTP/1.0 needs none
		if local, ok := r.Context().Value(http.LocalAddrContextKey).(net.Addr); ok {
			x.asked.Host = local.String()
		}
	}
	for {
		previous := x.route
		var target *source.Target
		match, ok := x.lookup()
		if x.route, x.chain = match.Route, nil; ok {
			x.asked.Path, x.asked.Sent, target = match.Path(), urlpath.Sent(r.URL), x.drawFor(x.route)
		}
		x.asked.Port = x.publicPort()
		if match.TooCostly {
			x.verdict = source.Evaluate(nil, nil, &x.asked, x.applies)
			x.verdict.Status, x.verdict.Cause = http.StatusRequestURITooLong, "the request is too long to match against the routes"
			return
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
	var ok bool
	if x.loopMark[0], ok = x.markOf(); !ok {
		return errLoop
	}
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
	x.pool = x.steer(x.proxy.poolOf(backend))
	share, places := x.pool.inFlight, x.conn.placesOf(r)
	if places > 0 {
		defer func() { share.Add(-places) }()
		if held := share.Add(places); held > places && x.conn.port.Gate.Hogs(int(held)) {
			return errOverloaded
		}
	}
	out := x.outgoing(r)
	x.mark(out.Header, x.loopMark[:])
	defer x.attempt.end()
	res, err := x.roundTrip(out)
	if err != nil {
		return err
	}
	if x.entry != nil {
		x.entry.Wait = time.Since(x.entry.Start)
	}
	if res.StatusCode == http.StatusSwitchingProtocols { // a tunnel is only a connection
		share.Add(-places)
		places = 0
	}
	return x.answer(res)
}

// pause is how long a backend may leave a write waiting.
func (x *exchange) pause() time.Duration {
	if x.conn != nil {
		return cmp.Or(x.pool.policy.Timeouts.Send, x.conn.port.PauseTimeout)
	}
	return cmp.Or(x.pool.policy.Timeouts.Send, defaultPause)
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
		return nil, &Refusal{Status: route.Failure(), Message: errBadTarget.Message}
	}
	if backend, ok := p.table.Backend(route.Backend(t)); ok {
		return backend, nil
	}
	return nil, errNoEndpoint
}
