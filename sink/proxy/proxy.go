// Package proxy forwards HTTP requests by the routes of a [memory.Table].
//
// A [Proxy] reads the table for each request and keeps nothing for a plain route,
// so a change is live as soon as the table has it. It dials only addresses from the
// feed, and forwards the path that it matched. A [Sink] is all of it on one port.
// A [Server] adds limits and draining, handlers apply policies, and a [Locator] can hold a request until its target has an endpoint.
package proxy

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/internal/descriptors"
	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

// A Proxy is an [http.Handler] that serves the routes of a table. It is safe
// for concurrent use, and must be made by [New].
type Proxy struct {
	table             *memory.Table
	locator           Locator
	logger            *slog.Logger
	dial, dialOutside outside.DialFunc
	clientCertificate func(*source.IngressValues) (*tls.Certificate, error)
	mayOffload        func(*source.Listener) bool
	trusted           []netip.Prefix
	externalNames     bool
	zone              string
	observers         []access.Observer
	bodyBuffer        int
	idleConnections   int

	handlers map[string]handler.Handler

	instances                              instances
	http1, h2c, externalHTTP1, externalH2C transport
	pools                                  pools
	steered                                sync.Map      // weak.Pointer[tls.Config] to *secureTransports
	mirrors                                chan struct{} // a place for each copy in flight
	loops                                  loopGuard
	spareBodies                            atomic.Int64 // see [tape.recordBriefly]
	warnings                               rate.Sometimes
}

// An Option configures a [Proxy].
type Option func(*Proxy)

// WithLogger sets where failures of backends are logged, at most one a second
// and all the others at debug level. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(p *Proxy) { p.logger = logger } }

// WithDialer replaces the function that connects to endpoints. It also resolves
// ExternalNames, so it has to refuse those that lead to this machine.
func WithDialer(dial func(ctx context.Context, network, address string) (net.Conn, error)) Option {
	return func(p *Proxy) { p.dial, p.dialOutside = dial, outside.GuardOwn(dial) }
}

// WithLocator has l find the backends of targets, in place of the table.
func WithLocator(l Locator) Option { return func(p *Proxy) { p.locator = l } }

// WithHandlers has these apply their types of policy. Of two for one type, the
// later counts. A guard without a handler refuses every request.
func WithHandlers(handlers ...handler.Handler) Option {
	return func(p *Proxy) {
		for _, h := range handlers {
			p.handlers[h.Kind().Name] = h
		}
	}
}

// WithTrustedProxies names the clients whose Forwarded, X-Forwarded-* and
// X-Real-Ip headers are believed and passed on. By default none is.
func WithTrustedProxies(networks ...netip.Prefix) Option {
	return func(p *Proxy) { p.trusted = append(p.trusted, networks...) }
}

// WithExternalNames follows Services of type ExternalName. Whoever can create
// one can then reach whatever the proxy can, but for loopback, link-local
// addresses and the ports that routefeed has opened in this process.
func WithExternalNames() Option { return func(p *Proxy) { p.externalNames = true } }

// WithZone names the zone that the proxy runs in, so that it follows the zone hints
// of EndpointSlices and the trafficDistribution of Services.
func WithZone(zone string) Option { return func(p *Proxy) { p.zone = zone } }

// WithClientCertificate sets the certificate that backends with TLS are shown.
// The function is called for each request to one, and must give the same answer
// for all routes of a Gateway. A nil certificate is none; an error fails the request.
func WithClientCertificate(of func(route *source.IngressValues) (*tls.Certificate, error)) Option {
	return func(p *Proxy) { p.clientCertificate = of }
}

// WithBodyBuffer sets how many bytes of a request's body are kept for retries
// and mirrors. A request with more is not mirrored, nor sure of a retry.
// The default is 64 KiB.
func WithBodyBuffer(bytes int) Option { return func(p *Proxy) { p.bodyBuffer = bytes } }

// WithIdleConnections sets how many unused connections to backends are kept: so
// many in the clear, and so many for each backend with TLS. Beyond that the
// oldest is closed. The default is 4,096, or an eighth of the file descriptors.
func WithIdleConnections(n int) Option { return func(p *Proxy) { p.idleConnections = max(n, 1) } }

// New returns a proxy for the routes of table, which the caller adds to a feed.
func New(table *memory.Table, opts ...Option) *Proxy {
	p := &Proxy{
		table:           table,
		handlers:        map[string]handler.Handler{},
		logger:          slog.Default(),
		dial:            (&net.Dialer{Control: descriptors.KeepReserve}).DialContext,
		dialOutside:     outside.GuardOwn(nil),
		bodyBuffer:      64 << 10,
		idleConnections: min(4096, descriptors.Limit()/8),
		loops:           newLoopGuard(),
		mirrors:         make(chan struct{}, maxMirrors),
		warnings:        rate.Sometimes{Interval: time.Second},
	}
	for _, opt := range opts {
		opt(p)
	}
	p.http1, p.h2c = p.newTransport(nil, false, false), p.newTransport(nil, true, false)
	p.externalHTTP1, p.externalH2C = p.newTransport(nil, false, true), p.newTransport(nil, true, true)
	if len(p.handlers) > 0 {
		table.Follow(p.follow)
	}
	return p
}

// ServeHTTP serves a request from all entries of the table.
func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) { p.ServeIn(memory.Scope{}, w, r) }

// ServeIn serves a request from the entries of a scope. The scope's scheme and
// port, where set, are those that redirects start from.
func (p *Proxy) ServeIn(scope memory.Scope, w http.ResponseWriter, r *http.Request) {
	room := rooms.Get().(*recorder)
	x := &room.exchange
	x.proxy, x.writer, x.request, x.scope = p, w, r, scope
	x.paced, _ = r.Body.(*pacedBody)
	if len(p.observers) > 0 {
		room.serve()
	} else {
		x.serve()
	}
	room.recycle()
}

// CloseIdleConnections closes the connections to backends that no request uses.
func (p *Proxy) CloseIdleConnections() {
	for _, t := range [...]transport{p.http1, p.h2c, p.externalHTTP1, p.externalH2C} {
		t.CloseIdleConnections()
	}
	for _, s := range p.steered.Range {
		s.(*secureTransports).closeIdle()
	}
	for _, pool := range p.pools.byID.Range {
		pool.(*poolSlot).current.Load().secure.closeIdle()
	}
}
