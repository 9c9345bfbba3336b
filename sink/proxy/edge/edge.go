// Package edge decides which clients get in, for listeners of any protocol: it
// bounds connections and requests, and reads the PROXY protocol.
package edge

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/routefeed/routefeed/internal/descriptors"
	"github.com/routefeed/routefeed/internal/relay"
)

// The defaults of a [Gate]. Used to the full, they fit into 512 MiB.
const (
	DefaultMaxConnections = 8192
	DefaultMaxRequests    = 4096
)

// A Gate has the limits that all ports of a process share. The zero value has the
// defaults. It is safe for concurrent use, once its fields are set.
type Gate struct {
	// MaxConnections bounds the connections of clients, which also never take more
	// than three quarters of the file descriptors. Further ones are closed at once.
	MaxConnections int
	// MaxRequests bounds the places that [Gate.Enter] gives.
	MaxRequests int
	// ProxyProtocol has the networks whose connections must start with a header of
	// the PROXY protocol, version 1 or 2. No other client is asked, or believed.
	ProxyProtocol []netip.Prefix

	connections, requests               atomic.Int64
	refusedConnections, refusedRequests atomic.Uint64
}

// Load says what a gate holds now, and what it has turned away so far.
type Load struct {
	Connections, MaxConnections, Requests, MaxRequests int
	RefusedConnections, RefusedRequests                uint64
}

// Load returns the present load.
func (g *Gate) Load() Load {
	return Load{
		Connections: int(g.connections.Load()), MaxConnections: cmp.Or(g.MaxConnections, DefaultMaxConnections),
		Requests: int(g.requests.Load()), MaxRequests: cmp.Or(g.MaxRequests, DefaultMaxRequests),
		RefusedConnections: g.refusedConnections.Load(), RefusedRequests: g.refusedRequests.Load(),
	}
}

// Enter takes places for a request, or reports that too few are free. A request
// takes one, or more if it holds much memory. [Gate.Leave] gives them back.
func (g *Gate) Enter(places int) bool {
	// One request gets in whatever its size.
	if taken := g.requests.Add(int64(places)); taken > int64(max(cmp.Or(g.MaxRequests, DefaultMaxRequests), places)) {
		g.Leave(places)
		g.refusedRequests.Add(1)
		return false
	}
	return true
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
		admitted := &conn{Conn: c, gate: g}
		if g.connections.Add(1) > int64(cmp.Or(g.MaxConnections, DefaultMaxConnections)) || !descriptors.Admissible(c) {
			g.refusedConnections.Add(1)
			_ = admitted.Close()
			continue
		}
		limitUnsent(c)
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
	net.Conn
	gate   *Gate
	closed atomic.Bool
}

func (c *conn) CloseWrite() error { return relay.CloseWrite(c.Conn) }

// NetConn returns the socket, for its options.
func (c *conn) NetConn() net.Conn { return c.Conn }

func (c *conn) Close() error {
	if !c.closed.Swap(true) {
		c.gate.connections.Add(-1)
	}
	return c.Conn.Close()
}
