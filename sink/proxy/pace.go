package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/edge"
)

// An alarm sets a deadline in the past if it is started and not stopped in time.
// A plain deadline would not do: it must not be touched once the handler has returned.
type alarm struct {
	limit  time.Duration
	expire func(time.Time) error

	mu               sync.Mutex
	timer            *time.Timer
	running, excused bool // an excused alarm runs without its timer
	retired, rung    bool
}

func (a *alarm) start() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.running = true
	a.wind()
}

// extend gives a running alarm its whole time again.
func (a *alarm) extend() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wind()
}

// enforce ends the alarm's excuse.
func (a *alarm) enforce() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.excused = false
	a.wind()
}

func (a *alarm) wind() {
	switch {
	case !a.running || a.excused || a.retired:
	case a.timer == nil:
		a.timer = time.AfterFunc(a.limit, a.ring)
	default:
		a.timer.Reset(a.limit)
	}
}

func (a *alarm) ring() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.retired {
		a.rung = true
		_ = a.expire(time.Unix(1, 0))
	}
}

// stop reports whether the alarm has rung.
func (a *alarm) stop() (rung bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.running = false; a.timer != nil {
		a.timer.Stop()
	}
	return a.rung
}

func (a *alarm) retire() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.retired = true; a.timer != nil {
		a.timer.Stop()
	}
}

// A pacedBody fails with errSlowBody if its client is silent for too long.
type pacedBody struct {
	io.ReadCloser
	alarm alarm
	atEOF atomic.Bool
	gate  *edge.Gate
	flow  atomic.Int32
}

// After a read that fills its buffer more is waiting, so until the next one the
// body counts at the gate as a write.
const (
	flowing int32 = iota
	backedUp
	finished
)

func newPacedBody(w http.ResponseWriter, r *http.Request, p *port) *pacedBody {
	return &pacedBody{ReadCloser: r.Body, gate: p.Gate, alarm: alarm{limit: p.PauseTimeout, expire: http.NewResponseController(w).SetReadDeadline, excused: isStream(r)}}
}

func (b *pacedBody) Read(p []byte) (int, error) {
	if b.flow.CompareAndSwap(backedUp, flowing) {
		b.gate.Writing(-1)
	}
	b.alarm.start()
	n, err := b.ReadCloser.Read(p)
	if n == len(p) && err == nil && b.flow.CompareAndSwap(flowing, backedUp) {
		b.gate.Writing(1)
	}
	if rung := b.alarm.stop(); errors.Is(err, io.EOF) {
		b.atEOF.Store(true)
	} else if rung && err != nil {
		err = errSlowBody
	}
	return n, err
}

func (b *pacedBody) finish() {
	if b.alarm.retire(); b.flow.Swap(finished) == backedUp {
		b.gate.Writing(-1)
	}
}

func (b *pacedBody) ended() bool { return b != nil && b.atEOF.Load() }

// A pacedWriter resets an HTTP/2 stream whose client grants it no window. For a
// connection that takes no bytes at all there is [clientConn.Write].
type pacedWriter struct {
	http.ResponseWriter
	alarm     alarm
	gate      *edge.Gate
	unflushed bool
}

func newPacedWriter(w http.ResponseWriter, p *port) *pacedWriter {
	return &pacedWriter{ResponseWriter: w, gate: p.Gate, alarm: alarm{limit: p.PauseTimeout, expire: http.NewResponseController(w).SetWriteDeadline}}
}

func (w *pacedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *pacedWriter) begin() {
	w.alarm.start()
	w.gate.Writing(1)
}

func (w *pacedWriter) end() {
	w.alarm.stop()
	w.gate.Writing(-1)
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	w.unflushed = true
	w.begin()
	defer w.end()
	return w.ResponseWriter.Write(p)
}

func (w *pacedWriter) Flush() { _ = w.FlushError() }

func (w *pacedWriter) FlushError() error {
	w.unflushed = false
	w.begin()
	defer w.end()
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// finish sends what is buffered while the request still has its place. After the
// handler, net/http would wait for a window without a bound.
func (w *pacedWriter) finish() {
	if w.unflushed {
		w.Flush()
	}
	w.alarm.retire()
}
