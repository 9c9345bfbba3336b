package proxy

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A StreamServer forwards the TCP or TLS connections of one port, or its UDP
// datagrams. Set its fields before it serves.
type StreamServer struct {
	Proxy *Proxy
	// Choose says what becomes of a connection now. The server name is empty unless
	// the ClientHello has been read. Choose is called from many goroutines.
	Choose func(serverName string) StreamChoice
	// ReadsHello has connections chosen by the server name in their ClientHello.
	ReadsHello bool
	// Bypass, if set, is offered each connection as it is accepted, and reports
	// whether it has taken it.
	Bypass func(net.Conn) bool
	// These are as in [Server]. A connection may be quiet for ever, but PauseTimeout
	// bounds each write, and each read once the other direction has ended.
	HeaderTimeout, PauseTimeout, DrainTimeout time.Duration
	// MaxSessions bounds the UDP clients that are remembered; a new one takes the
	// place of the one that has sent nothing for longest. The default is 4,096.
	MaxSessions int
	// SessionTimeout ends a UDP session without datagrams. The default is a minute.
	SessionTimeout time.Duration

	mu   sync.Mutex
	live map[*stream]struct{}
}

// A StreamChoice says where a connection goes. The zero value refuses it.
type StreamChoice struct {
	Route *source.StreamRoute
	// TLS, if set, ends TLS before the route gets the connection.
	TLS *tls.Config
	// Other, if set, takes the connection in place of a route, with nothing of it used up.
	Other func(net.Conn)
}

// A stream is a connection that a route has.
type stream struct {
	client     netip.AddrPort
	serverName string
	terminated bool
	target     *source.Target
	cut        context.CancelCauseFunc
	// orphaned runs while the connection has no route. It is under the server's lock.
	orphaned *time.Timer
}

var (
	errNoStreamRoute = errors.New("no route matches the connection")
	errDrained       = errors.New("the connection has outlasted the draining")
)

var acceptPauses = pause.Schedule{First: 5 * time.Millisecond, Longest: time.Second}

// Serve serves the connections of l until ctx ends. It then closes l, waits for
// the connections, cuts off those that outlast DrainTimeout, and returns nil. It
// returns an error if somebody else closes l.
func (s *StreamServer) Serve(ctx context.Context, l net.Listener) error {
	connections, cutOff := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutOff(nil)
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	var serving sync.WaitGroup
	defer serving.Wait()
	for pauses := acceptPauses.Backoff(); ; {
		conn, err := l.Accept()
		switch {
		case err == nil:
			pauses = acceptPauses.Backoff()
			if s.Bypass == nil || !s.Bypass(conn) {
				serving.Go(func() { s.serve(connections, ctx, conn) })
			}
		case ctx.Err() != nil:
			defer time.AfterFunc(s.drainTimeout(), func() { cutOff(errDrained) }).Stop()
			serving.Wait()
			return nil
		case errors.Is(err, net.ErrClosed):
			cutOff(err)
			return fmt.Errorf("serve %v: %w", l.Addr(), err)
		default: // such as a lack of descriptors, which passes
			pause.Sleep(ctx, pauses.Step())
		}
	}
}

func (s *StreamServer) drainTimeout() time.Duration {
	return cmp.Or(s.DrainTimeout, defaultDrainTimeout)
}

// serve owns conn. Once accepting has ended, it no longer waits for a ClientHello.
func (s *StreamServer) serve(ctx, accepting context.Context, conn net.Conn) {
	deadline := time.Now().Add(cmp.Or(s.HeaderTimeout, defaultHeaderTimeout))
	var serverName string
	if s.ReadsHello {
		raw := conn
		stop := context.AfterFunc(accepting, func() { _ = raw.Close() })
		var err error
		if serverName, conn, err = readHello(raw, deadline); !stop() || err != nil {
			s.Proxy.logger.Debug("no ClientHello", "error", err) // any client can cause this
			_ = raw.Close()
			return
		}
	}
	choice := s.Choose(serverName)
	if choice.Other != nil {
		choice.Other(conn)
		return
	}
	ctx, cut := context.WithCancelCause(ctx)
	defer cut(nil)
	c := &stream{client: addressOf(conn.RemoteAddr()), serverName: serverName, terminated: choice.TLS != nil, cut: cut}
	protocol := source.ProtocolTCP
	if s.ReadsHello {
		protocol = source.ProtocolTLS
	}
	trip := s.Proxy.beginStream(protocol, choice.Route, c.client, serverName)
	trip.end(s.forward(ctx, c, conn, choice, deadline, trip))
}

