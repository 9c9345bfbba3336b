package memory

import (
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/routefeed/routefeed/source"
)

// slots are a hash table with open addressing, for one writer and any number
// of readers. A slot holds the list of all nodes with one tag, in order of
// precedence. Tags are apart from the lists so that misses, which are most
// probes, stay within a small array.
type slots struct {
	tags  []atomic.Uint32 // 0 in a slot that was never used
	lists []atomic.Pointer[node]
}

// find returns the slot that has the tag, or else the free one for it.
func (s *slots) find(tag uint32) (slot uint32, found bool) {
	mask := uint32(len(s.tags) - 1)
	for i := tag & mask; ; i = (i + 1) & mask {
		switch s.tags[i].Load() {
		case tag:
			return i, true
		case 0:
			return i, false
		}
	}
}

func (s *slots) list(tag uint32) *node {
	if i, ok := s.find(tag); ok {
		return s.lists[i].Load()
	}
	return nil
}

// An index is the writer's side of the slots.
type index struct {
	slots
	// A slot whose list empties keeps its tag, so that probes pass it. Rehashing
	// frees those, at a cost that is constant when spread over the changes.
	tagged, occupied int
}

// newIndex returns an index that holds n tags and is at most half full.
func newIndex(n int) index {
	size := 1 << bits.Len(uint(max(n, 4)*2))
	return index{slots: slots{make([]atomic.Uint32, size), make([]atomic.Pointer[node], size)}}
}

func (x *index) rehash() {
	next := newIndex(x.occupied)
	for i := range x.lists {
		if list := x.lists[i].Load(); list != nil {
			next.link(x.tags[i].Load()).Store(list)
		}
	}
	*x = next
}

// link returns the head of a tag's list, which the caller leaves non-empty.
func (x *index) link(tag uint32) *atomic.Pointer[node] {
	i, found := x.find(tag)
	if !found {
		if x.tagged >= len(x.tags)/8*5 {
			x.rehash()
			return x.link(tag)
		}
		x.tags[i].Store(tag)
		x.tagged++
	}
	if x.lists[i].Load() == nil {
		x.occupied++
	}
	return &x.lists[i]
}

// insert puts n in its place, or at the front for sortLists to deal with.
func (x *index) insert(tag uint32, n *node, inOrder bool) { insertFrom(x.link(tag), n, inOrder) }

func insertFrom(link *atomic.Pointer[node], n *node, inOrder bool) {
	for next := link.Load(); inOrder && next != nil && compareNodes(next, n) < 0; next = link.Load() {
		link = &next.next
	}
	n.next.Store(link.Load())
	link.Store(n)
}

// merge puts nodes in their places in a list that is not empty, in one walk.
func (x *index) merge(tag uint32, nodes []*node) {
	slices.SortFunc(nodes, compareNodes)
	link := x.link(tag)
	for _, n := range nodes {
		insertFrom(link, n, true)
		link = &n.next
	}
}

// sortLists orders all lists. No reader may be using them yet.
func (x *index) sortLists() {
	var nodes []*node
	for i := range x.lists {
		nodes = nodes[:0]
		for n := x.lists[i].Load(); n != nil; n = n.next.Load() {
			nodes = append(nodes, n)
		}
		if len(nodes) < 2 {
			continue
		}
		slices.SortFunc(nodes, compareNodes)
		link := &x.lists[i]
		for _, n := range nodes {
			link.Store(n)
			link = &n.next
		}
		link.Store(nil)
	}
}

func compareNodes(a, b *node) int {
	if a.kind != b.kind || a.kind.isFence() {
		return int(a.kind) - int(b.kind)
	}
	order, _ := source.Compare(a.route, b.route)
	return order
}

// sweep unlinks the dead nodes of a list. A reader that stands on one can still
// go on from there.
func (x *index) sweep(tag uint32) {
	i, _ := x.find(tag)
	link := &x.lists[i]
	if link.Load() == nil {
		return // it has been swept already
	}
	for n := link.Load(); n != nil; n = link.Load() {
		if n.life.Load()&1 == 1 {
			link.Store(n.next.Load())
		} else {
			link = &n.next
		}
	}
	if x.lists[i].Load() == nil {
		x.occupied--
		if x.occupied < len(x.tags)/32 {
			x.rehash()
		}
	}
}

func (x *index) all() iter.Seq[*node] {
	return func(yield func(*node) bool) {
		for i := range x.lists {
			for n := x.lists[i].Load(); n != nil; n = n.next.Load() {
				if !yield(n) {
					return
				}
			}
		}
	}
}
