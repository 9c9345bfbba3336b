package sinktest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/routefeed/routefeed/internal/testing/contract"
	"github.com/routefeed/routefeed/sink"
)

// A kit checks one kind of sink.
type kit struct {
	open     func(*testing.T) Subject
	patience time.Duration
	// states are those of new sinks after one complete batch.
	states map[world][]string
}

func newKit(open func(*testing.T) Subject, patience time.Duration) *kit {
	return &kit{open, patience, map[world][]string{}}
}

func (k *kit) rig(t *testing.T) *rig { return newRig(t, k.open(t), k.patience) }

// rules returns those that apply.
func (k *kit) rules(t *testing.T) (rules []contract.Rule) {
	probe := k.rig(t)
	add := func(applies bool, name, text string, check func(*rig) error) {
		if applies {
			rules = append(rules, contract.Rule{Name: name, Text: text, Check: func(t *testing.T) error { return check(k.rig(t)) }})
		}
	}
	mirrors := probe.Source == nil
	remote := mirrors && probe.needs.Remote
	add(true, "needs", "Needs returns the same value on every call", checkNeeds)
	add(true, "complete", "a complete batch is taken and stored", k.checkComplete)
	add(mirrors, "changes", "puts and deletes lead to the same state as a complete batch", k.checkChanges)
	add(true, "repeats", "changes that were applied before, in part or in full, do no harm", k.checkRepeats)
	add(mirrors, "pruning", "a complete batch drops what it does not hold", k.checkPruning)
	add(remote, "restart", "a remote sink also drops what an earlier process has stored", k.checkRestart)
	add(remote, "coverage", "a remote sink keeps what a complete batch does not cover; see Batch.Covers", k.checkCoverage)
	add(true, "ownership", "the sink changes no item and keeps no batch", k.checkOwnership)
	add(probe.SetDown != nil, "retries", "what could not be stored is reported, and not as permanent, so that it is sent again", k.checkRetries)
	add(true, "cancellation", "Apply and Run return once their context has ended", k.checkCancellation)
	return rules
}

// reference returns the state of a new sink that got the world at once.
func (k *kit) reference(t *testing.T, w world) (state []string, err error) {
	if state, ok := k.states[w]; ok {
		return state, nil
	}
	r := k.rig(t)
	if err := r.move((*rig).snapshot, w); err != nil {
		return nil, err
	}
	if state, err = r.state(); err == nil {
		k.states[w] = state
	}
	return state, err
}

// expect compares the sink's state with that of a world.
func (k *kit) expect(r *rig, w world, after string) error {
	got, err := r.state()
	if err != nil {
		return err
	}
	want, err := k.reference(r.t, w)
	if err != nil || slices.Equal(got, want) {
		return err
	}
	return fmt.Errorf("after %s, the state is not that of a new sink:%s%s", after, surplus("missing", want, got), surplus("extra", got, want))
}

// surplus lists the lines that a has more often than b.
func surplus(label string, a, b []string) string {
	var text strings.Builder
	b = slices.Clone(b)
	for _, line := range a {
		if i := slices.Index(b, line); i >= 0 {
			b = slices.Delete(b, i, i+1)
		} else {
			fmt.Fprintf(&text, "\n\t%s: %s", label, line)
		}
	}
	return text.String()
}

// reach moves the sink to a world, and checks that it has arrived.
func (k *kit) reach(r *rig, by way, w world, what string) error {
	if err := r.move(by, w); err != nil {
		return err
	}
	return k.expect(r, w, what)
}

