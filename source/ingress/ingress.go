// Package ingress turns Ingresses into routes: one for each path of each rule,
// and one for each host that the default backend covers.
//
// Files bypass the API server, so the adapter applies its rules too. A bad host
// drops its rule and a bad path drops itself, each with a finding. A bad backend
// stays as an invalid target, so that its requests fail rather than go elsewhere.
package ingress

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// WrittenPath is a route's path as the Ingress spells it, for resolvers that
// read paths as regular expressions. Only paths that look like a pattern or
// that normalising changes have it: for all others, it is the route's Path.
//
// The note on an ImplementationSpecific path that looks like a pattern has the
// code [source.CodeAmbiguous], and the route's Field followed by ".path".
var WrittenPath = source.NewAttachment[string]("ingress/written-path")

// An Option configures the adapter.
type Option func(*adapter)

// WithTargets takes the targets of all of an Ingress's routes from names, not
// from its backends. Each name that is not empty becomes a target of type
// [source.TargetName] and weight 1.
//
// No name means "ignore this Ingress" and is no error: it has no routes and no
// findings. After an error or a panic the Ingress has its routes, and those that
// it had, with invalid targets, so that their requests go to no other object.
//
// The function is called when the Ingress's spec, labels or annotations change,
// and must depend on nothing else. It must be safe for concurrent use, and must
// not change or keep the Ingress.
func WithTargets(names func(*networkingv1.Ingress) ([]string, error)) Option {
	return func(a *adapter) { a.names = names }
}

// New returns the adapter for Ingresses.
func New(opts ...Option) source.Adapter {
	var a adapter
	for _, opt := range opts {
		opt(&a)
	}
	return source.NewAdapter(kinds.Ingress, a.adapt)
}

type adapter struct {
	names func(*networkingv1.Ingress) ([]string, error)
}

func (a adapter) adapt(ing *networkingv1.Ingress, d *source.Draft) error {
	c := converter{d: d, namespace: ing.Namespace}
	ignored := false
	defer func() { // also after a failure, when the feed closes these routes
		if !ignored {
			c.convert(&ing.Spec)
		}
	}()
	if a.names != nil {
		names, err := a.names(ing)
		if err != nil {
			return fmt.Errorf("find targets: %w", err)
		}
		c.named = namedTargets(ing.Namespace, names)
		ignored = len(c.named) == 0
	}
	return nil
}

func namedTargets(namespace string, names []string) []source.Target {
	targets := make([]source.Target, 0, len(names))
	for _, name := range names {
		if name != "" {
			targets = append(targets, source.Target{Type: source.TargetName, Namespace: namespace, Name: name, Weight: 1})
		}
	}
	return slices.Clip(targets)
}
