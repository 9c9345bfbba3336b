// Package track stores the values that resolvers read, and remembers who has
// read what. It is not safe for concurrent use.
package track

import "github.com/routefeed/routefeed/source"

// A Spec says how to derive an input's values. One of its functions is set.
type Spec struct {
	Resource     source.Resource
	FromObject   func(source.Object) (any, bool, error)
	FromAdapted  func(*source.Draft) (any, bool)
	FromResolved func(*source.Draft) (any, bool)
}

// An IndexSpec says how to index an input's values.
type IndexSpec struct {
	Of   *Spec
	Keys func(any) []string
}

// Package resolve sets these, so that the engine can reach parts of its types
// that plugins have no use for.
var (
	// Bind makes a *resolve.Object read through r.
	Bind func(object any, r *Reader)
	// SpecOf returns the input behind a resolve.Dependency.
	SpecOf func(dependency any) *Spec
)
