package engine

import (
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A debt is a key whose current value a sink has yet to take. However often
// the value changes, there is one debt, so a backlog is bounded by the keys.
type debt struct {
	key        source.Key
	taken, now version
	// offered is a value that the sink has failed, and may have applied in part.
	offered version
	since   time.Time
	// revised is true if now may have come back round to taken.
	revised bool

	failures int
	err      error
	due      time.Time // of the next try; zero if it is refused or parked
	parked   bool      // its object is held back
}

// change returns what to send, or false if the sink needs nothing.
func (d *debt) change() (sink.Change, bool) {
	if d.now.item != nil {
		same := d.revised && d.offered.item == nil && d.failures == 0 && d.taken.owner() == d.now.owner() && equalItems(d.taken.item, d.now.item)
		return sink.Change{Key: d.key, Old: d.taken.item, New: d.now.item, Origin: d.now.origin(), Winner: d.now.winner}, !same
	}
	last := d.last()
	return sink.Change{Key: d.key, Old: last.item, Origin: last.origin()}, last.item != nil
}

// last returns the value that a delete has to remove.
func (d *debt) last() version {
	if d.taken.item == nil {
		return d.offered
	}
	return d.taken
}

func (d *debt) owners() [2]*object { return [...]*object{d.now.owner(), d.last().owner()} }

func (d *debt) refused() bool { return d.err != nil && d.due.IsZero() && !d.parked }

// A backlog holds a sink's debts. One that is being sent is in neither map.
type backlog struct {
	engine  *Engine
	ready   map[source.Key]*debt
	waiting map[source.Key]*debt // failed or parked
	// nextDue is when to look at waiting again, or zero.
	nextDue time.Time
	// byOwner has the debts that show in reports: failed and parked ones, and
	// all if deliveries are wanted.
	byOwner map[*object]map[*debt]struct{}
}

func newBacklog(e *Engine) backlog {
	return backlog{engine: e, waiting: map[source.Key]*debt{}, byOwner: map[*object]map[*debt]struct{}{}}
}

func (b *backlog) link(d *debt) {
	if !b.engine.wantDeliveries && d.err == nil && !d.parked {
		return
	}
	for _, o := range d.owners() {
		if o == nil {
			continue
		}
		if b.byOwner[o] == nil {
			b.byOwner[o] = map[*debt]struct{}{}
		}
		b.byOwner[o][d] = struct{}{}
		b.engine.touch(o)
	}
}

func (b *backlog) unlink(d *debt) {
	for _, o := range d.owners() {
		if debts, ok := b.byOwner[o]; ok {
			if delete(debts, d); len(debts) == 0 {
				delete(b.byOwner, o)
			}
			b.engine.touch(o)
		}
	}
}

// withdraw removes and returns the debt for a key, if there is one.
func (b *backlog) withdraw(key source.Key) *debt {
	d := b.ready[key]
	if d == nil {
		if d = b.waiting[key]; d == nil {
			return nil
		}
	}
	delete(b.ready, key)
	delete(b.waiting, key)
	b.unlink(d)
	return d
}

func (b *backlog) makeReady(d *debt) {
	if b.ready == nil {
		b.ready = map[source.Key]*debt{}
	}
	delete(b.waiting, d.key)
	b.ready[d.key], d.parked = d, false
}

// mark records that a key's value has changed. A new value gets a try at once,
// even if the last one failed.
func (b *backlog) mark(key source.Key, before, now version, mayCancel bool) {
	d := b.withdraw(key)
	if d == nil {
		d = &debt{key: key, taken: before, since: b.engine.now}
	} else {
		d.revised, d.err = mayCancel, nil
	}
	if d.now = now; now.item != nil || d.last().item != nil {
		b.makeReady(d)
		b.link(d)
	}
}

// putBack returns a debt that the sink has failed. It is tried again at due, or
// if that is zero when its value changes.
func (b *backlog) putBack(d *debt, err error, due time.Time) {
	b.unlink(d)
	d.failures++
	if d.now.item != nil {
		d.offered = d.now
	}
	if newer := b.withdraw(d.key); newer != nil {
		b.waiting[d.key] = d
		b.mark(d.key, version{}, newer.now, false)
		return
	}
	if owner := d.last().owner(); due.IsZero() && d.now.item == nil && (owner == nil || owner.gone) {
		return // a refused delete, with no object left to report it on
	}
	d.err, d.due = err, due
	b.waiting[d.key] = d
	b.link(d)
	b.noteDue(due)
}

func (b *backlog) noteDue(due time.Time) {
	if !due.IsZero() && (b.nextDue.IsZero() || due.Before(b.nextDue)) {
		b.nextDue = due
	}
}

// retryGrain gathers the retries that are due close together into one batch.
const retryGrain = 50 * time.Millisecond

// readyDue makes the debts ready whose delay has passed.
func (b *backlog) readyDue(now time.Time) {
	if b.nextDue.IsZero() || now.Before(b.nextDue) {
		return
	}
	b.nextDue = time.Time{}
	for _, d := range b.waiting {
		if !d.due.IsZero() && d.due.Before(now.Add(retryGrain)) {
			b.makeReady(d)
		} else {
			b.noteDue(d.due)
		}
	}
}

// park keeps a debt back until its object is released.
func (b *backlog) park(d *debt) {
	d.parked, d.due = true, time.Time{}
	b.waiting[d.key] = d
	b.link(d)
}

func (b *backlog) release(o *object) {
	for d := range b.byOwner[o] {
		if d.parked && b.waiting[d.key] == d {
			b.makeReady(d)
		}
	}
}

// drop forgets all debts and returns them, still linked to their objects.
func (b *backlog) drop() []*debt {
	var dropped []*debt
	for _, debts := range [...]map[source.Key]*debt{b.ready, b.waiting} {
		for _, d := range debts {
			dropped = append(dropped, d)
		}
	}
	b.ready, b.waiting, b.nextDue = nil, map[source.Key]*debt{}, time.Time{}
	return dropped
}
