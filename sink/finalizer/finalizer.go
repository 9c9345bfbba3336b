// Package finalizer keeps an object in its cluster for as long as a remote sink
// may have its routes.
//
// An object's routes are held back from remote sinks until it bears the
// finalizer. The finalizer is removed once the object has no routes to serve and
// every remote sink has dropped them. The object itself is all the state there
// is, so this holds across restarts and changes of leader.
package finalizer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// prefix is a stored format. Objects that bear an old name are never released.
const prefix = "routefeed/routes-v1."

// scopesPrefix starts the annotation that lists the narrowed feeds which have
// served an object. It is a stored format too.
const scopesPrefix = "routefeed/scopes-v1."

// An Option configures a [Finalizer].
type Option func(*Finalizer)

// WithOwner sets the last part of the finalizer's name, in place of "default":
// a DNS label of up to 40 characters. Feeds that see the same objects need
// different owners.
func WithOwner(owner string) Option { return func(f *Finalizer) { f.owner = owner } }

// WithKinds sets the kinds that get the finalizer, in place of Ingresses alone.
// The routes of other kinds go to remote sinks without one.
func WithKinds(resources ...source.Resource) Option {
	return func(f *Finalizer) { f.resources = slices.Clone(resources) }
}

// WithSource names the source that reads the cluster, in a feed that has several
// clusters. Objects from files never get a finalizer.
func WithSource(name string) Option { return func(f *Finalizer) { f.scope.Source = name } }

// WithNamespaces confines the finalizer, and the rights that it needs, to these
// namespaces. No names means all.
func WithNamespaces(names ...string) Option {
	return func(f *Finalizer) { f.scope.Namespaces = append(f.scope.Namespaces, names...) }
}

// WithUninstall removes the finalizer from every object at once, and holds nothing
// back. Run it before taking the plugin out of a feed.
func WithUninstall() Option { return func(f *Finalizer) { f.uninstall = true } }

// WithTakeOver also releases the objects that got the finalizer under another
// selector or other classes, and that these leave out. By default they keep it
// until they are deleted, with a finding, since the new settings may be a slip.
func WithTakeOver() Option { return func(f *Finalizer) { f.takeOver = true } }

// A Finalizer is both a resolver and a leader-only sink. Add it to a feed as a
// sink.
type Finalizer struct {
	owner     string
	scope     kubewrite.Scope
	resources []source.Resource
	uninstall bool
	takeOver  bool

	name   string
	fact   source.Attachment[edit]
	client *kubewrite.Client
	kinds  map[source.Kind]*watched
}

// New returns a finalizer for the cluster of config. It contacts nothing.
func New(config *rest.Config, opts ...Option) (*Finalizer, error) {
	f := &Finalizer{client: kubewrite.New(config, "routefeed-finalizer"), kinds: map[source.Kind]*watched{}}
	for _, opt := range opts {
		opt(f)
	}
	f.owner = cmp.Or(f.owner, "default")
	if err := validate.Owner(f.owner); err != nil {
		return nil, fmt.Errorf("owner: %w", err)
	}
	f.name = prefix + f.owner
	f.fact = source.NewAttachment[edit](f.id())
	if len(f.resources) == 0 {
		f.resources = []source.Resource{kinds.Ingress}
	}
	for _, r := range f.resources {
		f.kinds[r.Kind] = watch(r, f.name)
	}
	return f, nil
}

// Name returns the finalizer as it appears in an object's metadata.
func (f *Finalizer) Name() string { return f.name }

// Needs implements [sink.Needer].
func (f *Finalizer) Needs() sink.Needs {
	needs := sink.Needs{Items: []source.ItemType{sink.ReportItem}, Deliveries: true, LeaderOnly: true}
	for _, r := range f.resources {
		needs.Permissions = append(needs.Permissions, f.scope.Allow(r, "patch")...)
	}
	return needs
}

// Apply implements [sink.Sink].
func (f *Finalizer) Apply(ctx context.Context, b *sink.Batch) error {
	return f.client.Apply(ctx, b, func(ctx context.Context, c *sink.Change) error {
		e, due := f.due(c.New)
		if done, wasDue := f.due(c.Old); !due || wasDue && done.ResourceVersion == e.ResourceVersion {
			return nil
		}
		o := c.Origin
		fields := map[string]any{"finalizers": e.Finalizers}
		if key := scopesPrefix + f.owner; e.Scopes != "" {
			fields["annotations"] = map[string]any{key: e.Scopes}
		} else if o.Annotations.Has(key) {
			fields["annotations"] = map[string]any{key: nil}
		}
		wrote, err := f.client.PatchMetadata(ctx, f.kinds[o.GroupKind()].resource, o, e.ResourceVersion, fields)
		if wrote && !e.Add {
			b.Logger.Info("removed the finalizer", "object", o.String())
		}
		return err
	})
}

// due returns the edit in a report, if it is time to make it.
func (f *Finalizer) due(item source.Item) (edit, bool) {
	report, ok := item.(*sink.Report)
	if !ok {
		return edit{}, false
	}
	e, ok := f.fact.Get(report.Facts)
	waiting := slices.ContainsFunc(report.Deliveries, func(d sink.Delivery) bool { return d.Remote && d.State != sink.Taken })
	return e, ok && (e.Add || f.uninstall || !waiting)
}
