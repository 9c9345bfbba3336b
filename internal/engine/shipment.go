package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A shipment is a batch in a sink's hands, with what settling it needs.
type shipment struct {
	batch    *sink.Batch
	complete bool
	// debts are those that the batch pays: one for each change, or in a complete
	// batch all that there were.
	debts []*debt
	// versions are the contents of a complete batch, and held what it leaves out.
	versions []version
	held     map[*object]bool
}

// collect returns the next batch, or else when to look again.
func (out *outlet) collect() (s *shipment, next time.Time) {
	out.engine.step(func() {
		now := out.engine.now
		switch {
		case now.Before(out.pausedUntil):
			next = out.pausedUntil
		case !out.following || out.missesSource() || !out.resyncAt.IsZero() && !now.Before(out.resyncAt):
			s = out.collectAll()
		default:
			out.backlog.readyDue(now)
			s, next = out.collectChanges(), earlier(out.backlog.nextDue, out.resyncAt)
		}
	})
	if s != nil {
		s.fill(out)
		out.liftGuards(s.batch)
	}
	return s, next
}

// earlier returns the earlier of two times, where zero is never.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (out *outlet) holds(o *object) bool { return out.needs.Remote && o != nil && o.held }

func (out *outlet) collectChanges() *shipment {
	b := &out.backlog
	if len(b.ready) == 0 {
		return nil
	}
	s := &shipment{batch: &sink.Batch{Changes: make([]sink.Change, 0, len(b.ready))}, debts: make([]*debt, 0, len(b.ready))}
	for _, d := range b.ready {
		change, needed := d.change()
		switch owners := d.owners(); {
		case !needed:
			b.unlink(d)
		case out.holds(cmp.Or(owners[:]...)):
			b.park(d)
		default:
			s.batch.Changes, s.debts = append(s.batch.Changes, change), append(s.debts, d)
		}
	}
	b.ready = nil
	if out.sending = len(s.debts); out.sending == 0 {
		return nil
	}
	return s
}

func (out *outlet) collectAll() *shipment {
	e := out.engine
	s := &shipment{batch: &sink.Batch{Complete: true, Held: map[source.Ref]bool{}}, complete: true, debts: out.backlog.drop()}
	s.held = map[*object]bool{}
	out.following, out.resyncAt, out.covered = true, time.Time{}, map[*sourceState]bool{}
	for _, src := range e.sources {
		maps.Copy(s.batch.Held, src.withheld)
		if src.covers() {
			out.covered[src] = true
			s.batch.Sources = append(s.batch.Sources, src.names()...)
		}
	}
	s.batch.Scopes = out.scopes()
	s.batch.Whole = len(out.covered) == len(e.sources)
	for o := range e.objects() {
		if out.holds(o) {
			s.batch.Held[o.origin.Ref], s.held[o], out.unpruned[o] = true, true, true
		}
		if v := reportVersion(o.notes().report); out.wants(sink.ReportItem) && out.admit(v).item != nil {
			s.versions = append(s.versions, v)
		}
		for _, c := range o.claims {
			out.collectClaim(s, c)
		}
	}
	out.sending = max(len(s.versions), 1)
	return s
}

func (out *outlet) collectClaim(s *shipment, c *claim) {
	e := out.engine
	if !out.wants(c.item.ItemType()) || !out.needs.AllClaims && !e.election.won(c) {
		return
	}
	v := out.admit(e.standing(c))
	if v.item == nil {
		return
	}
	if out.holds(c.owner) {
		out.backlog.park(&debt{key: out.keyOf(v), now: v, since: e.now})
		return
	}
	s.versions = append(s.versions, v)
}

// keyOf returns the key that the sink knows a value by. It needs no lock.
func (out *outlet) keyOf(v version) source.Key {
	key := source.KeyOf(v.item)
	if out.needs.AllClaims && v.claim != nil {
		return v.claim.ownKey(key)
	}
	return key
}

