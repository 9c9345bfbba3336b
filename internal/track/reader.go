package track

import (
	"fmt"
	"iter"
)

// A Reader reads a store on behalf of one subscriber.
type Reader struct {
	Store      *Store
	Subscriber Subscriber
}

func (r *Reader) table(spec *Spec) *table {
	t := r.Store.tables[spec]
	if t == nil {
		panic(fmt.Sprintf("an input of %s is read, but missing from Description.Inputs", spec.Resource.Kind))
	}
	return t
}

// Get returns an object's value, and subscribes to it.
func (r *Reader) Get(spec *Spec, namespace, name string) (any, bool) {
	c := r.table(spec).cell(Name{namespace, name})
	c.subscribe(r.Subscriber)
	return c.value, c.present
}

// Assumed reports whether the input's kind is assumed, and subscribes to that.
func (r *Reader) Assumed(spec *Spec) bool {
	t := r.table(spec)
	t.assumption.subscribe(r.Subscriber)
	return t.assumed
}

// Withheld reports whether the input's kind is unknown in a namespace, and
// subscribes to that.
func (r *Reader) Withheld(spec *Spec, namespace string) bool {
	t := r.table(spec)
	t.assumption.subscribe(r.Subscriber)
	return t.withheld[""] || t.withheld[namespace]
}

func (r *Reader) bucket(spec *IndexSpec, key string) *bucket {
	t := r.table(spec.Of)
	defer func() {
		if t.indexes[spec] == nil { // its key function has panicked, and any change may mend that
			t.anyChange.subscribe(r.Subscriber)
		}
	}()
	return t.index(spec).bucket(key)
}

// List yields the values under key by namespace and name, and subscribes to them.
func (r *Reader) List(spec *IndexSpec, key string) iter.Seq[any] {
	b := r.bucket(spec, key)
	b.contents.subscribe(r.Subscriber)
	return func(yield func(any) bool) {
		for _, c := range b.sorted() {
			if !yield(c.value) {
				return
			}
		}
	}
}

// Len counts the values under key, and subscribes to them.
func (r *Reader) Len(spec *IndexSpec, key string) int {
	b := r.bucket(spec, key)
	b.contents.subscribe(r.Subscriber)
	return len(b.members)
}

// Has reports whether any value is under key, and subscribes to that.
func (r *Reader) Has(spec *IndexSpec, key string) bool {
	b := r.bucket(spec, key)
	b.occupied.subscribe(r.Subscriber)
	return len(b.members) > 0
}
