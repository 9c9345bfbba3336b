// Package groups hands a sink whole groups of Ingresses, for stores that are
// written one group at a time, such as the rule list of a load balancer.
//
// The groups are those of the resolver in package group. Routes outside any
// group are left out.
package groups

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Group is the current state of one group.
type Group struct {
	// Class and Name identify the group. Name is "namespace/name" for the
	// implicit group of a single Ingress.
	Class, Name string
	// Routes are the winning routes in order of precedence: the first that
	// matches a request takes it. A group without any is gone.
	Routes []*source.IngressValues

	changes []source.Key
	err     error
}

// Members returns the objects that the routes come from, in order and each once.
func (g *Group) Members() []*source.Origin {
	var members []*source.Origin
	seen := map[source.Ref]bool{}
	for _, route := range g.Routes {
		if !seen[route.Origin.Ref] {
			seen[route.Origin.Ref] = true
			members = append(members, route.Origin)
		}
	}
	return members
}

// Fail records that the group was not applied, as [sink.Batch.Fail] does for a
// change. Other groups are not affected. A nil err does nothing.
func (g *Group) Fail(err error) {
	if err != nil {
		g.err = err
	}
}

// A Batch has the groups that have changed in one step. An Ingress that moves
// changes two groups in the same batch.
type Batch struct {
	// Complete is true if Groups has every group that has routes. The sink then
	// drops its other groups, as far as [Batch.Covers] allows.
	Complete bool
	// Groups that gain or change routes come before those that only lose some.
	Groups []*Group
	// Logger is the sink's own.
	Logger *slog.Logger

	coverage *sink.Batch
}

// Covers reports whether the groups have all that an object contributes. If not,
// because it is held or its source is down, a remote sink keeps what it has
// stored for the object. Unlike [sink.Batch.Covers] it applies to every batch,
// since every batch replaces whole groups.
func (b *Batch) Covers(ref source.Ref) bool { return b.coverage.Covers(ref) }

// An Option configures the sink.
type Option func(*adapter)

// WithNeeds sets the sink's needs, such as Remote and LeaderOnly. Items and
// AllClaims have no effect: groups consist of winning routes.
func WithNeeds(needs sink.Needs) Option {
	return func(a *adapter) { a.needs, a.needs.Items, a.needs.AllClaims = needs, nil, false }
}

// New returns a sink that calls apply, under the contract of [sink.Sink]. The
// function may keep the groups, but not the batch.
func New(apply func(context.Context, *Batch) error, opts ...Option) sink.Sink {
	a := &adapter{apply: apply}
	for _, opt := range opts {
		opt(a)
	}
	return a
}

type id struct{ class, name string }

type adapter struct {
	apply func(context.Context, *Batch) error
	needs sink.Needs

	routes  map[id]map[source.Key]*source.IngressValues
	refused map[id]bool
	// coverage is that of the last complete batch, less the holds that have ended.
	coverage sink.Batch
}

func (a *adapter) Needs() sink.Needs { return a.needs }

func (a *adapter) Apply(ctx context.Context, b *sink.Batch) error {
	if b.Complete {
		a.routes, a.refused = map[id]map[source.Key]*source.IngressValues{}, map[id]bool{}
		a.coverage = sink.Batch{Complete: true, Sources: slices.Clone(b.Sources), Held: maps.Clone(b.Held)}
	}
	changed := a.record(b)
	if len(changed) == 0 && !b.Complete {
		return nil
	}
	err := a.apply(ctx, &Batch{Complete: b.Complete, Groups: slices.Clone(changed), Logger: b.Logger, coverage: &a.coverage})
	for _, g := range changed {
		for _, key := range g.changes {
			b.Fail(key, g.err)
		}
		switch id := (id{g.Class, g.Name}); {
		case sink.IsPermanent(err) || sink.IsPermanent(g.err):
			a.refused[id] = true
		case a.refused[id] && err == nil && g.err == nil:
			// The changes that were refused earlier are in now, which the feed
			// learns only by sending them again.
			b.ResyncAfter = time.Nanosecond
		}
	}
	return err
}

// record applies the changes, and returns the groups that they belong to.
func (a *adapter) record(b *sink.Batch) []*Group {
	var changed []*Group
	byID := map[id]*Group{}
	for change, route := range b.Routes() {
		delete(a.coverage.Held, change.Origin.Ref)
		either := route
		if either == nil {
			either = change.Old.(*source.IngressValues)
		}
		if either.Entry == nil || either.Entry.Group == "" {
			continue
		}
		id := id{either.Entry.Class, either.Entry.Group}
		if byID[id] == nil {
			byID[id] = &Group{Class: id.class, Name: id.name}
			changed = append(changed, byID[id])
		}
		byID[id].changes = append(byID[id].changes, change.Key)
		a.set(id, change.Key, route)
	}
	for id, g := range byID {
		g.Routes = slices.SortedFunc(maps.Values(a.routes[id]), func(a, b *source.IngressValues) int {
			order, _ := source.CompareInEntry(a, b)
			return order
		})
	}
	return changed
}

func (a *adapter) set(group id, key source.Key, route *source.IngressValues) {
	routes := a.routes[group]
	switch {
	case route == nil:
		if delete(routes, key); len(routes) == 0 {
			delete(a.routes, group)
		}
	case routes == nil:
		a.routes[group] = map[source.Key]*source.IngressValues{key: route}
	default:
		routes[key] = route
	}
}
