package proxy

import (
	"cmp"
	"container/list"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/ipv4"
	"golang.org/x/net/ipv6"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

const (
	maxDatagram = 1 << 16
	// maxEarly is how many datagrams of a client wait while its session connects.
	maxEarly = 8
	// lastAnswers is how long a closing port waits for the answer to a datagram.
	lastAnswers = time.Second
)

var datagramBuffers = sync.Pool{New: func() any { return new([maxDatagram]byte) }}

// A session ties a client to one endpoint, through a socket of its own by which
// the answers are told apart.
type session struct {
	sessionKey
	trip *trip
	end  context.CancelCauseFunc

	// The fields below are under the table's lock.
	place    *list.Element
	route    *source.StreamRoute
	backend  *source.Backend
	upstream net.Conn // nil until it is connected
	early    [][]byte
	asked    time.Time // when the client last sent
	answered time.Time
}

type sessionKey struct {
	client netip.AddrPort
	// local is where the client has sent to, if the port is on all addresses.
	local netip.Addr
}

// sessions are those of one port.
type sessions struct {
	*StreamServer
	port    *net.UDPConn
	running sync.WaitGroup

	mu    sync.Mutex
	byKey map[sessionKey]*session
	byUse list.List // the one that has sent last comes first
}

// ServeUDP forwards the datagrams of port until ctx ends. It then waits a moment
// for answers that are due, closes port and returns nil. It returns an error if
// port fails.
//
// A client keeps its endpoint until its session expires, or the route no longer
// leads there. A datagram for an invalid target is dropped.
func (s *StreamServer) ServeUDP(ctx context.Context, port *net.UDPConn) error {
	t := &sessions{StreamServer: s, port: port, byKey: map[sessionKey]*session{}}
	lasting, endAll := context.WithCancel(context.WithoutCancel(ctx))
	defer t.running.Wait()
	defer endAll()
	defer func() { _ = port.Close() }()
	defer context.AfterFunc(ctx, func() { _ = port.SetReadDeadline(time.Now()) })()

	var control []byte
	if addressOf(port.LocalAddr()).Addr().IsUnspecified() {
		// An answer must come from the address that was asked. One of these fits the socket.
		_ = ipv4.NewPacketConn(port).SetControlMessage(ipv4.FlagDst, true)
		_ = ipv6.NewPacketConn(port).SetControlMessage(ipv6.FlagDst, true)
		control = slices.Concat(ipv4.NewControlMessage(ipv4.FlagDst), ipv6.NewControlMessage(ipv6.FlagDst))
	}
	buf := make([]byte, maxDatagram)
	for {
		n, controlled, _, client, err := port.ReadMsgUDPAddrPort(buf, control)
		switch {
		case ctx.Err() != nil:
			for t.awaitsAnswer() {
				time.Sleep(lastAnswers / 100)
			}
			return nil
		case err != nil:
			return fmt.Errorf("serve %v: %w", port.LocalAddr(), err)
		}
		t.forward(lasting, sessionKey{client, destinationIn(control[:controlled])}, buf[:n])
	}
}

func (t *sessions) awaitsAnswer() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for e := t.byUse.Front(); e != nil && time.Since(e.Value.(*session).asked) < lastAnswers; e = e.Next() {
		if c := e.Value.(*session); c.answered.Before(c.asked) {
			return true
		}
	}
	return false
}

func (t *sessions) forward(ctx context.Context, key sessionKey, datagram []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.byKey[key]
	if c == nil || !t.holds(c) {
		if c = t.open(ctx, key); c == nil {
			return
		}
	}
	c.asked = time.Now()
	t.byUse.MoveToFront(c.place)
	switch {
	case c.upstream != nil:
		c.send(datagram)
	case len(c.early) < maxEarly:
		c.early = append(c.early, slices.Clone(datagram))
	}
}

func (c *session) send(datagram []byte) {
	n, err := c.upstream.Write(datagram)
	if c.trip.received += int64(n); err != nil { // which the reader would otherwise never hear of
		c.end(err)
	}
}

// holds reports whether the session's route still leads its client to its
// endpoint, and otherwise ends it.
func (t *sessions) holds(c *session) bool {
	route := t.Choose("").Route
	var backend *source.Backend
	if route != nil {
		if target := sameTarget(route, c.trip.target); target != nil && (route == c.route || route.Barrier(target, c.client.Addr().Unmap(), policy.OnStreams) == nil) {
			backend, _ = t.Proxy.streamBackend(route, target)
		}
	}
	if backend == nil || backend != c.backend && !stillServes(backend, c.trip.endpoint) {
		t.drop(c, errSessionMoved)
		return false
	}
	c.route, c.backend = route, backend
	return true
}

