package source

import (
	"encoding/json"
	"iter"
	"maps"
	"slices"
	"strings"
)

// Labels is an immutable set of labels or annotations, in a fraction of a
// map's memory. The zero value is empty. A Kubernetes label selector can match
// it directly.
type Labels struct{ pairs []labelPair }

type labelPair struct{ key, value string }

// NewLabels returns a copy of m.
func NewLabels(m map[string]string) Labels {
	if len(m) == 0 {
		return Labels{}
	}
	pairs := make([]labelPair, 0, len(m))
	for key, value := range m {
		pairs = append(pairs, labelPair{key, value})
	}
	slices.SortFunc(pairs, func(a, b labelPair) int { return strings.Compare(a.key, b.key) })
	return Labels{pairs}
}

// Lookup returns the value of key, and whether it is set.
func (l Labels) Lookup(key string) (string, bool) {
	for _, pair := range l.pairs {
		if pair.key == key {
			return pair.value, true
		}
	}
	return "", false
}

// Get returns the value of key, or "".
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Has reports whether key is set.
func (l Labels) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

// All yields the keys and values, ordered by key.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, pair := range l.pairs {
			if !yield(pair.key, pair.value) {
				return
			}
		}
	}
}

// MarshalJSON encodes the set as an object.
func (l Labels) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(l.All())) }

// UnmarshalJSON decodes an object of strings.
func (l *Labels) UnmarshalJSON(data []byte) error {
	var m map[string]string
	if err := json.Unmarshal(data, &m); err != nil {
		return err
	}
	*l = NewLabels(m)
	return nil
}
