// Package link connects to a server, and knows what has not reached it.
package link

import (
	"context"
	"crypto/tls"
	"math"
	"net"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
)

// These limits hold in each version of HTTP.
const (
	// HandshakeTimeout bounds each greeting on a new connection.
	HandshakeTimeout = 10 * time.Second
	// MaxIdleTime is how long an unused connection is kept.
	MaxIdleTime = 90 * time.Second
	// MaxHead bounds the bytes of an answer's headers.
	MaxHead = 1 << 20
)

// A Link is a connection to a server.
type Link struct {
	Stream net.Conn        // the socket, or TLS on it
	Raw    syscall.RawConn // nil if the socket cannot be looked at
	socket socket
}

// A socket counts the bytes on the wire.
type socket struct {
	relay.Socket
	read, written atomic.Int64
}

func (s *socket) Read(b []byte) (int, error) {
	n, err := s.Socket.Read(b)
	s.read.Add(int64(n))
	return n, err
}

func (s *socket) Write(b []byte) (int, error) {
	s.written.Add(int64(len(b)))
	return s.Socket.Write(b)
}

// Open connects, with TLS if there is a config.
func (l *Link) Open(ctx context.Context, dial func(context.Context, string, string) (net.Conn, error), config *tls.Config, address string) error {
	tcp, err := dial(ctx, "tcp", address)
	if err != nil {
		return err
	}
	l.socket.Socket, l.Stream, l.Raw = relay.NewSocket(tcp), &l.socket, relay.Raw(tcp)
	if config == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	secure := tls.Client(&l.socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		l.Abort()
		return err
	}
	l.Stream = secure
	return nil
}

// Abort closes the socket, which never waits for the server.
func (l *Link) Abort() { _ = l.socket.Close() }

// Sent returns how many bytes have been written to the socket.
func (l *Link) Sent() int64 { return l.socket.written.Load() }

// Arrived returns the most of those that the server can have got before it closed.
// Only a FIN tells, which confirms all of them. A reset proves nothing.
func (l *Link) Arrived() int64 {
	var confirmed, sent int64
	if l.Raw != nil {
		_ = l.Raw.Control(func(fd uintptr) { confirmed, sent = count(fd) })
	}
	// Our SYN and the server's FIN count as a byte each.
	if sent != l.socket.read.Load()+1 {
		return math.MaxInt64
	}
	return confirmed - 1
}
