package http1

import (
	"bufio"
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"math"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
)

var errLongHead = errors.New("the answer's headers exceed 1 MiB")

// A conn is a connection to a server. It belongs to its client or to one call.
type conn struct {
	client  *Client
	address string
	socket  socket
	stream  net.Conn        // the socket, or TLS on it
	raw     syscall.RawConn // nil if the socket cannot be looked at
	reader  *bufio.Reader
	// allowance is how much more may be read. A head has a limit, a body has none.
	allowance int64
	// The closures are made once, not for each call.
	abort   func()
	onReady func(fd uintptr) bool
	call    *call

	reused               bool
	idleSince, idleLimit time.Duration

	// These are under the client's lock.
	place  *list.Element
	unused bool
}

// A socket counts the bytes that go onto the wire.
type socket struct {
	relay.Socket
	written atomic.Int64
}

func (s *socket) Write(b []byte) (int, error) {
	s.written.Add(int64(len(b)))
	return s.Socket.Write(b)
}

func (c *Client) connect(ctx context.Context, address string) (*conn, error) {
	tcp, err := c.Dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	k := &conn{client: c, address: address, raw: relay.Raw(tcp), abort: func() { _ = tcp.Close() }}
	k.socket.Socket, k.stream, k.reader = relay.NewSocket(tcp), &k.socket, bufio.NewReader(k)
	k.onReady = func(fd uintptr) bool { return k.call.onReady(fd) }
	if c.TLS == nil {
		return k, nil
	}
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	config := c.TLS
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	secure := tls.Client(&k.socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		k.abort()
		return nil, err
	}
	k.stream = secure
	return k, nil
}

func (k *conn) Read(b []byte) (int, error) {
	if k.allowance <= 0 {
		return 0, errLongHead
	}
	n, err := k.stream.Read(b)
	k.allowance -= int64(n)
	return n, err
}

// close ends a connection that is in use.
func (k *conn) close() {
	k.abort()
	c := k.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.place != nil {
		c.byAge.Remove(k.place)
		k.place = nil
	}
}

// silentFor reports whether nothing is read within d. If d is negative, only
// what TLS has buffered counts.
func (k *conn) silentFor(d time.Duration) bool {
	k.allowance = math.MaxInt64
	if k.stream.SetReadDeadline(time.Now().Add(d)) != nil {
		return false
	}
	_, err := k.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && k.stream.SetReadDeadline(time.Time{}) == nil
}

// drained reports whether nothing has been read beyond the end of the answer.
func (k *conn) drained() bool {
	return k.reader.Buffered() == 0 && (k.client.TLS == nil || k.silentFor(-time.Second))
}

// neverArrived reports, after the server's orderly close, whether that came before
// the request, which started at an offset. Its FIN has acknowledged all that it had got.
func (k *conn) neverArrived(offset int64) (proven bool) {
	if k.raw != nil {
		_ = k.raw.Control(func(fd uintptr) {
			n := acknowledged(fd)
			proven = n > 0 && n <= offset+1 // the SYN counts
		})
	}
	return proven
}
