package proxy

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/sink/proxy/edge"
)

// A watcher closes the connections of a port whose time is up. It counts time in
// ticks, so that a request reads no clock and sets no timer.
type watcher struct {
	tick time.Duration
	now  atomic.Int64
	// relieved is the tick of the latest search for connections at rest.
	relieved atomic.Int64

	mu    sync.Mutex
	conns map[*clientConn]bool
}

// after returns the first tick by which d has surely passed. It is never 0.
func (w *watcher) after(d time.Duration) int64 { return w.now.Load() + int64(d/w.tick) + 2 }

func (w *watcher) add(c *clientConn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[c] = true
}

func (w *watcher) remove(c *clientConn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.conns, c)
}

// watch runs until ctx ends, and then closes all connections.
func (w *watcher) watch(ctx context.Context, gate *edge.Gate, logger *slog.Logger) {
	ticker := time.NewTicker(w.tick)
	defer ticker.Stop()
	defer gate.Relieve(w.relieve)()
	warnings := rate.Sometimes{Interval: time.Minute}
	for before := gate.Load(); ; {
		select {
		case <-ctx.Done():
			w.abort(func(*clientConn) bool { return true })
			return
		case <-ticker.C:
		}
		now, load := w.now.Add(1), gate.Load()
		if load.RefusedForMemory > before.RefusedForMemory {
			warnings.Do(func() {
				logger.Warn("refusing clients, since memory is near its limit", "connections", load.Connections, "requests", load.Requests)
			})
		}
		before = load
		w.abort(func(c *clientConn) bool { return c.overdue(now) })
	}
}

// relieve closes the connections at rest. There are no new ones before the next tick.
func (w *watcher) relieve() bool {
	now := w.now.Load()
	return w.relieved.Swap(now) != now && w.abort(func(c *clientConn) bool { return c.restsAt(now) })
}

// abort reports whether it has closed any connection.
func (w *watcher) abort(unwanted func(*clientConn) bool) (closed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.conns {
		if unwanted(c) {
			closed = c.socket.Close() == nil || closed
			c.departure.stir()
		}
	}
	return closed
}
