package engine

import (
	"cmp"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// publish replaces all that an object contributes with an outcome.
func (e *Engine) publish(o *object, result *outcome) {
	e.replaceClaims(o, result.offers)
	o.setNotes(notes{o.locate(result.findings), result.facts, o.notes().report})
	if o.held && !result.hold {
		for _, out := range e.outlets {
			out.release(o)
		}
	}
	o.held = result.hold
	for i, v := range result.values {
		o.shelf.source.store.Set(o.shelf.plan.fromResolved[i], o.name(), v.value, v.present)
	}
	e.touch(o)
}

// A claimID identifies a claim among those of its object.
type claimID struct {
	slot   slot
	repeat int32
}

func (e *Engine) replaceClaims(o *object, offers []offer) {
	previous := make(map[claimID]*claim, len(o.claims))
	for _, c := range o.claims {
		previous[claimID{c.slot, c.repeat}] = c
	}
	repeats := make(map[slot]int32, len(offers))
	claims := make([]*claim, len(offers))
	for i, offer := range offers {
		id := claimID{slot: slotOf(offer.key)}
		id.repeat = repeats[id.slot]
		repeats[id.slot]++
		old := previous[id]
		delete(previous, id)
		if old != nil && equalItems(old.item, offer.item) {
			if old.origin == o.origin {
				claims[i] = old
				continue
			}
			offer.item = old.item // which tells the sinks nothing new
		}
		claims[i] = &claim{item: offer.item, origin: o.origin, owner: o, slot: id.slot, repeat: id.repeat}
		e.swap(offer.key, old, claims[i])
	}
	for _, old := range previous {
		e.swap(source.KeyOf(old.item), old, nil)
	}
	o.claims = claims
}

// swap replaces one claim to a key with another, and tells the sinks.
func (e *Engine) swap(key source.Key, old, next *claim) {
	var out, in *claim
	if old.stands() {
		out = old
	}
	if next.stands() {
		in = next
	}
	either := cmp.Or(next, old)
	var before, after *claim
	if out != nil || in != nil {
		before, after = e.election.swap(either.slot, out, in)
	}
	if key.Type == source.RouteItem {
		e.counts.routes += count(after) - count(before)
	}
	for _, outlet := range e.outlets {
		switch {
		case !outlet.follows(key.Type):
		case outlet.needs.AllClaims:
			outlet.mark(either.ownKey(key), old.version(), e.standing(next))
		case before.version().item != after.version().item, before.version().owner() != after.version().owner():
			outlet.mark(key, before.version(), after.version())
		}
	}
}

func count(c *claim) int {
	if c == nil {
		return 0
	}
	return 1
}

// settleContests tells the other claimants of a slot that its winner has
// changed: once a step, however often it changed within it.
func (e *Engine) settleContests() {
	for s := range e.election.shaken {
		ranking := e.election.contests[s]
		if winner := e.election.winners[s]; ranking == nil && winner != nil {
			ranking = []*claim{winner}
		}
		for _, c := range ranking {
			e.touch(c.owner)
			for _, out := range e.outlets {
				if out.needs.AllClaims && out.follows(c.item.ItemType()) {
					out.mark(c.ownKey(source.KeyOf(c.item)), c.version(), e.standing(c))
				}
			}
		}
	}
	e.election.shaken = nil
}

// A version is a key's value at one time. The zero version is no value.
type version struct {
	item   source.Item
	winner source.Item
	claim  *claim // nil for a report
}

func (v version) owner() *object {
	if v.claim == nil {
		return nil
	}
	return v.claim.owner
}

func (v version) origin() *source.Origin {
	if report, ok := v.item.(*sink.Report); ok {
		return report.Origin
	}
	if v.claim == nil {
		return nil
	}
	return v.claim.origin
}

func (c *claim) version() version {
	if c == nil {
		return version{}
	}
	return version{item: c.item, claim: c}
}

// standing returns the claim's version, with the item that it has lost to.
func (e *Engine) standing(c *claim) version {
	v := c.version()
	if c != nil {
		v.winner = e.election.lostTo(c).version().item
	}
	return v
}
