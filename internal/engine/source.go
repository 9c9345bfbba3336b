package engine

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"slices"

	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// sourceState is all that the engine has from one source.
type sourceState struct {
	Source
	engine *Engine
	logger *slog.Logger
	store  *track.Store
	// shelves are keyed by a Ref without a name. Only relayed ones name a source.
	shelves map[source.Ref]*shelf
	// Objects that others read in resolved form go first, so that the others
	// need not run twice.
	urgent, queued []*object

	withheld map[source.Ref]bool // kinds, each in a namespace or in all
	unserved map[source.Kind]bool
	outdated map[*object]bool // whose latest update is refused
	scope    source.Scope
	aliases  map[string]string // of the sources that it relays

	incomplete map[source.Kind]bool // in this run
	complete   bool                 // this run has sent everything
	synced     bool                 // some run has
	overdue    bool                 // the start has waited long enough, if optional
	down       error                // why the last run ended
	trouble    error                // what this run reports of itself
}

// A shelf holds the objects of one kind.
type shelf struct {
	source  *sourceState
	plan    *kindPlan
	objects roster
	// stale are those from an earlier run that this one has not sent yet.
	stale map[track.Name]bool
}

func newSourceState(e *Engine, s Source) *sourceState {
	state := &sourceState{
		Source: s, engine: e, logger: e.logger.With("source", s.Name),
		store: track.NewStore(e.plan.specs), shelves: map[source.Ref]*shelf{}, withheld: map[source.Ref]bool{},
		unserved: map[source.Kind]bool{}, scope: e.plan.scopeOf(s.Source), aliases: map[string]string{},
	}
	state.outdated = map[*object]bool{}
	state.begin()
	return state
}

func (s *sourceState) run(ctx context.Context) {
	e := s.engine
	retry(ctx, defaultBackoff, func() (done bool) {
		e.locked(s.begin)
		stream := &source.Stream{Name: s.Name, Watches: e.Watches(), Logger: s.logger, Send: s.send}
		err := guard(s.logger, func() error { return s.Source.Source.Run(ctx, stream) })
		if ctx.Err() != nil {
			return true
		}
		e.step(func() { done = s.end(err) })
		return done
	})
}

// begin prepares for a run, which has to send every object again.
func (s *sourceState) begin() {
	s.complete, s.trouble, s.incomplete = false, nil, map[source.Kind]bool{}
	for kind := range s.engine.plan.kinds {
		s.incomplete[kind] = true
	}
	for _, sh := range s.shelves {
		sh.stale = make(map[track.Name]bool, sh.objects.len())
		for name := range sh.objects.names() {
			sh.stale[name] = true
		}
	}
}

// end records how a run ended, and reports whether it was the last.
func (s *sourceState) end(err error) (done bool) {
	if err == nil {
		if s.complete {
			return true
		}
		err = errors.New("ended before it was complete")
	}
	s.down = err
	if !s.synced && !s.Optional {
		s.engine.fail(prefix("source "+s.Name, err))
		return true
	}
	s.logger.Error("source is down; keeping its last objects and trying again", "error", err)
	return false
}

// markComplete deletes what this run has not sent of a kind, or of all kinds.
func (s *sourceState) markComplete(kind source.Kind) {
	delete(s.incomplete, kind)
	if kind == (source.Kind{}) {
		clear(s.incomplete)
	}
	if len(s.incomplete) == 0 {
		s.complete, s.synced, s.down = true, true, nil
	}
	for ref, sh := range s.shelves {
		if s.complete || ref.GroupKind() == kind {
			for name := range sh.stale {
				sh.remove(name)
			}
			sh.stale = nil
		}
	}
}

// withhold records whether a kind is unknown in a namespace.
func (s *sourceState) withhold(kind source.Kind, namespace string, withheld bool) {
	s.store.Withhold(kind, namespace, withheld)
	ref := source.Ref{Source: s.Name, Group: kind.Group, Kind: kind.Kind, Namespace: namespace}
	switch {
	case s.engine.plan.of(kind).adapter == nil:
	case withheld:
		s.withheld[ref] = true
	case s.withheld[ref]:
		delete(s.withheld, ref)
		for _, out := range s.engine.outlets {
			if out.needs.Remote { // which can prune at last
				out.resyncAt = s.engine.now
				out.wake()
			}
		}
	}
}

// problem returns why the source's objects may be out of date.
func (s *sourceState) problem() error {
	if s.trouble != nil {
		return s.trouble
	}
	return s.down
}

// covers reports whether sinks may prune on the source's word.
func (s *sourceState) covers() bool { return s.synced && s.problem() == nil }

// names returns the source's own name and those of the sources that it relays.
func (s *sourceState) names() []string {
	names := []string{s.Name}
	for ref := range s.shelves {
		if ref.Source != "" && !slices.Contains(names, ref.Source) {
			names = append(names, ref.Source)
		}
	}
	slices.Sort(names)
	return names
}

func (s *sourceState) shelfFor(ref source.Ref) *shelf {
	ref.Namespace, ref.Name = "", ""
	sh := s.shelves[ref]
	if sh == nil {
		sh = &shelf{source: s, plan: unwatched, objects: newRoster()}
		if ref.Source == "" {
			sh.plan = s.engine.plan.of(ref.GroupKind())
		}
		s.shelves[ref] = sh
	}
	return sh
}

// objects yields those of all sources that have drafts.
func (e *Engine) objects() iter.Seq[*object] {
	return func(yield func(*object) bool) {
		for _, s := range e.sources {
			for _, sh := range s.shelves {
				for _, o := range sh.objects.drafted {
					if !yield(o) {
						return
					}
				}
			}
		}
	}
}
