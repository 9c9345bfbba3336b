package sinktest

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A rig plays the feed for one subject.
type rig struct {
	Subject
	t         *testing.T
	patience  time.Duration
	needs     sink.Needs
	snapshots map[world]*sink.Batch
	logger    *slog.Logger

	// These belong to one term.
	ctx    context.Context
	cancel context.CancelFunc
	runner *contract.Call
	taken  map[source.Key]sink.Change
}

func newRig(t *testing.T, s Subject, patience time.Duration) *rig {
	t.Helper()
	if s.Sink == nil || s.State == nil {
		t.Fatal("sinktest: a Subject needs a Sink and a State")
	}
	r := &rig{Subject: s, t: t, patience: patience, needs: needsOf(s.Sink), snapshots: map[world]*sink.Batch{}, logger: slog.New(slog.DiscardHandler)}
	r.beginTerm()
	t.Cleanup(func() { _ = r.endTerm() }) // one rule judges that
	return r
}

func needsOf(s sink.Sink) sink.Needs {
	if needer, ok := s.(sink.Needer); ok {
		return needer.Needs()
	}
	return sink.Needs{}
}

func (r *rig) beginTerm() {
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.runner, r.taken = nil, map[source.Key]sink.Change{}
}

func (r *rig) endTerm() error {
	r.cancel()
	runner := r.runner
	if r.runner = nil; runner != nil {
		if returned, _ := runner.Wait(r.patience); !returned {
			return fmt.Errorf("the sink's Run is still running %s after its context ended", r.patience)
		}
	}
	return nil
}

// restart goes on with a new sink on the same store.
func (r *rig) restart() (err error) {
	if r.Restart == nil {
		return errors.New("the Subject of a remote sink needs a Restart")
	}
	if err := r.endTerm(); err != nil {
		return err
	}
	if r.Sink, err = r.Restart(); err != nil {
		return fmt.Errorf("restart: %w", err)
	}
	r.beginTerm()
	return nil
}

// changes returns the batch that leads from what the sink has taken to a world.
func (r *rig) changes(w world) (*sink.Batch, error) {
	all, err := r.snapshot(w)
	if err != nil {
		return nil, err
	}
	var puts, deletes []sink.Change
	wanted := map[source.Key]bool{}
	for _, c := range all.Changes {
		wanted[c.Key] = true
		if old := r.taken[c.Key]; !reflect.DeepEqual(old.New, c.New) || !reflect.DeepEqual(old.Winner, c.Winner) {
			c.Old = old.New
			puts = append(puts, c)
		}
	}
	for key, old := range r.taken {
		if !wanted[key] {
			deletes = append(deletes, sink.Change{Key: key, Old: old.New, Origin: old.Origin})
		}
	}
	slices.SortFunc(deletes, byKey)
	return &sink.Batch{Changes: append(puts, deletes...)}, nil
}

var errHung = errors.New("the sink's Apply has not returned")

// offer hands the sink a copy of b, and returns that as the sink has left it.
func (r *rig) offer(b *sink.Batch) (*sink.Batch, error) {
	given, ctx, dst := clone(b), r.ctx, r.Sink
	given.Logger = r.logger
	returned, err := contract.Go(func() error { return dst.Apply(ctx, given) }).Wait(r.patience)
	if !returned {
		return nil, fmt.Errorf("%w after %s", errHung, r.patience)
	}
	if err == nil && ctx.Err() == nil {
		r.settle(b, given.Failed)
	}
	return given, err
}

// settle records what the sink has taken, and starts its own work.
func (r *rig) settle(b *sink.Batch, failed map[source.Key]error) {
	if b.Complete {
		clear(r.taken)
	}
	for _, c := range b.Changes {
		switch {
		case failed[c.Key] != nil:
		case c.New == nil:
			delete(r.taken, c.Key)
		default:
			r.taken[c.Key] = c
		}
	}
	if runner, ok := r.Sink.(sink.Runner); ok && r.runner == nil {
		ctx, control := r.ctx, &sink.Control{
			Logger: r.logger, Resync: func() {},
			Status: func() sink.Status { return sink.Status{Ready: true, Leader: true} },
		}
		r.runner = contract.Go(func() error { return runner.Run(ctx, control) })
	}
}

// take offers a batch that the sink has no reason to fail.
func (r *rig) take(b *sink.Batch) (*sink.Batch, error) {
	given, err := r.offer(b)
	if err != nil {
		return nil, fmt.Errorf("apply %s: %w", describe(b), err)
	}
	for key, err := range given.Failed {
		return nil, fmt.Errorf("apply %s: %s: %w", describe(b), key, err)
	}
	return given, nil
}

func describe(b *sink.Batch) string {
	if b.Complete {
		return fmt.Sprintf("a complete batch of %d items", len(b.Changes))
	}
	return fmt.Sprintf("a batch of %d changes", len(b.Changes))
}

// A way to a world is a complete batch, or the changes that lead there.
type way func(*rig, world) (*sink.Batch, error)

// move has the sink take the batch that leads to a world.
func (r *rig) move(by way, w world) error {
	b, err := by(r, w)
	if err == nil {
		_, err = r.take(b)
	}
	return err
}

func (r *rig) state() ([]string, error) {
	lines, err := r.State()
	if err != nil {
		return nil, fmt.Errorf("read the state: %w", err)
	}
	return slices.Sorted(slices.Values(lines)), nil
}
