package gateway

import (
	"context"
	"net"
	"net/netip"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

// chooseRaw picks the route of a TCP or UDP port. One that the operator has given
// to an ingress class comes before a Gateway's.
func (k *socket) chooseRaw(string) (choice proxy.StreamChoice) {
	d := k.ingresses.Load()
	if d == nil {
		d = k.gateways.fallback()
	}
	if d != nil {
		choice.Route, _ = k.server.table.LookupStream(d.scope, k.raw, "")
	}
	return choice
}

// chooseByName picks between the TLS routes of a port and HTTPS.
func (k *socket) chooseByName(serverName string, https func(net.Conn)) (choice proxy.StreamChoice) {
	d, _ := k.choose(hostOf(serverName))
	if d == nil || !d.usable() {
		return choice
	}
	if d.stream || d.forIngresses() {
		choice.Route, _ = k.server.table.LookupStream(d.scope, source.ProtocolTLS, serverName)
	}
	switch {
	case d.stream:
		choice.TLS = d.tls
	case choice.Route == nil:
		choice.Other = https
	}
	return choice
}

// hasTLSRoutes spares a port that is only for HTTPS the reading of each ClientHello twice.
func (k *socket) hasTLSRoutes() bool {
	return k.streamListeners.Load() > 0 || k.ingresses.Load() != nil && k.server.passedThrough.Load() > 0
}

// share returns what serves a port to both TLS routes and HTTPS.
func (k *socket) share(l net.Listener, streams *proxy.StreamServer, https *proxy.Server) func(context.Context) error {
	rest := newHandover(l.Addr())
	streams.ReadsHello = true
	streams.Choose = func(serverName string) proxy.StreamChoice { return k.chooseByName(serverName, rest.give) }
	streams.Bypass = func(conn net.Conn) bool {
		if k.hasTLSRoutes() {
			return false
		}
		rest.give(conn)
		return true
	}
	return func(ctx context.Context) error {
		both, ctx := errgroup.WithContext(ctx)
		both.Go(func() error { return https.Serve(ctx, rest) })
		both.Go(func() error { return streams.Serve(ctx, l) })
		return both.Wait()
	}
}

// A handover is a listener whose connections another has accepted.
type handover struct {
	address net.Addr
	conns   chan net.Conn
	closed  chan struct{}
	once    sync.Once
}

func newHandover(address net.Addr) *handover {
	return &handover{address: address, conns: make(chan net.Conn), closed: make(chan struct{})}
}

func (h *handover) give(conn net.Conn) {
	select {
	case h.conns <- conn:
	case <-h.closed:
		_ = conn.Close()
	}
}

func (h *handover) Accept() (net.Conn, error) {
	select {
	case conn := <-h.conns:
		return conn, nil
	case <-h.closed:
		return nil, net.ErrClosed
	}
}

func (h *handover) Close() error {
	h.once.Do(func() { close(h.closed) })
	return nil
}

func (h *handover) Addr() net.Addr { return h.address }

// ownItem returns what the server keeps of a change beside the table, and false
// if it keeps nothing for that type.
func (s *Server) ownItem(c *sink.Change) (source.Item, bool) {
	switch c.Key.Type {
	case listenerItem, hostKeyItem, heldHostItem, ownKeyItem:
		return c.New, true
	case source.StreamItem:
	default:
		return nil, false
	}
	// The route of an ingress class has no listener to open its port.
	switch route, _ := c.New.(*source.StreamRoute); {
	case route == nil || route.Listener() != nil && route.Listener().Gateway != (source.Ref{}):
		return nil, true
	case route.Protocol == source.ProtocolTLS:
		return route, true
	case route.Port == 0:
		return nil, true
	default:
		return &listener{socketID: socketID{address: netip.AddrPortFrom(s.pool.first(), uint16(route.Port)), raw: route.Protocol}, stream: true}, true
	}
}

// recheckStreams holds the open connections to the routes, if a batch has changed those.
func (s *Server) recheckStreams(b *sink.Batch) {
	changed := b.Complete
	for _, c := range b.Changes {
		changed = changed || c.Key.Type == source.StreamItem || c.Key.Type == listenerItem
	}
	if !changed {
		return
	}
	for _, k := range s.sockets {
		if k.streams != nil {
			k.streams.Recheck()
		}
	}
}