// steps runs each until one fails.
func steps(all ...func() error) error {
	for _, step := range all {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) begin() error { return r.move((*rig).snapshot, first) }

func checkNeeds(r *rig) error {
	before := contract.ImageOf(r.needs)
	return steps(r.begin, func() error { return before.Compare(contract.ImageOf(needsOf(r.Sink))) })
}

func (k *kit) checkComplete(r *rig) error {
	before, err := r.state()
	if err != nil {
		return err
	}
	if err := k.reach(r, (*rig).snapshot, first, "an equal first batch (State must leave out times and the store's name)"); err != nil {
		return err
	}
	if slices.Equal(before, k.states[first]) {
		return fmt.Errorf("%s has left the state as it was: %q", describe(r.snapshots[first]), before)
	}
	if r.Source != nil {
		return nil
	}
	other, err := k.reference(r.t, second)
	if err == nil && slices.Equal(other, k.states[first]) {
		return fmt.Errorf("batches with other hosts, backends and addresses give the same state: %q", other)
	}
	return err
}

func (k *kit) checkChanges(r *rig) error {
	return steps(
		func() error { return r.move((*rig).snapshot, empty) },
		func() error { return k.reach(r, (*rig).changes, first, "puts of new keys") },
		func() error { return k.reach(r, (*rig).changes, second, "puts, updates and deletes") },
		func() error { return k.reach(r, (*rig).changes, first, "changes that undo the last ones") },
		func() error { return k.reach(r, (*rig).changes, empty, "deletes of everything") },
	)
}

func (k *kit) checkRepeats(r *rig) error {
	err := steps(r.begin, func() error { return k.reach(r, (*rig).snapshot, first, "the same complete batch twice") })
	if err != nil || r.Source != nil {
		return err
	}
	all, err := r.changes(second)
	if err != nil {
		return err
	}
	some := &sink.Batch{}
	for i := 0; i < len(all.Changes); i += 2 {
		some.Changes = append(some.Changes, all.Changes[i])
	}
	for _, b := range []*sink.Batch{some, all, all} {
		if _, err := r.take(b); err != nil {
			return err
		}
	}
	return steps(
		func() error { return k.expect(r, second, "some changes, then all of them twice") },
		func() error { return k.reach(r, (*rig).changes, empty, "repeated changes, then deletes of everything") },
	)
}

func (k *kit) checkPruning(r *rig) error {
	return steps(r.begin,
		func() error {
			return k.reach(r, (*rig).snapshot, second, "a complete batch that lacks some earlier items")
		},
		func() error { return k.reach(r, (*rig).snapshot, empty, "an empty complete batch") },
	)
}

func (k *kit) checkRestart(r *rig) error {
	return steps(r.begin, r.restart,
		func() error {
			return k.reach(r, (*rig).snapshot, second, "a restart, and a complete batch that lacks some earlier items")
		},
		func() error { return k.reach(r, (*rig).changes, first, "a restart, and further changes") },
	)
}

func (k *kit) checkCoverage(r *rig) error {
	keeps := func(w world, what string) func() error {
		return func() error {
			return steps(func() error { return r.move((*rig).snapshot, w) }, func() error { return k.expect(r, first, what) })
		}
	}
	return steps(r.begin,
		r.restart, keeps(world{stage: earlier, partial: true}, "a complete batch whose Sources lack one that is down"),
		r.restart, keeps(world{stage: earlier, held: true}, "a complete batch with Held objects"),
		func() error {
			return k.reach(r, (*rig).snapshot, second, "a complete batch that covers everything again")
		},
	)
}

func (k *kit) checkOwnership(r *rig) error {
	hand := func(by way, w world) error {
		b, err := by(r, w)
		if err != nil {
			return err
		}
		before := contract.ImageOf(b.Changes)
		given, err := r.take(b)
		if err != nil {
			return err
		}
		if err := before.Compare(contract.ImageOf(b.Changes)); err != nil {
			return fmt.Errorf("the sink has changed an item, which other sinks share:%w", err)
		}
		clear(given.Changes)
		*given = sink.Batch{}
		return k.expect(r, w, "wiping a batch that Apply had returned from")
	}
	if err := hand((*rig).snapshot, first); err != nil || r.Source != nil {
		return err
	}
	return hand((*rig).changes, second)
}

func (k *kit) checkRetries(r *rig) error {
	if err := k.outage(r, (*rig).snapshot, first); err != nil || r.Source != nil {
		return err
	}
	return steps(
		func() error { return k.outage(r, (*rig).changes, second) },
		func() error { return k.outage(r, (*rig).snapshot, empty) },
	)
}

// outage offers a batch while the store is down, then what a feed would send again.
func (k *kit) outage(r *rig, by way, w world) error {
	b, err := by(r, w)
	if err != nil {
		return err
	}
	r.SetDown(true)
	next, _, err := r.attempt(b, w, true)
	r.SetDown(false)
	if err != nil {
		return err
	}
	return k.insist(r, next, w, describe(b)+" during an outage, and whatever the sink asked to be sent again")
}

// insist offers b, which may be nil, and what follows from it until the sink
// has taken all. A client may need a while to find that its store is back.
func (k *kit) insist(r *rig, b *sink.Batch, w world, what string) (err error) {
	var failure error
	recovered := contract.Poll(r.patience, func() bool {
		if b != nil {
			b, failure, err = r.attempt(b, w, false)
		}
		return b == nil
	})
	switch {
	case err != nil:
		return err
	case !recovered:
		return fmt.Errorf("after %s, the sink fails for %s: %w", what, r.patience, failure)
	}
	return k.expect(r, w, what)
}

// attempt offers b. It returns what a feed would send next to reach the world,
// if anything, and because of which failure.
func (r *rig) attempt(b *sink.Batch, w world, down bool) (next *sink.Batch, failure, err error) {
	given, failure := r.offer(b)
	switch {
	case errors.Is(failure, errHung):
		return nil, nil, failure
	case failure != nil:
		next = b
	case given.ResyncAfter > 0 && (down || len(given.Failed) > 0):
		next = r.snapshots[w]
	case len(given.Failed) > 0:
		next = &sink.Batch{Changes: slices.DeleteFunc(slices.Clone(b.Changes), func(c sink.Change) bool { return given.Failed[c.Key] == nil })}
	}
	for _, err := range append(slices.Collect(maps.Values(given.Failed)), failure) {
		if failure = cmp.Or(failure, err); sink.IsPermanent(err) {
			return nil, nil, fmt.Errorf("an outage is reported as permanent: %w", err)
		}
	}
	return next, failure, nil
}

func (k *kit) checkCancellation(r *rig) error {
	target := second
	if r.Source != nil {
		target = first
	} else if err := r.begin(); err != nil {
		return err
	}
	b, err := r.snapshot(target)
	if err != nil {
		return err
	}
	if err := steps(func() error { return r.interrupt(b) }, r.endTerm); err != nil || !r.needs.LeaderOnly {
		return err
	}
	r.beginTerm()
	return steps(func() error { return k.insist(r, b, target, "an interrupted batch, and a new term") }, r.endTerm)
}

// interrupt ends the context: while Apply struggles with a store that is down,
// or else before it starts.
func (r *rig) interrupt(b *sink.Batch) error {
	if r.SetDown == nil {
		r.cancel()
	} else {
		r.SetDown(true)
		defer r.SetDown(false)
		defer time.AfterFunc(20*time.Millisecond, r.cancel).Stop()
	}
	if _, err := r.offer(b); errors.Is(err, errHung) {
		return err
	}
	return nil
}
