package source

import "fmt"

// A PolicySecret is a Secret that a policy refers to.
type PolicySecret struct {
	SecretRef
	// Data is loaded only in a feed that serves the policy, and never leaves its
	// process. So a reader of another feed has none, and refuses.
	Data SecretData `json:"-"`
}

// SecretData holds the values of a Secret. It prints and encodes as nothing. The
// zero value is not loaded.
type SecretData struct {
	// Behind a pointer, since fmt skips the methods of unexported fields, and then
	// prints an address.
	values *map[string][]byte
}

// NewSecretData wraps values, which nobody may change afterwards.
func NewSecretData(values map[string][]byte) SecretData { return SecretData{&values} }

// Loaded reports whether the Secret has been read.
func (s SecretData) Loaded() bool { return s.values != nil }

// Reveal returns the values by key. The caller must not change them.
func (s SecretData) Reveal() map[string][]byte { return orZero(s.values) }

// Format prints nothing.
func (SecretData) Format(fmt.State, rune) {}

// MarshalJSON encodes null.
func (SecretData) MarshalJSON() ([]byte, error) { return []byte("null"), nil }
