// Package edge decides which clients get in, for listeners of any protocol: it
// bounds connections and requests, and reads the PROXY protocol.
package edge

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/routefeed/routefeed/internal/descriptors"
	"github.com/routefeed/routefeed/internal/relay"
)

// The defaults of a [Gate].
const (
	DefaultMaxConnections = 8192
	DefaultMaxRequests    = 4096
)

// A Gate has the limits that all ports of a process share. The zero value has the
// defaults. It is safe for concurrent use, once its fields are set.
//
// It closes early when the process nears Go's memory limit, as set by GOMEMLIMIT,
// but always admits a sixteenth of what it could.
type Gate struct {
	// MaxConnections bounds the connections of clients, which also never take more
	// than three quarters of the file descriptors. Further ones are closed at once,
	// unless [Gate.Relieve] makes room.
	MaxConnections int
	// MaxRequests bounds the places that [Gate.Enter] gives.
	MaxRequests int
	// ProxyProtocol has the networks whose connections must start with a header of
	// the PROXY protocol, version 1 or 2. No other client is asked, or believed.
	ProxyProtocol []netip.Prefix

	connections, requests, writes                         atomic.Int64
	refusedConnections, refusedRequests, refusedForMemory atomic.Uint64
	memory                                                memory
	reliefs                                               sync.Map // of *func() bool
}

func (g *Gate) maxConnections() int { return cmp.Or(g.MaxConnections, DefaultMaxConnections) }
func (g *Gate) maxRequests() int    { return cmp.Or(g.MaxRequests, DefaultMaxRequests) }

// Load says what a gate holds now, and what it has turned away so far.
type Load struct {
	Connections, MaxConnections, Requests, MaxRequests int
	RefusedConnections, RefusedRequests                uint64
	// RefusedForMemory counts those of both that were within the limits.
	RefusedForMemory uint64
}

// Load returns the present load.
func (g *Gate) Load() Load {
	return Load{
		Connections: int(g.connections.Load()), MaxConnections: g.maxConnections(),
		Requests: int(g.requests.Load()), MaxRequests: g.maxRequests(),
		RefusedConnections: g.refusedConnections.Load(), RefusedRequests: g.refusedRequests.Load(), RefusedForMemory: g.refusedForMemory.Load(),
	}
}

// Enter takes places for a request, or reports that too few are free. A request
// takes one, or more if it holds much memory. [Gate.Leave] gives them back.
func (g *Gate) Enter(places int) bool {
	// One request gets in whatever its size.
	limit := int64(max(g.maxRequests(), places))
	if taken := g.requests.Add(int64(places)); taken > limit || g.short(taken, limit) {
		g.Leave(places)
		g.refusedRequests.Add(1)
		return false
	}
	return true
}

// Refused counts a request that was turned away before it could enter.
func (g *Gate) Refused() { g.refusedRequests.Add(1) }

// Hogs reports whether one who holds so many places must take no more: the gate is
// nearly full, over half of it is theirs, and the rest is kept for others.
func (g *Gate) Hogs(places int) bool {
	taken, limit := g.requests.Load(), int64(g.maxRequests())
	if int64(places) <= taken/2 {
		return false
	}
	return taken > limit-limit/8 || taken > floor(limit) && g.exceeds(7.0/8)
}

// Leave gives back what [Gate.Enter] has taken.
func (g *Gate) Leave(places int) { g.requests.Add(-int64(places)) }

// Listener returns l behind the gate. Its Accept never waits for a client: a PROXY
// header is read by the first call of Read, RemoteAddr or LocalAddr, and a
// connection without a valid one fails. Connections have CloseWrite and NetConn.
func (g *Gate) Listener(l net.Listener) net.Listener { return &listener{l, g} }

type listener struct {
	net.Listener
	gate *Gate
}

func (l *listener) Accept() (net.Conn, error) {
	for g := l.gate; ; {
		c, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		admitted := &conn{Socket: relay.NewSocket(c), gate: g}
		limit := int64(g.maxConnections())
		if open := g.connections.Add(1); (open > limit || !descriptors.Admissible(c) || g.short(open, limit)) && !g.makeRoom() {
			g.refusedConnections.Add(1)
			_ = admitted.Close()
			continue
		}
		relay.LimitUnsent(c)
		if peer, ok := c.RemoteAddr().(*net.TCPAddr); ok && g.expectsHeader(peer.AddrPort().Addr()) {
			return &relayed{conn: admitted}, nil
		}
		return admitted, nil
	}
}

func (g *Gate) expectsHeader(peer netip.Addr) bool {
	peer = peer.Unmap().WithZone("")
	return slices.ContainsFunc(g.ProxyProtocol, func(p netip.Prefix) bool { return p.Contains(peer) })
}

// A conn holds its place until it is closed.
type conn struct {
	relay.Socket
	gate   *Gate
	closed atomic.Bool
}

func (c *conn) Write(b []byte) (int, error) {
	c.gate.Writing(1)
	defer c.gate.Writing(-1)
	return c.Socket.Write(b)
}

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.gate.connections.Add(-1)
	}
	return c.Conn.Close()
}
