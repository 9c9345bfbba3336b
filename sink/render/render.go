// Package render keeps an Ingress in the cluster for each object of some kinds,
// with the object's routes as its rules and the object as its controller.
//
// It writes only to Ingresses that bear its mark, and takes their routes out of
// the feed, where the objects' own stand already. While an object is invalid,
// its Ingress stays as it is. An Ingress is deleted only once the API server
// itself has confirmed what the feed says of its object.
package render

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An Option configures a [Renderer].
type Option func(*Renderer)

// WithOwner sets the name in the renderer's mark in place of "default": a DNS
// label of up to 40 characters.
// Renderers that see the same objects need different owners.
func WithOwner(owner string) Option { return func(r *Renderer) { r.owner = owner } }

// WithTakeOver also deletes the Ingresses that were rendered under another
// selector, other classes or other paths, and that these leave out. By default they
// stay, with a finding, since the new settings may be a slip.
func WithTakeOver() Option { return func(r *Renderer) { r.takeOver = true } }

// WithSource names the source that reads the cluster, in a feed that has several
// clusters. Objects from files are never rendered.
func WithSource(name string) Option { return func(r *Renderer) { r.scope.Source = name } }

// WithNamespaces confines the renderer, and the rights that it needs, to these
// namespaces. No names means all.
func WithNamespaces(names ...string) Option {
	return func(r *Renderer) { r.scope.Namespaces = append(r.scope.Namespaces, names...) }
}

// A Renderer is both a resolver and a leader-only sink. Add it to a feed as a
// sink, and add an adapter for each of its kinds.
type Renderer struct {
	owner    string
	scope    kubewrite.Scope
	takeOver bool

	client    *kubewrite.Client
	parents   []*parentKind
	ingresses *resolve.Input[found]
	fact      source.Attachment[verdict]
}

// New returns a renderer of the objects of some namespaced kinds, for the
// cluster of config. It contacts nothing.
//
// An adapter's TemplateFact, of package custom, gives the Ingress its name,
// class, labels and annotations. Without one it is named after its object.
func New(config *rest.Config, resources []source.Resource, opts ...Option) (*Renderer, error) {
	r := &Renderer{client: kubewrite.New(config, "routefeed-render")}
	for _, opt := range opts {
		opt(r)
	}
	r.owner = cmp.Or(r.owner, "default")
	if err := validate.Owner(r.owner); err != nil {
		return nil, fmt.Errorf("owner: %w", err)
	}
	if len(resources) == 0 {
		return nil, errors.New("resources: name at least one kind to render")
	}
	r.fact = source.NewAttachment[verdict](r.name())
	r.ingresses = resolve.NewInput(kinds.Inactive(kinds.Ingress), r.trim)
	for i, resource := range resources {
		switch {
		case resource.Kind == kinds.Ingress.Kind:
			return nil, fmt.Errorf("resources[%d]: Ingresses cannot be rendered from Ingresses", i)
		case resource.ClusterScoped:
			return nil, fmt.Errorf("resources[%d]: %s has no namespace to put an Ingress in", i, resource.Kind)
		case r.parentKind(resource.Kind) != nil:
			return nil, fmt.Errorf("resources[%d]: %s is named twice", i, resource.Kind)
		}
		r.parents = append(r.parents, newParentKind(resource, r.fact))
	}
	return r, nil
}

// name tells apart the renderers of a feed with several owners or clusters.
func (r *Renderer) name() string { return path.Join("render", r.owner, r.scope.Source) }

func (r *Renderer) parentKind(kind source.Kind) *parentKind {
	if i := slices.IndexFunc(r.parents, func(k *parentKind) bool { return k.resource.Kind == kind }); i >= 0 {
		return r.parents[i]
	}
	return nil
}

// Needs implements [sink.Needer].
func (r *Renderer) Needs() sink.Needs {
	rights := r.scope.Allow(kinds.Ingress, "get", "create", "patch", "delete")
	for _, k := range r.parents {
		rights = append(rights, r.scope.Allow(k.resource, "get")...)
	}
	return sink.Needs{Items: []source.ItemType{jobItem}, LeaderOnly: true, Permissions: rights}
}
