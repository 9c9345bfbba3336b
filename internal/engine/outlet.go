package engine

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An outlet feeds one sink from its own goroutine. The fields below signal are
// under the engine's lock.
type outlet struct {
	Sink
	engine *Engine
	logger *slog.Logger
	needs  sink.Needs
	signal chan struct{}

	backlog backlog
	// active is true during a term, following once changes are being recorded,
	// and synced once the sink has taken a complete batch.
	active, following, synced bool
	covered                   map[*sourceState]bool // by the last complete batch
	pruned                    map[*sourceState]bool // covered by the last one that the sink took
	unpruned                  map[*object]bool      // held in that one, or in one since
	resyncAt                  time.Time             // zero if none is planned
	// After a whole batch has failed, nothing is sent before pausedUntil.
	pausedUntil   time.Time
	batchFailures int
	sending       int // changes in the sink's hands

	errorCount       uint64
	applyErr, runErr error
	latency          histogram
}

func newOutlet(e *Engine, s Sink) *outlet {
	out := &outlet{Sink: s, engine: e, logger: e.logger.With("sink", s.Name), signal: make(chan struct{}, 1), backlog: newBacklog(e)}
	out.unpruned = map[*object]bool{}
	if needer, ok := s.Sink.(sink.Needer); ok {
		out.needs = needer.Needs()
	}
	if len(out.needs.Items) == 0 {
		out.needs.Items = []source.ItemType{source.RouteItem}
	}
	if out.needs.Backoff == nil {
		out.needs.Backoff = defaultBackoff
	}
	return out
}

func (out *outlet) wants(t source.ItemType) bool   { return slices.Contains(out.needs.Items, t) }
func (out *outlet) follows(t source.ItemType) bool { return out.following && out.wants(t) }

// takesItems is false for a sink of nothing but reports.
func (out *outlet) takesItems() bool { return len(out.needs.Items) > 1 || !out.wants(sink.ReportItem) }

// local reports whether the start waits for the sink.
func (out *outlet) local() bool { return !out.needs.Remote && !out.needs.LeaderOnly }

// admit returns v, or no value if the sink's filter leaves it out.
func (out *outlet) admit(v version) version {
	if v.item == nil || out.Filter == nil {
		return v
	}
	var admitted version
	_ = guard(out.logger, func() error { // which logs a panic
		if out.Filter(v.item) {
			admitted = v
		}
		return nil
	})
	return admitted
}

func (out *outlet) mark(key source.Key, before, now version) {
	if before, now = out.admit(before), out.admit(now); before.item != nil || now.item != nil {
		// A value that has come back round is sent again if it may have a new
		// standing, or if someone has undone what a writer did about it.
		out.backlog.mark(key, before, now, out.local() && !out.needs.AllClaims)
	}
}

// signalIfDue wakes the sink's goroutine if a step has left it something to do.
// During a pause its own timer does that.
func (out *outlet) signalIfDue() {
	if out.following && !out.engine.now.Before(out.pausedUntil) && (len(out.backlog.ready) > 0 || out.missesSource()) {
		out.wake()
	}
}

func (out *outlet) wake() {
	select {
	case out.signal <- struct{}{}:
	default:
	}
}

// missesSource reports whether a source has come back since the last complete batch.
func (out *outlet) missesSource() bool {
	return slices.ContainsFunc(out.engine.sources, func(s *sourceState) bool { return s.covers() && !out.covered[s] })
}

// serve feeds the sink until ctx ends. Its own work is told to end with running.
func (out *outlet) serve(ctx, running context.Context) {
	e := out.engine
	var runner sync.WaitGroup
	e.locked(func() { out.active = true })
	defer e.step(func() {
		out.active, out.pausedUntil, out.batchFailures, out.applyErr, out.runErr = false, time.Time{}, 0, nil, nil
		out.unsync()
	})
	defer runner.Wait()
	startRunner := sync.OnceFunc(func() { out.startRunner(running, &runner) })

	for ctx.Err() == nil {
		s, next := out.collect()
		if s == nil {
			out.sleep(ctx, next)
			continue
		}
		err := guard(out.logger, func() error { return out.Sink.Sink.Apply(ctx, s.batch) })
		if ctx.Err() != nil {
			return
		}
		e.step(func() {
			if out.settle(s, err); err == nil {
				startRunner()
			}
		})
		if out.needs.Interval > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(out.needs.Interval):
			}
		}
	}
}

func (out *outlet) sleep(ctx context.Context, until time.Time) {
	var alarm <-chan time.Time
	if !until.IsZero() {
		alarm = time.After(time.Until(until))
	}
	select {
	case <-ctx.Done():
	case <-out.signal:
	case <-alarm:
	}
}

// unsync forgets what the sink has. Its next batch is complete.
func (out *outlet) unsync() {
	e := out.engine
	for o := range out.backlog.byOwner {
		e.touch(o)
	}
	out.backlog, out.following, out.sending = newBacklog(e), false, 0
	out.setSynced(false)
}

func (out *outlet) setSynced(synced bool) {
	if out.synced != synced {
		out.touchAll()
	}
	out.synced = synced
}

// touchAll has the sink's delivery looked at again in every report.
func (out *outlet) touchAll() {
	if e := out.engine; e.wantDeliveries && out.takesItems() && !e.stopped {
		for o := range e.objects() {
			e.touch(o)
		}
	}
}

// startRunner starts the sink's own work, if it has any. It needs the lock, so
// that a feed which is stopping either waits for the runner or never starts it.
func (out *outlet) startRunner(ctx context.Context, wg *sync.WaitGroup) {
	runner, ok := out.Sink.Sink.(sink.Runner)
	if !ok || out.engine.stopped {
		return
	}
	if out.local() {
		wg = &out.engine.draining
	}
	wg.Go(func() { out.run(ctx, runner) })
}

func (out *outlet) run(ctx context.Context, runner sink.Runner) {
	e := out.engine
	control := &sink.Control{Logger: out.logger, Status: e.Status, Resync: func() {
		e.locked(func() { out.resyncAt = time.Now() })
		out.wake()
	}}
	retry(ctx, out.needs.Backoff, func() (done bool) {
		e.locked(func() { out.runErr = nil })
		err := guard(out.logger, func() error { return runner.Run(ctx, control) })
		if err == nil || ctx.Err() != nil {
			return true
		}
		e.locked(func() {
			out.errorCount++
			if out.runErr = err; sink.IsPermanent(err) {
				e.fail(prefix("sink "+out.Name, err))
			} else {
				out.logger.Error("sink has stopped; starting it again", "error", err)
			}
		})
		return sink.IsPermanent(err)
	})
}

// isHopeless reports whether a start should give up on err rather than wait.
func isHopeless(err error) bool {
	_, panicked := errors.AsType[*panicError](err)
	return panicked || sink.IsPermanent(err)
}
