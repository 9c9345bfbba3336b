// Package routefeed turns Kubernetes routing objects into one live routing feed.
//
// Sources deliver objects, from a cluster or from files. Adapters turn each
// into routes, resolvers complete those, and sinks consume the winners:
//
//	table := memory.New()
//	feed, err := routefeed.New(routefeed.From(kube.New(restConfig)), routefeed.To(table))
//	if err != nil { ... }
//	if err := feed.Start(ctx); err != nil { ... }
//	match, ok := table.Lookup(req)
//
// This package only wires the parts together, in code or from a config file.
// Their contracts are in the packages source, resolve and sink.
package routefeed

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"log/slog"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed/internal/engine"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Feed is a pipeline from sources to sinks. It runs once, and its methods are
// safe for concurrent use.
type Feed struct {
	engine  *engine.Engine
	sources []engine.Source
	sinks   []engine.Sink
	elector sink.Elector
}

// New returns a feed with the standard adapters and resolvers, and whatever the
// options add or remove. It contacts nothing, and reports all errors at once.
func New(opts ...Option) (*Feed, error) {
	var s settings
	for _, opt := range opts {
		opt(&s)
	}
	s.Logger = cmp.Or(s.Logger, slog.Default())
	if len(s.Sources) == 0 {
		s.fail(errors.New("the feed has no source"))
	}
	s.nameParts()
	s.addStandard()
	e, err := engine.New(s.Config)
	if err := multierror.Append(s.errs, err).ErrorOrNil(); err != nil {
		return nil, err
	}
	return &Feed{e, s.Sources, s.Sinks, s.Elector}, nil
}

// Start runs the feed in the background until ctx ends. It returns once every
// required source is complete and the sinks in this process have all of it; it
// does not wait for remote or leader-only sinks.
//
// If a required source fails first, or ctx ends, Start stops the feed and
// returns an error that says what it was waiting for.
func (f *Feed) Start(ctx context.Context) error { return f.engine.Start(ctx) }

// Warmup is [Feed.Run] for a replica that does not lead yet. It makes mgr.Add(feed)
// right for a controller-runtime manager, which calls Warmup on every replica and
// Start on its leader.
//
// Without an elector, the leader-only sinks wait for that call of Start, which then
// returns only when the feed has stopped. The end of either context stops it.
func (f *Feed) Warmup(ctx context.Context) error { return f.engine.Standby(ctx) }

// Wait returns when a started feed has stopped and all its goroutines have
// ended. The error is nil if the feed stopped because its context ended.
func (f *Feed) Wait() error { return f.engine.Wait() }

// Run is [Feed.Start], then [Feed.Wait].
func (f *Feed) Run(ctx context.Context) error {
	if err := f.Start(ctx); err != nil {
		return err
	}
	return f.Wait()
}

// Status returns the feed's current state. It works before and during the start.
func (f *Feed) Status() sink.Status { return f.engine.Status() }

// Sinks yields the feed's sinks by their names, so that a program can reach those
// that a config has made.
func (f *Feed) Sinks() iter.Seq2[string, sink.Sink] {
	return func(yield func(string, sink.Sink) bool) {
		for _, s := range f.sinks {
			if !yield(s.Name, s.Sink) {
				return
			}
		}
	}
}

// Watches returns the kinds that the feed asks its sources for.
func (f *Feed) Watches() []source.Watch { return f.engine.Watches() }

// Permissions returns the rights that the sinks and the elector need on an API
// server, beyond listing and watching [Feed.Watches].
func (f *Feed) Permissions() []source.Permission {
	permissions := f.engine.Permissions()
	if f.elector != nil {
		permissions = append(permissions, f.elector.Permissions()...)
	}
	return permissions
}

// ClusterPermissions returns all rights that the feed needs in each cluster, by
// the name of the [source.Cluster] that reads it: the source's own, and those of
// [Feed.Permissions] that name this source or none.
func (f *Feed) ClusterPermissions() map[string][]source.Permission {
	all := map[string][]source.Permission{}
	for _, s := range f.sources {
		cluster, ok := s.Source.(source.Cluster)
		if !ok {
			continue
		}
		all[s.Name] = cluster.Permissions(f.Watches())
		for _, p := range f.Permissions() {
			if p.Source == "" || p.Source == s.Name {
				all[s.Name] = append(all[s.Name], p)
			}
		}
	}
	return all
}
