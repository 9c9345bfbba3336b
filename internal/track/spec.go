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
	// Compare is set for an index whose first values are read.
	Compare func(a, b any) int
}

// The types of package resolve embed a Handle or a Seat, so that the engine can
// reach parts of them that plugins have no use for.

// A Dependency is whatever embeds a [Handle].
type Dependency interface{ input() *Spec }

// A Handle leads to an input.
type Handle struct{ spec *Spec }

// HandleOf returns the handle of an input.
func HandleOf(spec *Spec) Handle { return Handle{spec} }

func (h Handle) input() *Spec { return h.spec }

// SpecOf returns the input behind a dependency.
func SpecOf(d Dependency) *Spec { return d.input() }

// A Seat holds the reader of an object that is being resolved.
type Seat struct{ reader *Reader }

func (s *Seat) place() *Seat { return s }

// Bind has an object that embeds a [Seat] read through r.
func Bind(object interface{ place() *Seat }, r *Reader) { object.place().reader = r }

// ReaderOf returns what [Bind] has set.
func ReaderOf(s Seat) *Reader { return s.reader }
