package source

import (
	"encoding/json"
	"fmt"
)

// An Attachment is a typed slot in [Attachments], for a plugin's own data.
// Declare each once, as a package variable.
//
// Its codec is encoding/json, so T chooses its stored form with struct tags or
// marshalling methods. Values are compared with reflect.DeepEqual and must not
// change once set.
type Attachment[T any] struct{ name string }

// NewAttachment declares an attachment. Third parties prefix the name with a
// domain, as in "example.com/owner".
func NewAttachment[T any](name string) Attachment[T] { return Attachment[T]{name} }

// Get returns the value in set. It reports false if there is none, or if what
// another process stored under this name does not decode as a T.
func (a Attachment[T]) Get(set Attachments) (T, bool) {
	var zero T
	for n := set.first; n != nil; n = n.next {
		if n.name != a.name {
			continue
		}
		if stored, ok := n.value.(encoded); ok {
			var value T
			if json.Unmarshal([]byte(stored), &value) != nil {
				return zero, false
			}
			return value, true
		}
		value, ok := n.value.(T)
		return value, ok
	}
	return zero, false
}

// Set puts value into set. Copies of set are not affected.
func (a Attachment[T]) Set(set *Attachments, value T) {
	set.first = set.first.with(a.name, value)
}

// Attachments holds the values of any number of [Attachment] slots. The zero
// value is empty, and copies are independent.
type Attachments struct{ first *attached }

// attached is a node of an immutable list, ordered by name.
type attached struct {
	name  string
	value any
	next  *attached
}

// encoded is a value from another process, whose type only its reader knows.
type encoded string

func (e encoded) MarshalJSON() ([]byte, error) { return []byte(e), nil }

func (n *attached) with(name string, value any) *attached {
	switch {
	case n == nil || name < n.name:
		return &attached{name, value, n}
	case name == n.name:
		return &attached{name, value, n.next}
	}
	return &attached{n.name, n.value, n.next.with(name, value)}
}

// MarshalJSON encodes the set as an object with a member for each attachment.
func (s Attachments) MarshalJSON() ([]byte, error) {
	members := map[string]any{}
	for n := s.first; n != nil; n = n.next {
		members[n.name] = n.value
	}
	return json.Marshal(members)
}

// UnmarshalJSON keeps every member, whether or not this program declares it.
func (s *Attachments) UnmarshalJSON(data []byte) error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(data, &members); err != nil {
		return fmt.Errorf("attachments: %w", err)
	}
	s.first = nil
	for name, value := range members {
		s.first = s.first.with(name, encoded(value))
	}
	return nil
}
