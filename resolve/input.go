package resolve

import (
	"github.com/routefeed/routefeed/internal/track"
	"github.com/routefeed/routefeed/source"
)

// A Dependency is an [Input] or an [Index] of any type.
type Dependency interface{ track.Dependency }

type handle = track.Handle

// An Input is a view of the objects of one kind, each trimmed to a T. It holds
// no state, so it can be a package variable that many resolvers and feeds share.
//
// Values are compared with reflect.DeepEqual, and an equal one wakes nobody:
// the less a T holds, the less work a change causes. Nobody may change a T.
type Input[T any] struct {
	handle
	s track.Spec
}

func newInput[T any](s track.Spec) *Input[T] {
	in := &Input[T]{s: s}
	in.handle = track.HandleOf(&in.s)
	return in
}

// NewInput returns a view of the objects themselves. The function trim must be
// pure and safe for concurrent use. It returns false to leave an object out.
func NewInput[O source.Object, T any](r source.Resource, trim func(O) (T, bool)) *Input[T] {
	return newInput[T](track.Spec{Resource: r, FromObject: func(obj source.Object) (any, bool, error) {
		typed, err := source.As[O](obj)
		if err != nil {
			return nil, false, err
		}
		value, ok := trim(typed)
		return value, ok, nil
	}})
}

// NewAdaptedInput returns a view of what the adapter made of each object. It
// is empty, and nothing is watched for it, if the feed has no adapter for the
// kind. The function trim must not change or keep the draft.
func NewAdaptedInput[T any](r source.Resource, trim func(*source.Draft) (T, bool)) *Input[T] {
	return newInput[T](track.Spec{Resource: r, FromAdapted: untyped(trim)})
}

// NewResolvedInput returns a view of what all resolvers made of each object,
// for a kind that has an adapter or is a resolver's subject. Objects that read
// each other this way must settle; the feed fails those that do not.
func NewResolvedInput[T any](r source.Resource, trim func(*source.Draft) (T, bool)) *Input[T] {
	return newInput[T](track.Spec{Resource: r, FromResolved: untyped(trim)})
}

func untyped[T any](trim func(*source.Draft) (T, bool)) func(*source.Draft) (any, bool) {
	return func(d *source.Draft) (any, bool) { return trim(d) }
}

// Get returns the value of an object, and whether it exists. The namespace is
// empty for a cluster-scoped kind.
func (in *Input[T]) Get(o *Object, namespace, name string) (T, bool) {
	value, ok := o.reader().Get(&in.s, namespace, name)
	typed, _ := value.(T)
	return typed, ok
}

// Assumed reports whether references to this kind are to be taken as good,
// because the source holds only a part of a cluster and no object of the kind.
func (in *Input[T]) Assumed(o *Object) bool { return o.reader().Assumed(&in.s) }

// Withheld reports whether the source may not read this optional kind in a
// namespace. An object that Get does not find may then exist all the same.
func (in *Input[T]) Withheld(o *Object, namespace string) bool {
	return o.reader().Withheld(&in.s, namespace)
}

// An Index finds the values of an input by keys of its own choosing. It is
// built when it is first read, so one that is never read costs nothing.
type Index[T any] struct {
	handle
	s track.IndexSpec
}

// NewIndex returns an index that files each value under keys(value). Declaring
// the index as a dependency declares its input too.
func NewIndex[T any](in *Input[T], keys func(T) []string) *Index[T] {
	return &Index[T]{in.handle, track.IndexSpec{Of: &in.s, Keys: func(value any) []string { return keys(value.(T)) }}}
}

// List returns the values under key, ordered by namespace and name, in a slice
// that is the caller's own.
func (x *Index[T]) List(o *Object, key string) []T {
	var values []T
	for value := range o.reader().List(&x.s, key) {
		values = append(values, value.(T))
	}
	return values
}

// Len returns the number of values under key, without the cost of listing them.
func (x *Index[T]) Len(o *Object, key string) int { return o.reader().Len(&x.s, key) }

// Has reports whether any value is under key. Unlike List, it runs the
// resolvers again only when that answer changes.
func (x *Index[T]) Has(o *Object, key string) bool { return o.reader().Has(&x.s, key) }