var (
	errSessionMoved   = errors.New("the route no longer leads the client to its endpoint")
	errSessionEvicted = errors.New("the table of sessions is full")
)

// stillServes lets a session stay with a pod that is terminating.
func stillServes(b *source.Backend, endpoint string) bool {
	host, _, _ := net.SplitHostPort(endpoint)
	return host == b.ExternalName || slices.ContainsFunc(b.Endpoints, func(e source.Endpoint) bool {
		return (e.Ready || e.Serving && e.Terminating) && e.Address.String() == endpoint
	})
}

func (t *sessions) drop(c *session, cause error) {
	if c.end(cause); t.byKey[c.sessionKey] == c {
		delete(t.byKey, c.sessionKey)
		t.byUse.Remove(c.place)
	}
}

// open returns nil if the datagram is refused.
func (t *sessions) open(ctx context.Context, key sessionKey) *session {
	client := netip.AddrPortFrom(key.client.Addr().Unmap(), key.client.Port())
	c := &session{sessionKey: key, route: t.Choose("").Route}
	c.trip = t.Proxy.beginStream(source.ProtocolUDP, c.route, client, "")
	var err error
	if c.backend, err = t.Proxy.admit(c.route, client.Addr(), c.trip); err == nil {
		err = t.Proxy.pickForDatagrams(c.backend, c.trip)
	}
	if err != nil {
		c.trip.end(err)
		return nil
	}
	if len(t.byKey) >= cmp.Or(t.MaxSessions, 4096) {
		t.drop(t.byUse.Back().Value.(*session), errSessionEvicted)
	}
	ctx, c.end = context.WithCancelCause(ctx)
	t.byKey[key], c.place = c, t.byUse.PushFront(c)
	backend := c.backend
	t.running.Go(func() {
		err := t.run(ctx, c, backend)
		t.mu.Lock()
		t.drop(c, nil)
		t.mu.Unlock()
		c.trip.end(err)
	})
	return c
}

// run connects a session, and passes on its answers until it ends.
func (t *sessions) run(ctx context.Context, c *session, backend *source.Backend) error {
	upstream, err := t.Proxy.dialEndpoint(ctx, "udp", backend, c.trip.endpoint)
	if err != nil {
		return err
	}
	defer func() { _ = upstream.Close() }()
	defer context.AfterFunc(ctx, func() { _ = upstream.Close() })()
	t.mu.Lock()
	c.upstream = upstream
	for _, datagram := range c.early {
		c.send(datagram)
	}
	c.early = nil
	t.mu.Unlock()

	from := controlFrom(c.local)
	answer := func(datagram []byte) {
		t.mu.Lock()
		held := t.holds(c)
		t.mu.Unlock()
		if held {
			n, _, _ := t.port.WriteMsgUDPAddrPort(datagram, from, c.client) // a datagram may be lost
			c.trip.sent += int64(n)
		}
		t.mu.Lock()
		c.answered = time.Now()
		t.mu.Unlock()
	}
	for expiry := t.expiry(c); time.Now().Before(expiry); expiry = t.expiry(c) {
		err = upstream.SetReadDeadline(expiry)
		for err == nil {
			err = receive(upstream, answer)
		}
		if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) || errors.Is(cause, errSessionMoved) || errors.Is(cause, errSessionEvicted) {
			return nil
		} else if !errors.Is(err, os.ErrDeadlineExceeded) {
			return dialError{cmp.Or(cause, err)}
		}
	}
	return nil
}

func (t *sessions) expiry(c *session) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.MaxFunc([]time.Time{c.asked, c.answered}, time.Time.Compare).Add(cmp.Or(t.SessionTimeout, time.Minute))
}

// receiveHolding waits for a datagram with a buffer in hand.
func receiveHolding(conn net.Conn, use func([]byte)) error {
	buf := datagramBuffers.Get().(*[maxDatagram]byte)
	defer datagramBuffers.Put(buf)
	n, err := conn.Read(buf[:])
	if err == nil {
		use(buf[:n])
	}
	return err
}

func destinationIn(control []byte) netip.Addr {
	if len(control) == 0 {
		return netip.Addr{}
	}
	var v4 ipv4.ControlMessage
	var v6 ipv6.ControlMessage
	_, _ = v4.Parse(control), v6.Parse(control) // each passes over the other's
	address, ok := netip.AddrFromSlice(v4.Dst)
	if !ok {
		address, _ = netip.AddrFromSlice(v6.Dst)
	}
	return address.Unmap()
}

func controlFrom(local netip.Addr) []byte {
	switch {
	case local.Is4():
		return (&ipv4.ControlMessage{Src: local.AsSlice()}).Marshal()
	case local.Is6():
		return (&ipv6.ControlMessage{Src: local.AsSlice()}).Marshal()
	}
	return nil
}
