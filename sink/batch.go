package sink

import (
	"iter"
	"log/slog"
	"slices"
	"time"

	"github.com/routefeed/routefeed/source"
)

// A Batch is a step from one consistent state of the feed to the next. All
// changes of one object's update are in the same batch.
type Batch struct {
	// Complete is true if Changes hold every item of the feed. The sink then
	// drops whatever else it has, as far as [Batch.Covers] allows. The first
	// batch is complete, and later ones may be.
	Complete bool
	// Changes have distinct keys. Puts come before deletes, so that applying
	// them in order never leaves a gap.
	Changes []Change
	// Sources names those that a complete batch covers. A source that is down
	// is missing here, and comes with another complete batch once it is back.
	Sources []string
	// Whole is true if a complete batch covers every source of the feed. What
	// this feed has stored under another name then comes from a source that has
	// been renamed or removed, and that no batch will cover again.
	Whole bool
	// Held has the objects whose items a resolver keeps out of a complete batch.
	// A Ref without a name stands for a kind that its source may not read.
	Held map[source.Ref]bool
	// Scopes say, in a complete batch, how much the sink sees of each source. A
	// sink that outlives the process stores them, and prunes only within its own.
	Scopes map[string]source.Scope
	// Logger is the sink's own.
	Logger *slog.Logger

	// Failed holds the errors given to [Batch.Fail].
	Failed map[source.Key]error
	// ResyncAfter may be set by the sink, to get a complete batch after that time.
	ResyncAfter time.Duration
}

// A Change is a put or a delete of one key.
type Change struct {
	Key source.Key
	// Old is the value that the sink last took, or nil. It is nil in a complete
	// batch, and never in a delete.
	Old source.Item
	// New is nil in a delete.
	New source.Item
	// Origin is the object that New comes from, or in a delete Old.
	Origin *source.Origin
	// Winner is the item that New has lost its conflict to. Only sinks that ask
	// for all claims see one.
	Winner source.Item
}

// Covers reports whether a complete batch has all that the object contributes,
// so that a remote sink may prune what it has stored for it. If only the source
// of a stored item is known, pass a Ref with only that.
func (b *Batch) Covers(ref source.Ref) bool {
	return b.Complete && slices.Contains(b.Sources, ref.Source) && !b.Holds(ref)
}

// Holds reports whether the object, or all of its kind, are among [Batch.Held].
func (b *Batch) Holds(ref source.Ref) bool {
	inNamespace := source.Ref{Source: ref.Source, Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace}
	return b.Held[ref] || b.Held[inNamespace] || b.Held[source.Ref{Source: ref.Source, Group: ref.Group, Kind: ref.Kind}]
}

// Fail records that the change with this key was not applied; the others count
// as taken. The change is sent again after a delay, unless err is [Permanent].
// A nil err does nothing. Fail is not safe for concurrent use.
func (b *Batch) Fail(key source.Key, err error) {
	if err == nil {
		return
	}
	if b.Failed == nil {
		b.Failed = map[source.Key]error{}
	}
	b.Failed[key] = err
}

// Routes yields the changes to routes, each with the new route, which is nil in
// a delete.
func (b *Batch) Routes() iter.Seq2[*Change, *source.IngressValues] {
	return Items[*source.IngressValues](b)
}

// Items yields the changes to items of the pointer type T, each with the new
// item, which is nil in a delete.
func Items[T source.Item](b *Batch) iter.Seq2[*Change, T] {
	return func(yield func(*Change, T) bool) {
		var none T
		itemType := none.ItemType()
		for i := range b.Changes {
			if c := &b.Changes[i]; c.Key.Type == itemType {
				item, _ := c.New.(T)
				if !yield(c, item) {
					return
				}
			}
		}
	}
}
