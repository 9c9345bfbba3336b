package engine

import (
	"cmp"
	"hash/maphash"
	"slices"
	"strconv"

	"github.com/routefeed/routefeed/source"
)

// A claim is one object's offer of an item. It does not change.
type claim struct {
	item   source.Item
	origin *source.Origin
	owner  *object
	slot   slot
	// repeat counts the owner's earlier claims to the same slot.
	repeat int32
}

// A slot stands for a key or a name. It is a keyed hash of 96 bits, too long to collide,
// and spares keeping the text of every ID.
type slot [3]uint32

var slotSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func slotOf[K comparable](key K) slot {
	long, short := maphash.Comparable(slotSeeds[0], key), maphash.Comparable(slotSeeds[1], key)
	return slot{uint32(long), uint32(long >> 32), uint32(short)}
}

// stands reports whether the claim takes part in the election.
func (c *claim) stands() bool {
	if c == nil {
		return false
	}
	route := source.RouteOf(c.item)
	return route == nil || route.Unattached == ""
}

// ownKey turns the item's key into one that no other claim has.
func (c *claim) ownKey(key source.Key) source.Key {
	key.ID = source.JoinID(key.ID, c.owner.shelf.source.Name, c.origin.ID(), strconv.Itoa(int(c.repeat)))
	return key
}

func compareClaims(a, b *claim) int {
	order := 0
	routeA, isRoute := a.item.(*source.IngressValues)
	if routeB, ok := b.item.(*source.IngressValues); ok && isRoute {
		order, _ = source.CompareInEntry(routeA, routeB)
	}
	if order == 0 {
		order = a.origin.Compare(b.origin)
	}
	// Two sources may relay the same object.
	return cmp.Or(order, cmp.Compare(a.owner.shelf.source.Name, b.owner.shelf.source.Name), cmp.Compare(a.repeat, b.repeat))
}

// An election keeps the winner of each slot, and the losers that may follow it.
type election struct {
	winners map[slot]*claim
	// contests hold all claims, the winner first, where there are several.
	contests map[slot][]*claim
	// shaken are the contests whose winner has changed in this step.
	shaken map[slot]struct{}
}

func newElection() election {
	return election{winners: map[slot]*claim{}, contests: map[slot][]*claim{}}
}

func (el *election) won(c *claim) bool { return el.winners[c.slot] == c }

// lostTo returns the claim that beats c, if any.
func (el *election) lostTo(c *claim) *claim {
	if ranking := el.contests[c.slot]; ranking != nil && ranking[0] != c && c.stands() {
		return ranking[0]
	}
	return nil
}

// swap takes one claim out of a slot and puts another in. Either may be nil.
func (el *election) swap(s slot, out, in *claim) (before, after *claim) {
	before, after = el.winners[s], in
	if ranking, contested := el.contests[s]; contested || before != out {
		if !contested && before != nil {
			ranking = []*claim{before}
		}
		after = el.rerank(s, ranking, out, in)
		if before != after && before != nil {
			if el.shaken == nil {
				el.shaken = map[slot]struct{}{}
			}
			el.shaken[s] = struct{}{}
		}
	}
	if after == nil {
		delete(el.winners, s)
	} else {
		el.winners[s] = after
	}
	return before, after
}

func (el *election) rerank(s slot, ranking []*claim, out, in *claim) (winner *claim) {
	if out != nil {
		i, _ := slices.BinarySearchFunc(ranking, out, compareClaims)
		if i == len(ranking) || ranking[i] != out { // among equals
			i = slices.Index(ranking, out)
		}
		ranking = slices.Delete(ranking, i, i+1)
	}
	if in != nil {
		i, _ := slices.BinarySearchFunc(ranking, in, compareClaims)
		ranking = slices.Insert(ranking, i, in)
	}
	if len(ranking) > 1 {
		el.contests[s] = ranking
	} else {
		delete(el.contests, s)
	}
	return ranking[0]
}
