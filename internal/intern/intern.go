// Package intern lets routes share a value that no object stands behind.
package intern

import "sync"

// limit bounds a table, whose keys come from users' objects.
const limit = 1024

// A Table remembers values by key. The zero value is ready for concurrent use.
type Table[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

// Get returns build(key), often from an earlier call, so build must be pure.
func (t *Table[K, V]) Get(key K, build func(K) V) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	value, ok := t.values[key]
	if !ok {
		if t.values == nil || len(t.values) == limit {
			t.values = map[K]V{}
		}
		value = build(key)
		t.values[key] = value
	}
	return value
}
