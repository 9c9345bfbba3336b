package track

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

type index struct {
	spec    *IndexSpec
	buckets map[string]*bucket
}

// A bucket exists while it has a member or a reader.
type bucket struct {
	index    *index
	key      string
	members  map[*cell]struct{}
	contents topic
	occupied topic
	// first is the least member, or nil while that is not known.
	first *cell
	lead  topic
}

// index returns the index for spec, which it builds on first use.
func (t *table) index(spec *IndexSpec) *index {
	x := t.indexes[spec]
	if x == nil {
		x = &index{spec: spec, buckets: map[string]*bucket{}}
		for _, c := range t.cells {
			if c.present {
				x.add(c, c.value, spec.Keys(c.value))
			}
		}
		t.indexes[spec] = x
	}
	return x
}

func (x *index) bucket(key string) *bucket {
	b := x.buckets[key]
	if b == nil {
		b = &bucket{index: x, key: key}
		b.contents.owner, b.occupied.owner, b.lead.owner = b, b, b
		x.buckets[key] = b
	}
	return b
}

func (b *bucket) release() {
	if len(b.members)+len(b.contents.readers)+len(b.occupied.readers)+len(b.lead.readers) == 0 {
		delete(b.index.buckets, b.key)
	}
}

func (x *index) add(c *cell, value any, keys []string) {
	for _, key := range keys {
		b := x.bucket(key)
		if len(b.members) == 0 {
			b.members = map[*cell]struct{}{}
			b.occupied.wake()
		}
		b.members[c] = struct{}{}
		b.rank(c, value, true)
		b.contents.wake()
	}
}

// move files c under the keys of its next value. If the plugin's key function
// panics, move wakes all readers and reports false: they build the index anew,
// and meet the panic as a failure of their resolver.
func (x *index) move(c *cell, next any, present bool) (ok bool) {
	defer func() {
		if recover() != nil {
			for _, b := range x.buckets {
				b.contents.wake()
				b.occupied.wake()
				b.lead.wake()
			}
		}
	}()
	var keys []string
	if present {
		keys = x.spec.Keys(next)
		x.add(c, next, keys)
	}
	if c.present {
		kept := keeper(keys)
		for _, key := range x.spec.Keys(c.value) {
			b := x.buckets[key]
			if b == nil || kept(key) {
				continue
			}
			delete(b.members, c)
			b.rank(c, nil, false)
			b.contents.wake()
			if len(b.members) == 0 {
				b.occupied.wake()
			}
			b.release()
		}
	}
	return true
}

// keeper returns a test for the keys, whose cost does not grow with their number.
func keeper(keys []string) func(string) bool {
	if len(keys) <= 16 {
		return func(key string) bool { return slices.Contains(keys, key) }
	}
	set := make(map[string]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return func(key string) bool { return set[key] }
}

func (b *bucket) sorted() []*cell {
	if len(b.members) == 0 {
		return nil
	}
	return slices.SortedFunc(maps.Keys(b.members), func(a, b *cell) int {
		return cmp.Or(strings.Compare(a.name.Namespace, b.name.Namespace), strings.Compare(a.name.Name, b.name.Name))
	})
}
