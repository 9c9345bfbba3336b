// Package inspect answers an operator's questions about a feed: why a request
// goes where it does, what is wrong with the routes, whether they pass a list of
// tests, and where two sets of routes behave differently.
//
// It sends no requests, and works on files as on a cluster.
package inspect

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// An Inspector is a sink that follows a feed. It is safe for concurrent use, and
// must be made by [New]. Each answer is about one state of the feed, and a long
// analysis does not hold up changes. The routes and backends in an answer are
// shared, and must not be changed.
type Inspector struct {
	mu    sync.RWMutex
	table *memory.Table
	// served and idle hold the claims that are in effect, and those that are not.
	served  map[source.Key]source.Item
	idle    map[source.Key]idleRoute
	reports map[source.Ref]*sink.Report
}

// An idleRoute has lost a conflict to winner, or else is not attached.
type idleRoute struct{ route, winner *source.IngressValues }

// New returns an inspector without routes.
func New() *Inspector {
	in := &Inspector{table: memory.New()}
	in.reset()
	return in
}

func (in *Inspector) reset() {
	in.served, in.idle, in.reports = map[source.Key]source.Item{}, map[source.Key]idleRoute{}, map[source.Ref]*sink.Report{}
}

// Needs asks for all claims to routes, entries and backends, and for reports.
func (*Inspector) Needs() sink.Needs {
	return sink.Needs{Items: append(memory.New().Needs().Items, foreign.Item, sink.ReportItem), AllClaims: true}
}

// Apply implements [sink.Sink].
func (in *Inspector) Apply(ctx context.Context, b *sink.Batch) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	if b.Complete {
		in.reset()
	}
	winners := &sink.Batch{Complete: b.Complete}
	// Each claim has a key of its own, whereas the table has one for all rivals.
	displaced := map[source.Key]source.Item{}
	for i := range b.Changes {
		c := &b.Changes[i]
		if c.Key.Type == sink.ReportItem {
			in.setReport(c)
			continue
		}
		if old, ok := in.served[c.Key]; ok {
			displaced[source.KeyOf(old)] = old
		}
		if in.setClaim(c) {
			winners.Changes = append(winners.Changes, sink.Change{Key: source.KeyOf(c.New), New: c.New})
		}
	}
	for i := range winners.Changes {
		c := &winners.Changes[i]
		c.Old = displaced[c.Key]
		delete(displaced, c.Key)
	}
	for key, old := range displaced {
		winners.Changes = append(winners.Changes, sink.Change{Key: key, Old: old})
	}
	return in.table.Apply(ctx, winners)
}

// Backend returns the endpoints behind a target, as [memory.Table.Backend] does.
func (in *Inspector) Backend(id source.BackendID) (*source.Backend, bool) {
	return in.table.Backend(id)
}

// BackendOf returns the endpoints behind a target of a route, which may be one for UDP.
func (in *Inspector) BackendOf(route *source.IngressValues, t *source.Target) (*source.Backend, bool) {
	if stream, ok := source.Published(route).(*source.StreamRoute); ok {
		return in.table.StreamBackend(stream, t)
	}
	return in.table.Backend(route.Backend(t))
}

func (in *Inspector) setReport(c *sink.Change) {
	if report, ok := c.New.(*sink.Report); ok {
		in.reports[report.Origin.Ref] = report
	} else if report, ok := c.Old.(*sink.Report); ok {
		delete(in.reports, report.Origin.Ref)
	}
}

// setClaim reports whether the claim is now in effect.
func (in *Inspector) setClaim(c *sink.Change) bool {
	delete(in.served, c.Key)
	delete(in.idle, c.Key)
	switch route := source.RouteOf(c.New); {
	case route != nil && (c.Winner != nil || route.Unattached != ""):
		in.idle[c.Key] = idleRoute{route, source.RouteOf(c.Winner)}
	case c.New != nil && c.Winner == nil:
		in.served[c.Key] = c.New
		return true
	}
	return false
}

// A snapshot is one state of the feed, for an analysis to take its time over.
type snapshot struct {
	routes    []*source.IngressValues
	listeners []*source.Listener
	backends  []*source.Backend
	// streams and streamListeners are those for TLS, TCP and UDP.
	streams         []*source.StreamRoute
	streamListeners []*source.Listener
	reports         []*sink.Report
	foreign         []*foreign.Object
	schemas         map[source.Kind]*foreign.Schema
	asides          []foreign.Aside
	// claims has all routes, also those that are not in effect.
	claims []*source.IngressValues
	// lost has those that have lost a conflict.
	lost []idleRoute
	// table is built on first use.
	table func() *memory.Table
}

func (in *Inspector) snapshot() *snapshot {
	in.mu.RLock()
	items, reports := slices.Collect(maps.Values(in.served)), slices.Collect(maps.Values(in.reports))
	var idle []*source.IngressValues
	var lost []idleRoute
	for _, claim := range in.idle {
		if idle = append(idle, claim.route); claim.winner != nil {
			lost = append(lost, claim)
		}
	}
	in.mu.RUnlock()
	sortByAddress(items)
	sortByAddress(reports)

	s := &snapshot{reports: reports, lost: lost, schemas: map[source.Kind]*foreign.Schema{}, table: sync.OnceValue(func() *memory.Table { return tableOf(items) })}
	for _, item := range items {
		switch item := item.(type) {
		case *source.IngressValues:
			s.routes = append(s.routes, item)
		case *foreign.Set:
			maps.Copy(s.schemas, item.Schemas)
			s.asides = append(s.asides, item.Asides...)
			for i := range item.Objects {
				s.foreign = append(s.foreign, &item.Objects[i])
			}
		case *source.StreamRoute:
			s.streams, idle = append(s.streams, item), append(idle, item.Values())
		case *source.StreamEntry:
			s.streamListeners = append(s.streamListeners, item.Listener)
		case *source.UDPBackend:
			s.backends = append(s.backends, &item.Backend)
		case *source.Backend:
			s.backends = append(s.backends, item)
		case *source.Entry:
			if item.Listener != nil && !item.Listener.Assumed {
				s.listeners = append(s.listeners, item.Listener)
			}
		}
	}
	s.claims = slices.Concat(idle, s.routes)
	return s
}

func tableOf(items []source.Item) *memory.Table {
	b := &sink.Batch{Complete: true, Changes: make([]sink.Change, len(items))}
	for i, item := range items {
		b.Changes[i] = sink.Change{Key: source.KeyOf(item), New: item}
	}
	table := memory.New()
	_ = table.Apply(context.Background(), b) // it fails only single changes
	return table
}

// sortByAddress has the passes over a list of pointers go through memory in
// order. In a map's order, a large feed misses the processor's cache at each step.
func sortByAddress[P any](pointers []P) {
	slices.SortFunc(pointers, func(a, b P) int { return cmp.Compare(reflect.ValueOf(a).Pointer(), reflect.ValueOf(b).Pointer()) })
}
