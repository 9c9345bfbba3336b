package source

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Scope says how much a feed sees through one source. A writer stores it with
// what it writes. After a start with other settings it can then tell an object
// that is gone from one that is merely out of sight, and prune only the first.
//
// The zero value sees everything. Nobody may change the map or a slice.
type Scope struct {
	// Input names what the source reads, such as a server. It is empty if unknown.
	Input string `json:"input,omitempty"`
	// Limits has each setting that narrows the feed, with the values that it admits.
	Limits map[string][]string `json:"limits,omitempty"`
	// Kinds are those that the feed reads and that the source's server has. Nil
	// stands for all. Only the scopes of a complete batch list them.
	Kinds []Kind `json:"-"`
}

// The limits of the standard plugins.
const (
	LimitNamespaces     = "namespaces"          // of routes
	LimitReferences     = "referenceNamespaces" // of what routes refer to
	LimitSelector       = "selector"
	LimitClasses        = "classes"
	LimitGatewayClasses = "gatewayClasses"
	LimitFilter         = "filter" // of one sink
)

// A Scoper is a source, an adapter or a resolver with settings by which a slip
// could hide objects from the feed.
type Scoper interface {
	// Scope returns the same value on every call. Only a source has an Input.
	Scope() Scope
}

// With returns s with a further limit. One without values, or with only the
// empty string, narrows nothing.
func (s Scope) With(limit string, values ...string) Scope {
	if values = slices.Compact(slices.Sorted(slices.Values(values))); len(values) == 0 || slices.Equal(values, []string{""}) {
		return s
	}
	limits := map[string][]string{}
	maps.Copy(limits, s.Limits)
	limits[limit], s.Limits = values, limits
	return s
}

// Without returns s without some limits.
func (s Scope) Without(limits ...string) Scope {
	s.Limits = maps.Clone(s.Limits)
	for _, limit := range limits {
		delete(s.Limits, limit)
	}
	return s
}

// Reads reports whether the feed would have the objects of a kind. A kind that
// is not read, or not served, is unknown rather than empty.
func (s Scope) Reads(kind Kind) bool { return s.Kinds == nil || slices.Contains(s.Kinds, kind) }

// Admits reports whether a limit lets a value through.
func (s Scope) Admits(limit, value string) bool {
	values, limited := s.Limits[limit]
	return !limited || slices.Contains(values, value)
}

// Includes reports whether s sees all that other does, apart from its Kinds.
func (s Scope) Includes(other Scope) bool {
	for limit := range s.Limits {
		values, limited := other.Limits[limit]
		if !limited || slices.ContainsFunc(values, func(v string) bool { return !s.Admits(limit, v) }) {
			return false
		}
	}
	return s.Input == other.Input || other.Input == ""
}

// Digest is a short name for the input and the limits, for a mark that has no
// room for them. It is empty if there are none, and the same in every release.
func (s Scope) Digest() string {
	if s.Input == "" && len(s.Limits) == 0 {
		return ""
	}
	text, _ := json.Marshal(s) // strings always encode
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:6])
}

// String lists the input and the limits, for messages.
func (s Scope) String() string {
	var parts []string
	if s.Input != "" {
		parts = append(parts, s.Input)
	}
	for _, limit := range slices.Sorted(maps.Keys(s.Limits)) {
		parts = append(parts, fmt.Sprint(limit, " ", s.Limits[limit]))
	}
	if len(parts) == 0 {
		return "no limits"
	}
	return strings.Join(parts, ", ")
}

// CodeHeld says that a writer keeps something which its feed no longer asks
// for, since that was written under another [Scope].
const CodeHeld Code = "held"
