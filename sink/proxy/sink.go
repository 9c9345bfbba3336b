package proxy

import (
	"cmp"
	"context"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/internal/outside"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/sink/proxy/edge"
)

// Needs returns those of a sink that keeps the proxy's table up to date.
func (p *Proxy) Needs() sink.Needs {
	needs := p.table.Needs()
	needs.Forwards, needs.Policies = true, slices.Sorted(maps.Keys(p.handlers))
	return needs
}

// Close lets go of what the proxy holds, once it has served its last request.
func (p *Proxy) Close() {
	p.instances.endAll()
	p.CloseIdleConnections()
	p.closeObservers()
}

// A Sink serves a feed's routes on one address, in plain HTTP. The feed is ready
// once the port is open, and has stopped once the requests in flight have ended.
// It belongs to one feed, and must be made by [NewSink].
type Sink struct {
	// Server has the limits, which may be set before the feed starts. Its Handler
	// is the proxy.
	// The sink puts its port behind the Gate.
	Server Server
	// Scope narrows the routes that are served, as to one class or Gateway.
	Scope memory.Scope
	// DrainDelay is how long the sink serves on once the feed stops and is no longer
	// ready, so that balancers can take it out first.
	DrainDelay time.Duration

	proxy    *Proxy
	address  string
	listener atomic.Pointer[net.Listener]
}

// NewSink returns a sink that keeps table up to date, and serves it on address.
// Do not add the table to the feed as well. It opens nothing yet.
func NewSink(table *memory.Table, address string, opts ...Option) *Sink {
	s := &Sink{proxy: New(table, opts...), address: address}
	s.Server.Gate = new(edge.Gate)
	s.Server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.proxy.ServeIn(s.Scope, w, r) })
	return s
}

// Traffic implements [access.Reporter].
func (s *Sink) Traffic() access.Traffic { return access.Report(s.Server.Gate, s.proxy.observers) }

// Needs implements [sink.Needer].
func (s *Sink) Needs() sink.Needs { return s.proxy.Needs() }

// Resolvers implements [resolve.Bringer]; see [Proxy.Resolver].
func (s *Sink) Resolvers() []resolve.Resolver { return []resolve.Resolver{s.proxy.Resolver()} }

// Addr returns the address that is served, or nil before the feed is ready.
func (s *Sink) Addr() net.Addr {
	if l := s.listener.Load(); l != nil {
		return (*l).Addr()
	}
	return nil
}

// Apply implements [sink.Sink]. It opens the port after the first batch.
func (s *Sink) Apply(ctx context.Context, b *sink.Batch) error {
	if err := s.proxy.table.Apply(ctx, b); err != nil || s.listener.Load() != nil {
		return err
	}
	l, err := outside.Listen(s.address)
	if err != nil {
		return sink.Permanent(err)
	}
	context.AfterFunc(ctx, func() { _ = l.Close() }) // the feed may stop before Run
	s.listener.Store(&l)
	return nil
}

// Run implements [sink.Runner].
func (s *Sink) Run(ctx context.Context, c *sink.Control) error {
	defer s.proxy.Close()
	server, l := s.Server, *s.listener.Load()
	server.Logger = cmp.Or(server.Logger, c.Logger)
	server.Logger.Info("serving routes", "listen", l.Addr().String(), "routes", s.proxy.table.Len())
	if s.Scope != (memory.Scope{}) && !s.hasRoutes() {
		server.Logger.Warn("no route belongs to the class or Gateway that is served, so far; check its name")
	}
	if server.Gate != nil {
		l = server.Gate.Listener(l)
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(s.DrainDelay, stop) })()
	return sink.Permanent(server.Serve(serving, l))
}

func (s *Sink) hasRoutes() bool {
	for route := range s.proxy.table.Routes() {
		if s.Scope.Includes(route) {
			return true
		}
	}
	return false
}