func (s *StreamServer) forward(ctx context.Context, c *stream, conn net.Conn, choice StreamChoice, deadline time.Time, trip *trip) (err error) {
	var upstream net.Conn
	if conn, upstream, err = s.connect(ctx, c, conn, choice, deadline, trip); err != nil {
		relay.Abort(conn)
		return err
	}
	defer s.track(c, choice.Route)()
	defer context.AfterFunc(ctx, func() {
		relay.Abort(conn)
		relay.Abort(upstream)
	})()
	trip.sent, trip.received = relay.Join(conn, upstream, cmp.Or(s.PauseTimeout, defaultPause))
	return context.Cause(ctx)
}

// connect returns the client's side also with an error.
func (s *StreamServer) connect(ctx context.Context, c *stream, conn net.Conn, choice StreamChoice, deadline time.Time, trip *trip) (client, upstream net.Conn, err error) {
	backend, err := s.Proxy.admit(choice.Route, c.client.Addr(), trip)
	if err != nil {
		return conn, nil, err
	}
	c.target = trip.target
	if choice.TLS != nil {
		handshake, cancel := context.WithDeadline(ctx, deadline)
		defer cancel()
		secure := tls.Server(conn, choice.TLS)
		if err := secure.HandshakeContext(handshake); err != nil {
			return conn, nil, fmt.Errorf("%w: %w", errClientHandshake, err)
		}
		conn = secure
	}
	upstream, err = s.Proxy.dialStream(ctx, backend, conn, trip)
	return conn, upstream, err
}

// track keeps c among the live connections until the function is called.
func (s *StreamServer) track(c *stream, chosen *source.StreamRoute) (forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == nil {
		s.live = map[*stream]struct{}{}
	}
	if s.live[c] = struct{}{}; s.Choose(c.serverName).Route != chosen {
		s.recheck(c)
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.live, c); c.orphaned != nil {
			c.orphaned.Stop()
		}
	}
}

// Recheck holds the open connections to the routes as they are now. One that a
// guard now keeps out is cut at once, and one that has no route once that has
// lasted for DrainTimeout. All others stay, wherever their route now leads.
func (s *StreamServer) Recheck() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.live {
		s.recheck(c)
	}
}

func (s *StreamServer) recheck(c *stream) {
	choice := s.Choose(c.serverName)
	if choice.Route == nil || c.terminated != (choice.TLS != nil) {
		if c.orphaned == nil {
			c.orphaned = time.AfterFunc(s.drainTimeout(), func() { c.cut(errNoStreamRoute) })
		}
		return
	}
	if c.orphaned != nil {
		c.orphaned.Stop()
		c.orphaned = nil
	}
	if guard := choice.Route.Barrier(sameTarget(choice.Route, c.target), c.client.Addr(), policy.OnStreams); guard != nil {
		c.cut(errKeptOut)
	}
}

// sameTarget returns the route's target with the Service and port of old, or nil.
func sameTarget(route *source.StreamRoute, old *source.Target) *source.Target {
	for i := range route.Targets {
		if t := &route.Targets[i]; t.Namespace == old.Namespace && t.Name == old.Name && t.Port == old.Port && t.Subset == old.Subset {
			return t
		}
	}
	return nil
}

func addressOf(a net.Addr) netip.AddrPort {
	var address netip.AddrPort
	if known, ok := a.(interface{ AddrPort() netip.AddrPort }); ok {
		address = known.AddrPort()
	}
	return netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
}
