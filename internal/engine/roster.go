package engine

import (
	"iter"

	"github.com/routefeed/routefeed/internal/track"
)

// A roster has the objects of one kind by name.
type roster struct {
	// drafted objects know their own names, so the key need not hold them.
	drafted map[slot]*object
	// inputs are the objects that only feed inputs, of which nothing else is kept.
	inputs map[track.Name]struct{}
}

func newRoster() roster { return roster{map[slot]*object{}, map[track.Name]struct{}{}} }

// get returns nil for an object that is unknown or only feeds inputs.
func (r roster) get(name track.Name) *object { return r.drafted[slotOf(name)] }

// set records an object, or with nil one that only feeds inputs.
func (r roster) set(name track.Name, o *object) {
	if r.remove(name); o == nil {
		r.inputs[name] = struct{}{}
	} else {
		r.drafted[slotOf(name)] = o
	}
}

func (r roster) remove(name track.Name) {
	delete(r.drafted, slotOf(name))
	delete(r.inputs, name)
}

func (r roster) len() int { return len(r.drafted) + len(r.inputs) }

func (r roster) names() iter.Seq[track.Name] {
	return func(yield func(track.Name) bool) {
		for _, o := range r.drafted {
			if !yield(o.name()) {
				return
			}
		}
		for name := range r.inputs {
			if !yield(name) {
				return
			}
		}
	}
}
