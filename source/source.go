package source

import (
	"context"
	"log/slog"
)

// A Source delivers objects to a feed.
type Source interface {
	// Run sends the objects of every watched kind, then [Complete], then
	// changes. It returns when ctx ends, with all its goroutines stopped, or
	// earlier with nil if nothing will ever change.
	//
	// An error before the source is complete fails the feed's start, unless
	// the source is optional. Otherwise the feed keeps the source's objects and
	// calls Run again after a delay; what that run does not send before
	// Complete is deleted.
	Run(ctx context.Context, s *Stream) error
}

// A Stream connects a running source to its feed.
type Stream struct {
	// Name is the source's name in the feed.
	Name string
	// Watches are the kinds that the feed's plugins read, each once.
	Watches []Watch
	Logger  *slog.Logger
	// Send applies events in order, as one step: no sink sees a part of them.
	// It is safe for concurrent use, and returns when the feed has taken them.
	// The feed may keep parts of the objects, so the source must not change
	// them afterwards, but it need not keep them either.
	Send func(events ...Event)
}

// A Watch is a kind that a source should deliver.
type Watch struct {
	Resource
	// Routes is true for kinds that have an adapter. A source's namespace and
	// label filters narrow only these, not what they refer to.
	Routes bool
}

// An Op is the type of an [Event].
type Op int

// The types of event, each with a constructor.
const (
	OpPut Op = iota + 1
	OpDelete
	OpRelay
	OpComplete
	OpAssume
	OpHealth
	OpWithhold
)

// An Event is one message from a source. Build it with a constructor, then set
// any further fields.
type Event struct {
	Op Op
	// Ref identifies the object, or holds only a kind for OpComplete, OpAssume
	// and OpWithhold. Its Source is empty except for relayed objects.
	Ref Ref
	// Object is nil in a put of something that could not be read, which has
	// only Findings.
	Object Object
	// Version is the API version that the object was read in. It defaults to
	// the first that the feed asked for.
	Version string
	// Unselected marks an object that the source's label selector leaves out.
	// Such objects are sent only for a Watch with Inactive set.
	Unselected bool
	// Refusable marks an update that no API server has checked. If the source or
	// the adapter finds a new fault in it, the feed keeps the object as it was, with
	// findings whose reason is [ReasonOutdated].
	Refusable bool
	// Findings are the source's own, such as unknown fields.
	Findings []Finding
	// File and Line say where the object starts, and Lines where parts of it do.
	File  string
	Line  int
	Lines []FieldLine

	// Origin and Items are those of an OpRelay.
	Origin *Origin
	Items  []Item
	// Assumed is that of an OpAssume.
	Assumed bool
	// Unserved, in an OpComplete, says that the server has no such kind. No sink
	// then prunes what came from it. Another OpComplete says that it has come.
	Unserved bool
	// Err is that of an OpHealth or an OpWithhold.
	Err error
}

// ReasonOutdated is the reason of a finding on an object, or on a file, whose
// latest version is not in use because of it.
const ReasonOutdated = "Outdated"

// A FieldLine gives the line of a field such as "spec.rules[1]". A field that
// has none takes that of its nearest parent.
type FieldLine struct {
	Field string
	Line  int
}

// Put adds or replaces an object. Putting an equal object costs little.
func Put(kind Kind, obj Object) Event {
	return Event{Op: OpPut, Ref: refTo(kind, obj.GetNamespace(), obj.GetName()), Object: obj}
}

// Unreadable replaces an object with findings that say why it cannot be used.
// The kind need not be watched, so this also serves for findings on a file.
func Unreadable(kind Kind, namespace, name string, findings ...Finding) Event {
	return Event{Op: OpPut, Ref: refTo(kind, namespace, name), Findings: findings}
}

// Delete removes an object, if the feed has it.
func Delete(kind Kind, namespace, name string) Event {
	return Event{Op: OpDelete, Ref: refTo(kind, namespace, name)}
}

// Relay replaces the items of an object with finished ones from another feed.
// They skip adapters and resolvers, and keep the source named in origin.
// Without items it removes the object.
func Relay(origin *Origin, items ...Item) Event {
	return Event{Op: OpRelay, Ref: origin.Ref, Origin: origin, Items: items}
}

// Complete says that every existing object of a kind has been sent. The zero
// Kind stands for all kinds.
func Complete(kind Kind) Event { return Event{Op: OpComplete, Ref: refTo(kind, "", "")} }

// Assume says whether references to a kind are to be taken as good without the
// objects, as with files that hold only a part of a cluster.
func Assume(kind Kind, assumed bool) Event {
	return Event{Op: OpAssume, Ref: refTo(kind, "", ""), Assumed: assumed}
}

// Health reports that the source has lost touch and is trying again by itself,
// or with nil that it has recovered. Meanwhile its objects stay, and no sink
// prunes on its word.
func Health(err error) Event { return Event{Op: OpHealth, Err: err} }

// Withheld says why the source may not read an optional kind in a namespace, or
// with "" in any. With nil it says that it has now sent those objects. Meanwhile
// the kind is unknown rather than empty: no sink prunes what came from it, and
// resolvers can ask.
func Withheld(kind Kind, namespace string, err error) Event {
	return Event{Op: OpWithhold, Ref: refTo(kind, namespace, ""), Err: err}
}

func refTo(kind Kind, namespace, name string) Ref {
	return Ref{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
}
