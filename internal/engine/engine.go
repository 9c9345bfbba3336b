// Package engine runs a feed: it adapts and resolves what the sources send,
// elects the winners, and lets each sink catch up at its own pace.
//
// The engine has no goroutine of its own. A source's Send adapts its objects
// without a lock, then takes the one lock and does all work that follows from
// them. Sinks take that lock only to collect a batch, so they never see a state
// between two steps.
package engine

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// Config lists a feed's plugins.
type Config struct {
	Logger    *slog.Logger
	Sources   []Source
	Adapters  []source.Adapter
	Resolvers []resolve.Resolver
	Sinks     []Sink
	Elector   sink.Elector
}

// Source is a source with its settings.
type Source struct {
	Name     string
	Source   source.Source
	Optional bool
}

// Sink is a sink with its settings.
type Sink struct {
	Name   string
	Sink   sink.Sink
	Filter func(source.Item) bool
	// FilterName stands for the filter in the sink's scope.
	FilterName string
	// Unguarded gives the sink its routes without their guards.
	Unguarded bool
}

// optionalGrace is how long the start waits for an optional source that
// neither completes nor fails.
const optionalGrace = 10 * time.Second

// An Engine runs once.
type Engine struct {
	logger  *slog.Logger
	plan    *plan
	sources []*sourceState
	outlets []*outlet
	elector sink.Elector
	// wantReports and wantDeliveries spare the work that no sink asks for.
	wantReports, wantDeliveries bool

	opened chan struct{} // closed when sinks may hear of the feed
	ready  chan struct{} // closed when the local sinks are complete
	done   chan struct{} // closed when every goroutine has ended

	draining sync.WaitGroup // the runners of local sinks

	mu       sync.Mutex
	stop     context.CancelFunc
	standby  *standby
	stopped  bool
	err      error
	leading  bool
	election election
	touched  []*object // whose reports may be out of date
	now      time.Time // when the current step's events arrived
	counts   counts
}

// New checks a configuration and returns its engine.
func New(c Config) (*Engine, error) {
	p, err := newPlan(c)
	if err != nil {
		return nil, err
	}
	e := &Engine{
		logger: c.Logger, plan: p, elector: c.Elector, election: newElection(),
		opened: make(chan struct{}), ready: make(chan struct{}), done: make(chan struct{}),
		counts: counts{findings: map[findingClass]int{}},
	}
	for _, s := range c.Sources {
		e.sources = append(e.sources, newSourceState(e, s))
	}
	for _, s := range c.Sinks {
		out := newOutlet(e, s)
		e.outlets = append(e.outlets, out)
		e.wantReports = e.wantReports || out.wants(sink.ReportItem)
		e.wantDeliveries = e.wantDeliveries || out.needs.Deliveries
	}
	return e, nil
}

// Start runs the feed until ctx ends, and returns once it is ready. After an
// error nothing is left running.
func (e *Engine) Start(ctx context.Context) error {
	e.mu.Lock()
	if e.standby != nil {
		e.mu.Unlock()
		e.promote(ctx)
		return nil
	}
	if e.stop != nil {
		e.mu.Unlock()
		return errors.New("the feed has been started before")
	}
	running := e.launch(ctx)
	e.mu.Unlock()

	select {
	case <-e.ready:
		return nil
	case <-running.Done():
	}
	waiting := e.Status().Waiting
	if err := e.Wait(); err != nil {
		return err
	}
	return &interruptedError{waiting, context.Cause(ctx)}
}

// launch is called once, under the lock. Its result ends as the feed stops.
func (e *Engine) launch(ctx context.Context) context.Context {
	ctx, e.stop = context.WithCancel(ctx)
	go e.run(ctx)
	return ctx
}

// run goes on feeding the local sinks after ctx has ended, until their runners
// have drained. All else stops at once, so that another replica can lead.
func (e *Engine) run(ctx context.Context) {
	feeding, stopFeeding := context.WithCancel(context.WithoutCancel(ctx))
	var wg sync.WaitGroup
	for _, s := range e.sources {
		wg.Go(func() { s.run(feeding) })
	}
	if e.awaitSources(ctx) {
		for _, out := range e.outlets {
			switch {
			case out.local():
				wg.Go(func() { out.serve(feeding, ctx) })
			case !out.needs.LeaderOnly:
				wg.Go(func() { out.serve(ctx, ctx) })
			}
		}
		wg.Go(func() { e.campaign(ctx) })
	}
	<-ctx.Done()
	e.locked(func() { e.stopped = true })
	e.draining.Wait()
	stopFeeding()
	wg.Wait()
	close(e.done)
}

// awaitSources reports false if the feed stops before its sources are in.
func (e *Engine) awaitSources(ctx context.Context) bool {
	grace := time.NewTimer(optionalGrace)
	defer grace.Stop()
	for {
		select {
		case <-e.opened:
			return true
		case <-ctx.Done():
			return false
		case <-grace.C:
			e.step(func() {
				for _, s := range e.sources {
					s.overdue = true
				}
			})
		}
	}
}

// campaign runs the leader-only sinks, whenever this replica leads.
func (e *Engine) campaign(ctx context.Context) {
	lead := func(ctx context.Context) {
		e.locked(func() { e.leading = true })
		defer e.locked(func() { e.leading = false })
		var wg sync.WaitGroup
		for _, out := range e.outlets {
			if out.needs.LeaderOnly {
				wg.Go(func() { out.serve(ctx, ctx) })
			}
		}
		<-ctx.Done()
		wg.Wait()
	}
	if e.elector == nil {
		if e.standby.await(ctx) {
			lead(ctx)
		}
		return
	}
	tending, stopTending := context.WithCancel(ctx)
	var tenders sync.WaitGroup
	defer tenders.Wait()
	defer stopTending()
	for _, out := range e.outlets {
		if tender, ok := out.Sink.Sink.(sink.Tender); ok && out.needs.LeaderOnly {
			tenders.Go(func() {
				_ = guard(out.logger, func() error { tender.Tend(tending, out.logger); return nil }) // which logs a panic
			})
		}
	}
	logger := e.logger.With("plugin", "leader")
	err := guard(logger, func() error { return e.elector.Elect(ctx, logger, lead) })
	if err != nil && ctx.Err() == nil {
		e.locked(func() { e.fail(prefix("leader election", err)) })
	}
}

// Wait returns when the feed has stopped, with the error that stopped it.
func (e *Engine) Wait() error {
	var started bool
	if e.locked(func() { started = e.stop != nil }); !started {
		return errors.New("the feed has not been started")
	}
	<-e.done
	return e.err
}

// fail stops the feed. The first error stands.
func (e *Engine) fail(err error) {
	if e.err == nil && !e.stopped {
		e.err = err
	}
	e.stop()
}

func (e *Engine) locked(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
}

// step runs f under the lock, then all work that follows from it.
func (e *Engine) step(f func()) { e.stepSince(time.Now(), f) }

func (e *Engine) stepSince(start time.Time, f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.now = start
	f()
	for _, s := range e.sources {
		if s.synced {
			s.drain()
		}
	}
	e.settleContests()
	e.refreshReports()
	if !isClosed(e.ready) && e.err == nil {
		e.advance()
	}
	for _, out := range e.outlets {
		out.signalIfDue()
	}
}

// advance moves the start on as far as the sources and sinks allow.
func (e *Engine) advance() {
	if !isClosed(e.opened) && len(e.awaitedSources()) == 0 {
		close(e.opened)
	}
	if isClosed(e.opened) && len(e.awaitedSinks()) == 0 {
		close(e.ready)
	}
}

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
