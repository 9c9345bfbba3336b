package relay

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Join copies both ways until both have ended or one fails, closes a and b, and
// returns how many bytes each was sent. The end of one way is passed on as that,
// and a failure as a reset, so that nobody takes a part for the whole. Both may
// be quiet for ever, but no write may take longer than pause, and neither may a
// read once the other way has ended.
func Join(a, b net.Conn, pause time.Duration) (toA, toB int64) {
	var halfClosed atomic.Bool
	defer func() { _, _ = a.Close(), b.Close() }()
	pass := func(to, from net.Conn) int64 {
		n, err := Copy(paced{to, pause, &halfClosed}, paced{from, pause, &halfClosed})
		if err != nil {
			Abort(a)
			Abort(b)
		} else if CloseWrite(to) != nil {
			_, _ = a.Close(), b.Close()
		}
		halfClosed.Store(true)
		_ = to.SetReadDeadline(time.Now().Add(pause))
		return n
	}
	var other sync.WaitGroup
	other.Go(func() { toB = pass(b, a) })
	toA = pass(a, b)
	other.Wait()
	return toA, toB
}

// CloseWrite ends the sending half of a connection that has halves.
func CloseWrite(c net.Conn) error {
	if half, ok := c.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return errors.ErrUnsupported
}

// Abort closes a connection with a reset, and without the alert that would tell a
// TLS peer that all is well. It finds the socket through NetConn methods.
func Abort(c net.Conn) {
	if wrapper, ok := c.(interface{ NetConn() net.Conn }); ok {
		Abort(wrapper.NetConn())
	} else if tcp, ok := c.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0)
	}
	_ = c.Close()
}

type paced struct {
	conn       net.Conn
	pause      time.Duration
	halfClosed *atomic.Bool
}

func (p paced) Read(b []byte) (int, error) {
	if p.halfClosed.Load() {
		_ = p.conn.SetReadDeadline(time.Now().Add(p.pause))
	}
	return p.conn.Read(b)
}

func (p paced) Write(b []byte) (int, error) {
	_ = p.conn.SetWriteDeadline(time.Now().Add(p.pause))
	return p.conn.Write(b)
}
