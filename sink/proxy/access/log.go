package access

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxPending = 4 << 20
	flushDelay = 50 * time.Millisecond
	closeLimit = 2 * time.Second
)

// A Log writes each entry as a line of JSON. It never makes a request wait: while
// its writer is 4 MiB behind, it drops entries and counts them. It is safe for
// concurrent use, once its fields are set.
type Log struct {
	// To gets whole lines, from one goroutine at a time.
	To io.Writer
	// Queries adds each request's query, which may hold credentials.
	Queries bool
	// Logger is told of lost lines. The default is [slog.Default].
	Logger *slog.Logger

	dropped atomic.Uint64

	mu      sync.Mutex
	pending []byte
	lines   int // in pending
	clock   clock
	idle    chan struct{} // closed once all is written; nil while nothing waits

	// These belong to the goroutine that writes.
	spare    []byte
	reported uint64
	warned   time.Time
}

// Observe implements [Observer].
func (l *Log) Observe(_ context.Context, e *Entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.pending) >= maxPending {
		l.dropped.Add(1)
		return
	}
	l.pending = l.appendLine(l.pending, e)
	if l.lines++; l.idle == nil {
		l.idle = make(chan struct{})
		time.AfterFunc(flushDelay, l.flush)
	}
}

func (l *Log) flush() {
	l.mu.Lock()
	batch, lines := l.pending, l.lines
	l.pending, l.lines = l.spare[:0], 0
	l.mu.Unlock()

	_, err := l.To.Write(batch)
	if l.spare = batch; err != nil {
		l.dropped.Add(uint64(lines))
	}
	if lost := l.Dropped(); lost > l.reported && time.Since(l.warned) > time.Minute {
		logger := l.Logger
		if logger == nil {
			logger = slog.Default()
		}
		logger.Warn("the access log is too slow or has failed, and has lost lines", "lines", lost-l.reported, "error", err)
		l.reported, l.warned = lost, time.Now()
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines > 0 {
		time.AfterFunc(flushDelay, l.flush)
		return
	}
	close(l.idle)
	l.idle = nil
}

// Dropped returns how many entries have been lost.
func (l *Log) Dropped() uint64 { return l.dropped.Load() }

// Close waits, for two seconds at most, until all entries are written. It then
// closes the writer if that is a [File].
func (l *Log) Close() error {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(closeLimit):
			return errors.New("the access log's last lines could not be written in time")
		}
	}
	if f, ok := l.To.(*File); ok {
		return f.Close()
	}
	return nil
}
