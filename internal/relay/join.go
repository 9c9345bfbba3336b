package relay

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Join copies both ways until both have ended or one fails, closes a and b, and
// returns how many bytes each was sent. The end of one way is passed on. Both may
// be quiet for ever, but no write may take longer than pause, and neither may a
// read once the other way has ended.
func Join(a, b net.Conn, pause time.Duration) (toA, toB int64) {
	var halfClosed atomic.Bool
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	pass := func(to, from net.Conn) int64 {
		n, err := Copy(paced{to, pause, &halfClosed}, paced{from, pause, &halfClosed})
		if err != nil || CloseWrite(to) != nil {
			closeBoth()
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
