// Package memory keeps the feed in a host and path table for the request path.
//
// Lookups take no lock and allocate nothing. Each sees the table as it was
// between two batches, so an object's update never shows a gap. A change costs
// the same however large the table is.
package memory

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Table is a sink that answers where a request goes. It is safe for
// concurrent use, and must be made by [New]. What it returns is shared and must
// not be changed.
type Table struct {
	view     atomic.Pointer[view]
	backends sync.Map // source.BackendID to *source.Backend
	streams  streamIndex

	mu        sync.Mutex // serialises Apply and iteration; lookups never take it
	writer    *writer
	followers []Follower
}

// New returns an empty table.
func New() *Table {
	t := &Table{writer: newWriter(0)}
	t.view.Store(t.writer.nextView())
	return t
}

// Needs asks for routes, entries and backends, those of streams too.
func (*Table) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{
		source.RouteItem, source.EntryItem, source.BackendItem, source.StreamItem, source.StreamEntryItem, source.UDPBackendItem,
	}}
}

// Apply implements [sink.Sink]. Lookups see all of the batch's routes at once.
// Routes must be normalised and have an origin, as those of a feed do.
func (t *Table) Apply(_ context.Context, b *sink.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, follow := range t.followers {
		defer follow(b)()
	}
	if b.Complete {
		t.writer = newWriter(len(b.Changes))
	}
	// Backends come before the routes that lead to them, and go after.
	for _, backend := range sink.Items[*source.Backend](b) {
		if backend != nil {
			t.backends.Store(backend.BackendID, backend)
		}
	}
	for change, entry := range sink.Items[*source.Entry](b) {
		t.writer.setEntry(change.Key.ID, entry)
	}
	for change, entry := range sink.Items[*source.StreamEntry](b) {
		t.writer.setStreamEntry(change.Key.ID, entry)
	}
	t.streams.apply(b)
	for change, route := range b.Routes() {
		old, _ := change.Old.(*source.IngressValues)
		b.Fail(change.Key, sink.Permanent(t.writer.setRoute(change.Key.ID, old, route)))
	}
	previous := t.view.Swap(t.writer.nextView())
	t.writer.unlinkDead()
	t.dropBackends(b)
	close(previous.changed)
	return nil
}

// A Follower keeps something for the routes of a table. It is called with each
// batch before lookups can see its routes, and what it returns once no new lookup
// can see those that the batch replaces. Neither may call the table.
type Follower func(b *sink.Batch) (replaced func())

// Follow has f called with a complete batch of the present routes, and then with
// every batch for as long as the table lasts.
func (t *Table) Follow(f Follower) {
	t.mu.Lock()
	defer t.mu.Unlock()
	present := &sink.Batch{Complete: true}
	for _, route := range t.routes() {
		present.Changes = append(present.Changes, sink.Change{Key: source.KeyOf(route), New: route, Origin: route.Origin})
	}
	f(present)()
	t.followers = append(t.followers, f)
}

func (t *Table) dropBackends(b *sink.Batch) {
	if !b.Complete {
		for change, backend := range sink.Items[*source.Backend](b) {
			if backend == nil {
				t.backends.Delete(change.Old.(*source.Backend).BackendID)
			}
		}
		return
	}
	listed := map[*source.Backend]bool{}
	for _, backend := range sink.Items[*source.Backend](b) {
		listed[backend] = true
	}
	for backend := range t.Backends() {
		if !listed[backend] {
			t.backends.Delete(backend.BackendID)
		}
	}
}

// Changed returns a channel that is closed after the table's next change. To
// miss none, call it before reading the table.
func (t *Table) Changed() <-chan struct{} { return t.view.Load().changed }

// Backend returns the endpoints behind a target; see
// [source.IngressValues.Backend]. An ExternalName Service that lists no ports
// has one backend, with port 0, which answers for every port.
func (t *Table) Backend(id source.BackendID) (*source.Backend, bool) {
	if backend, ok := t.backends.Load(id); ok {
		return backend.(*source.Backend), true
	}
	id.Port = 0
	if backend, ok := t.backends.Load(id); ok && backend.(*source.Backend).ExternalName != "" {
		return backend.(*source.Backend), true
	}
	return nil, false
}

// Backends yields the backends in no particular order.
func (t *Table) Backends() iter.Seq[*source.Backend] {
	return func(yield func(*source.Backend) bool) {
		t.backends.Range(func(_, backend any) bool { return yield(backend.(*source.Backend)) })
	}
}

// Len returns the number of routes.
func (t *Table) Len() int { return t.view.Load().routes }

// Routes yields the routes that the table had when it was called, in no
// particular order. Changes wait while it copies the list, lookups do not.
func (t *Table) Routes() iter.Seq[*source.IngressValues] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Values(t.routes())
}

func (t *Table) routes() []*source.IngressValues {
	routes := make([]*source.IngressValues, 0, t.Len())
	for n := range t.writer.index.all() {
		if !n.kind.isFence() {
			routes = append(routes, n.route)
		}
	}
	return routes
}

// Entries yields the listeners and ingress classes that the table had when it
// was called, in no particular order.
func (t *Table) Entries() iter.Seq[*source.Entry] {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Values(slices.Collect(maps.Values(t.writer.entries)))
}
