package h2

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/internal/link"
)

const settingsAck = "\x00\x00\x00\x04\x01\x00\x00\x00\x00"

var (
	errOnlyHTTP1 = errors.New("the server does not offer HTTP/2")
	errNoStream  = errors.New("the server has allowed no HTTP/2 stream")
)

// A conn is what net/http gets as a connection. It is above TLS, to see the frames.
type conn struct {
	net.Conn
	link    link.Link
	streams *http.ClientConn
	dial    *dial

	// A first stream is opened before the settings are read. After a limit of 0,
	// net/http would hold it back for good.
	readable context.Context
	letRead  context.CancelFunc
	settled  context.Context // ends once the server's settings are in force
	settle   context.CancelFunc

	open    context.Context
	end     context.CancelFunc
	closing sync.Once
	arrived int64 // see [link.Link.Arrived]; set once open has ended
}

type connKey struct{}

// protocol speaks HTTP/2 on the connection that a context has.
var protocol = func() *http.Transport {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	return &http.Transport{
		DialContext:            func(ctx context.Context, _, _ string) (net.Conn, error) { return ctx.Value(connKey{}).(*conn), nil },
		Protocols:              &protocols,
		ExpectContinueTimeout:  time.Second,
		DisableCompression:     true,
		IdleConnTimeout:        link.MaxIdleTime,
		MaxResponseHeaderBytes: link.MaxHead,
		HTTP2: &http.HTTP2Config{
			// Without pings, streams would go on joining a connection to a pod that is gone.
			SendPingTimeout: 5 * time.Minute,
			// So much of an answer is held for a client that does not read.
			MaxReceiveBufferPerStream: 64 << 10,
			WriteByteTimeout:          time.Minute,
		},
	}
}()

// connect returns a connection that reads nothing until letRead is called.
func (c *Client) connect(ctx context.Context, address string, d *dial) (_ *conn, err error) {
	k := &conn{dial: d}
	if err := k.link.Open(ctx, c.older.Dial, c.tls, address); err != nil {
		return nil, err
	}
	k.Conn = k.link.Stream
	k.open, k.end = context.WithCancel(context.Background())
	k.readable, k.letRead = context.WithCancel(k.open)
	k.settled, k.settle = context.WithCancel(context.Background())
	if secure, ok := k.Conn.(*tls.Conn); ok && secure.ConnectionState().NegotiatedProtocol != "h2" {
		err = errOnlyHTTP1
	} else {
		k.streams, err = protocol.NewClientConn(context.WithValue(k.open, connKey{}, k), "http", address)
	}
	if err != nil {
		_ = k.Close()
		return nil, err
	}
	return k, nil
}

// awaitLimit returns once the server has said how many streams it takes.
func (k *conn) awaitLimit() (int, error) {
	select {
	case <-k.settled.Done():
	case <-k.open.Done():
	case <-time.After(link.HandshakeTimeout):
		return 0, fmt.Errorf("wait for the settings of HTTP/2: %w", os.ErrDeadlineExceeded)
	}
	if k.settled.Err() == nil {
		return 0, errors.New("the connection has ended before the settings of HTTP/2")
	}
	if limit := k.streams.Available() + k.streams.InFlight(); limit > 0 {
		return limit, nil
	}
	return 0, errNoStream
}

func (k *conn) Read(b []byte) (int, error) {
	<-k.readable.Done()
	return k.Conn.Read(b)
}

func (k *conn) Write(b []byte) (int, error) {
	if string(b) == settingsAck {
		k.settle()
	}
	n, err := k.Conn.Write(b)
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET) {
		// The reader finds out too, and may first find an answer or a GOAWAY.
		return len(b), nil
	}
	return n, err
}

func (k *conn) Close() error {
	k.closing.Do(func() {
		k.arrived = k.link.Arrived()
		k.link.Abort()
		k.end()
	})
	return nil
}

// isLost reports whether the connection has ended.
func (k *conn) isLost() bool {
	if k.streams.Err() != nil {
		_ = k.Close() // net/http fails the streams first
	}
	return k.open.Err() != nil
}
