package source

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
)

// Labels is an immutable set of labels or annotations, in a fraction of a
// map's memory. The zero value is empty. A Kubernetes label selector can match
// it directly.
type Labels struct {
	_ [0]func() // == would compare addresses
	// packed has the keys and values in turn, each after its length.
	packed *string
}

// NewLabels returns a copy of m.
func NewLabels(m map[string]string) Labels {
	if len(m) == 0 {
		return Labels{}
	}
	packed := make([]byte, 0, 256)
	for _, key := range slices.Sorted(maps.Keys(m)) {
		for _, text := range [...]string{key, m[key]} {
			packed = append(binary.AppendUvarint(packed, uint64(len(text))), text...)
		}
	}
	return Labels{packed: new(string(packed))}
}

func unpack(packed string) (text, rest string) {
	length, width := binary.Uvarint([]byte(packed[:min(len(packed), binary.MaxVarintLen64)]))
	return packed[width:][:length], packed[width:][length:]
}

// Lookup returns the value of key, and whether it is set.
func (l Labels) Lookup(key string) (string, bool) {
	for k, value := range l.All() {
		if k == key {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of key, or "".
func (l Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// IsZero reports whether the set is empty.
func (l Labels) IsZero() bool { return l.packed == nil }

// Has reports whether key is set.
func (l Labels) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

// All yields the keys and values, ordered by key.
func (l Labels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for rest := orZero(l.packed); rest != ""; {
			var key, value string
			key, rest = unpack(rest)
			value, rest = unpack(rest)
			if !yield(key, value) {
				return
			}
		}
	}
}

// String returns the set as a map is printed.
func (l Labels) String() string { return fmt.Sprint(maps.Collect(l.All())) }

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