// fill does the part of building a batch that needs no lock.
func (s *shipment) fill(out *outlet) {
	s.batch.Logger = out.logger
	if !s.complete {
		slices.SortFunc(s.batch.Changes, func(a, b sink.Change) int {
			return cmp.Or(cmp.Compare(isDelete(a), isDelete(b)), cmp.Compare(a.Key.Type, b.Key.Type), cmp.Compare(a.Key.ID, b.Key.ID))
		})
		return
	}
	s.batch.Changes = make([]sink.Change, len(s.versions))
	for i, v := range s.versions {
		s.batch.Changes[i] = sink.Change{Key: out.keyOf(v), New: v.item, Origin: v.origin(), Winner: v.winner}
	}
}

func isDelete(c sink.Change) int {
	if c.New == nil {
		return 1
	}
	return 0
}

// settle records how the sink has dealt with a batch.
func (out *outlet) settle(s *shipment, err error) {
	out.sending = 0
	if err != nil {
		out.settleFailure(s, err)
		return
	}
	now := out.engine.now
	out.batchFailures = 0
	var failed []*debt
	for _, d := range s.debts {
		if !s.complete && s.batch.Failed[d.key] != nil {
			failed = append(failed, d)
			continue
		}
		out.backlog.unlink(d)
		out.latency.observe(now.Sub(d.since))
	}
	if s.complete {
		failed = out.settleComplete(s)
	}
	if after := s.batch.ResyncAfter; after > 0 {
		out.resyncAt = earlier(out.resyncAt, now.Add(after))
	}
	for i, d := range failed {
		out.failChange(d, s.batch.Failed[d.key], i < maxLoggedFailures)
	}
	if len(failed) > maxLoggedFailures {
		out.logger.Error("sink failed more changes", "count", len(failed)-maxLoggedFailures)
	}
	if len(failed) == 0 && len(out.backlog.waiting) == 0 {
		out.applyErr = nil
	}
}

const maxLoggedFailures = 10

// settleComplete returns debts for the items that the sink has failed.
func (out *outlet) settleComplete(s *shipment) (failed []*debt) {
	now := out.engine.now
	out.setSynced(true)
	out.notePruned(s)
	if out.needs.Resync > 0 {
		out.resyncAt = earlier(out.resyncAt, now.Add(out.needs.Resync))
	}
	if len(s.batch.Failed) == 0 {
		return nil
	}
	for _, v := range s.versions {
		if key := out.keyOf(v); s.batch.Failed[key] != nil {
			failed = append(failed, &debt{key: key, now: v, since: now})
		}
	}
	return failed
}

func (out *outlet) failChange(d *debt, err error, log bool) {
	out.errorCount++
	out.applyErr = err
	var due time.Time
	if !sink.IsPermanent(err) {
		due = out.engine.now.Add(out.needs.Backoff(d.failures + 1))
	}
	if log {
		out.logger.Error("sink failed a change", "key", d.key.String(), "error", err, "retry", !due.IsZero())
	}
	out.backlog.putBack(d, err, due)
}

func (out *outlet) settleFailure(s *shipment, err error) {
	e := out.engine
	if out.local() && !isClosed(e.ready) && isHopeless(err) {
		e.fail(prefix("sink "+out.Name, err))
	}
	out.errorCount++
	out.applyErr = err
	out.logger.Error("sink failed a batch", "changes", len(s.batch.Changes), "error", err)
	if !s.complete && sink.IsPermanent(err) {
		for _, d := range s.debts {
			out.backlog.putBack(d, err, time.Time{})
		}
		return
	}
	out.batchFailures++
	out.pausedUntil = e.now.Add(out.needs.Backoff(out.batchFailures))
	if s.complete {
		out.unsync()
		return
	}
	for _, d := range s.debts {
		out.backlog.putBack(d, err, out.pausedUntil)
	}
}
