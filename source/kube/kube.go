// Package kube is the source that follows a Kubernetes API server.
//
// It lists and watches each kind that the feed's plugins read, and keeps no
// objects itself. A kind whose CRD is absent has no objects until the CRD is
// installed, but no sink prunes on that account. The source only reads.
package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/hashicorp/go-multierror"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubeclient"
	"github.com/routefeed/routefeed/source"
)

// A Source delivers the objects of one cluster.
type Source struct {
	config              *rest.Config
	namespaces          []string
	referenceNamespaces []string
	selector            string
	resync              time.Duration
}

// An Option configures a [Source].
type Option func(*Source)

// WithNamespaces reads routes only from these namespaces. What they refer to,
// such as Gateways and Services, is still read everywhere. No names, or an
// empty one, means all namespaces.
func WithNamespaces(names ...string) Option {
	return func(s *Source) { s.namespaces = append(s.namespaces, names...) }
}

// WithReferenceNamespaces reads the namespaced kinds that routes refer to only
// from these namespaces, so that Roles there are enough. Objects elsewhere
// count as missing. No names, or an empty one, means all namespaces.
func WithReferenceNamespaces(names ...string) Option {
	return func(s *Source) { s.referenceNamespaces = append(s.referenceNamespaces, names...) }
}

// WithSelector reads only the routes whose labels match a selector in kubectl's
// syntax, such as "team=shop,tier!=internal". What they refer to needs no label.
func WithSelector(selector string) Option { return func(s *Source) { s.selector = selector } }

// WithResync lists every kind again at about this interval, and puts each
// object again. The default, zero, never does: watches miss nothing.
func WithResync(interval time.Duration) Option { return func(s *Source) { s.resync = interval } }

// New returns a source for the cluster of config. Mistakes in the config or the
// options are reported by Run.
//
// Where config leaves them at zero, QPS is 50, Burst is 300, and Timeout is 8
// seconds. Timeout is how long the server may take to answer at the start; it
// does not end watches.
func New(config *rest.Config, opts ...Option) *Source {
	s := &Source{}
	if config != nil {
		s.config = rest.CopyConfig(config)
	}
	for _, opt := range opts {
		opt(s)
	}
	s.namespaces, s.referenceNamespaces = distinct(s.namespaces), distinct(s.referenceNamespaces)
	return s
}

func distinct(namespaces []string) []string {
	if slices.Contains(namespaces, "") {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(namespaces)))
}

// Config returns a copy of the source's config, for plugins that write to the
// same cluster.
func (s *Source) Config() *rest.Config {
	if s.config == nil {
		return nil
	}
	return rest.CopyConfig(s.config)
}

// Namespaces returns the namespaces that routes are read from, or nil for all.
func (s *Source) Namespaces() []string { return slices.Clone(s.namespaces) }

// ReferenceNamespaces returns the namespaces that other kinds are read from, or
// nil for all.
func (s *Source) ReferenceNamespaces() []string { return slices.Clone(s.referenceNamespaces) }

// Permissions returns the least rights with which the source can deliver
// these kinds.
func (s *Source) Permissions(watches []source.Watch) []source.Permission {
	var rights []source.Permission
	for _, w := range watches {
		for _, namespace := range s.scopes(w) {
			rights = append(rights, source.Permission{Group: w.Kind.Group, Resource: w.Plural, Verbs: []string{"list", "watch"}, Namespace: namespace})
		}
	}
	return rights
}

// scopes returns the namespaces to read a kind from, where "" is the cluster.
func (s *Source) scopes(w source.Watch) []string {
	namespaces := s.referenceNamespaces
	if w.Routes {
		namespaces = s.namespaces
	}
	if w.ClusterScoped || len(namespaces) == 0 {
		return []string{""}
	}
	return namespaces
}

// Run implements [source.Source]. It fails within seconds if the server cannot
// be reached or rights are missing. Once every kind is complete it returns only
// when ctx ends, and reports trouble with [source.Health].
func (s *Source) Run(ctx context.Context, stream *source.Stream) error {
	selector, err := s.validate()
	if err != nil {
		return err
	}
	err = s.follow(ctx, stream, selector)
	if ctx.Err() != nil {
		return nil
	}
	return atServer(s.config.Host, err)
}

func (s *Source) validate() (labels.Selector, error) {
	var errs *multierror.Error
	if s.config == nil {
		errs = multierror.Append(errs, errors.New("the rest.Config is nil"))
	}
	for _, name := range distinct(slices.Concat(s.namespaces, s.referenceNamespaces)) {
		if problems := validation.IsDNS1123Label(name); len(problems) > 0 {
			errs = multierror.Append(errs, fmt.Errorf("namespace %q: %s", name, strings.Join(problems, "; ")))
		}
	}
	selector, err := labels.Parse(s.selector)
	if err != nil {
		errs = multierror.Append(errs, fmt.Errorf("label selector %q: %w", s.selector, err))
	}
	if s.resync < 0 {
		errs = multierror.Append(errs, fmt.Errorf("resync interval %s is negative", s.resync))
	}
	return selector, errs.ErrorOrNil()
}

func (s *Source) follow(ctx context.Context, stream *source.Stream, selector labels.Selector) error {
	server, err := kubeclient.Connect(s.config)
	if err != nil {
		return err
	}
	defer server.Close()
	logger := stream.Logger
	if logger == nil {
		logger = slog.Default()
	}
	// client-go's notes are debug output here: real trouble goes to Health.
	ctx = logr.NewContext(ctx, logr.FromSlogHandler(logger.Handler()).V(-int(slog.LevelDebug)))

	progress := newProgress(s.config.Host, stream.Send)
	var watchers []*watcher
	for _, watch := range stream.Watches {
		for _, namespace := range s.scopes(watch) {
			w := &watcher{
				Watch: watch, namespace: namespace, resync: s.resync,
				server: server, progress: progress, logger: logger,
				store: newStore(watch.Kind, stream.Send),
			}
			switch {
			case watch.Routes && watch.Inactive:
				w.store.selector = selector
			case watch.Routes:
				w.selector = selector.String()
			}
			progress.expect(w)
			watchers = append(watchers, w)
		}
	}
	if len(watchers) == 0 {
		stream.Send(source.Complete(source.Kind{}))
		return nil
	}
	if err := checkAccess(ctx, watchers); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range watchers {
		group.Go(func() error { return w.run(ctx) })
	}
	return group.Wait()
}

func atServer(host string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("API server %s: %w", host, err)
}
