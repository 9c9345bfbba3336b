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
	warnings := rate.Sometimes{Interval: time.Minute}
	for before := gate.Load(); ; {
		select {
		case <-ctx.Done():
			w.abort(func(*clientConn) bool { return true })
			return
		case <-ticker.C:
		}
		now, load := w.now.Add(1), gate.Load()
		full := load.RefusedConnections > before.RefusedConnections
		if load.RefusedForMemory > before.RefusedForMemory {
			warnings.Do(func() {
				logger.Warn("refusing clients, since memory is near its limit", "connections", load.Connections, "requests", load.Requests)
			})
		}
		before = load
		w.abort(func(c *clientConn) bool { return c.overdue(now) || full && c.restsAt(now) })
	}
}

func (w *watcher) abort(unwanted func(*clientConn) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for c := range w.conns {
		if unwanted(c) {
			_ = c.socket.Close()
			c.departure.stir()
		}
	}
}
