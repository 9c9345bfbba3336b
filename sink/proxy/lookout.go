package proxy

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"
)

// lookoutDelay is how long a request runs before anybody looks whether its client has left.
const lookoutDelay = 100 * time.Millisecond

// A lookout puts off the one-byte read that net/http starts beside each HTTP/1 handler
// to learn of a client that leaves. Starting and aborting it takes a tenth of a request's
// time, and most requests are over before it is of use.
type lookout struct {
	conn *clientConn

	mu sync.Mutex
	// ready is set while a request without a body runs, and posted once its read is put off.
	ready, posted bool
	timer         *time.Timer
	cancel        context.CancelFunc // of the connection's context

	returned sync.WaitGroup
	// early is the start of a pipelined request. It belongs to whoever reads.
	early []byte
}

// context returns the one for the connection, which ends when the client has left.
func (l *lookout) context(parent context.Context) (ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	ctx, l.cancel = context.WithCancel(parent)
	if l.conn.closed.Load() {
		l.cancel()
	}
	return ctx
}

func (l *lookout) endContext() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cancel != nil {
		l.cancel()
	}
}

// standBy says that the next read can only be net/http's look at the client.
func (l *lookout) standBy() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ready = true
}

// takeOver reports whether the lookout does a read that is about to begin. To
// net/http, one without bytes and without an error ends the matter.
func (l *lookout) takeOver() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ready || len(l.early) > 0 {
		return false
	}
	l.ready, l.posted = false, true
	if l.returned.Add(1); l.timer == nil {
		l.timer = time.AfterFunc(lookoutDelay, l.look)
	} else {
		l.timer.Reset(lookoutDelay)
	}
	return true
}

func (l *lookout) look() {
	defer l.returned.Done()
	b := make([]byte, 1)
	n, err := l.conn.Conn.Read(b)
	if l.early = b[:n]; n == 0 && !errors.Is(err, os.ErrDeadlineExceeded) {
		l.conn.departure.stir()
		l.endContext()
	}
}

// recall returns once the connection is free for others to read.
func (l *lookout) recall() {
	l.mu.Lock()
	posted := l.posted
	l.ready, l.posted = false, false
	l.mu.Unlock()
	switch {
	case !posted:
	case l.timer.Stop():
		l.returned.Done()
	default:
		_ = l.conn.Conn.SetReadDeadline(time.Unix(1, 0))
		l.returned.Wait()
		_ = l.conn.Conn.SetReadDeadline(time.Time{})
	}
}

// read reads the connection, beginning with what the lookout has taken from it.
func (l *lookout) read(b []byte) (int, error) {
	if len(l.early) == 0 {
		return l.conn.Conn.Read(b)
	}
	n := copy(b, l.early)
	l.early = l.early[n:]
	return n, nil
}
