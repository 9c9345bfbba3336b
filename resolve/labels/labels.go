// Package labels takes the targets of an object's routes from its labels, for
// platforms such as Nuclio, where a route leads to a function and not to the
// Service that the object names.
package labels

import (
	"errors"
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// The labels that Nuclio puts on its Ingresses.
const (
	NuclioFunction = "nuclio.io/function-name"
	NuclioCanary   = "nuclio.io/canary-function-name"
)

// The codes of this resolver's notes.
const (
	CodeUnlabeled source.Code = "unlabeled" // the object lacks the first label, and is left out
	CodeCanary    source.Code = "canary"    // the route only sets the weights of its primary
)

// An Option configures the resolver.
type Option func(*resolver)

// WithUnlabeled lets an object without the first label keep its routes and its
// own targets.
func WithUnlabeled() Option { return func(r *resolver) { r.keepUnlabeled = true } }

// New returns the resolver named "labels". It replaces the targets of every
// route but redirects with the values of the labels in keys, in that order, as
// targets of type [source.TargetName]. There must be at least one key.
//
// The first label is required: an object without it is left out, with a note.
// The others are optional. An empty value counts as none.
//
// Targets have the weight 1, except on an Ingress whose two targets come from
// the first two labels and that has an ingress-nginx canary: an Ingress with the
// same namespace, class, host and path and the canary annotation. The second
// target then gets the canary-weight and the first the rest, and the canary's
// own route is left out, so that the pair does not conflict.
func New(keys []string, opts ...Option) resolve.Resolver {
	r := &resolver{keys: slices.Clone(keys)}
	for _, opt := range opts {
		opt(r)
	}
	d := resolve.Description{Name: "labels", Stage: resolve.StageShape}
	if len(keys) > 1 {
		r.canaries = newCanaries(r.isPair)
		d.Inputs = []resolve.Dependency{r.canaries.byPlace}
	}
	return resolve.New(d, r.resolve)
}

// Nuclio returns the resolver for [NuclioFunction] and [NuclioCanary].
func Nuclio(opts ...Option) resolve.Resolver {
	return New([]string{NuclioFunction, NuclioCanary}, opts...)
}

type resolver struct {
	keys          []string
	keepUnlabeled bool
	canaries      *canaries // nil with a single key
}

func (r *resolver) resolve(o *resolve.Object) error {
	if len(r.keys) == 0 {
		return errors.New("no label keys are configured")
	}
	if len(o.Routes) == 0 {
		return nil
	}
	targets := r.targets(o.Origin)
	for i := range o.Routes {
		if route := &o.Routes[i]; targets != nil && !redirects(route) {
			replaceTargets(route, targets)
		}
	}
	if r.canaries != nil {
		r.canaries.resolve(o)
	}
	if targets == nil && !r.keepUnlabeled && len(o.Routes) > 0 {
		o.Routes = nil
		o.Findf(source.Note, CodeUnlabeled, "metadata.labels", "left out for lack of the label %q; add it to name the target", r.keys[0])
	}
	return nil
}

// targets returns the targets that the labels name, or nil without the first.
func (r *resolver) targets(origin *source.Origin) []source.Target {
	if origin.Labels.Get(r.keys[0]) == "" {
		return nil
	}
	var targets []source.Target
	for _, key := range r.keys {
		name := origin.Labels.Get(key)
		if name != "" && !slices.ContainsFunc(targets, func(t source.Target) bool { return t.Name == name }) {
			targets = append(targets, source.Target{
				Type: source.TargetName, Namespace: origin.Namespace, Name: name, Weight: 1, Field: "metadata.labels",
			})
		}
	}
	return targets
}

// isPair reports whether the labels name just a primary and its canary.
func (r *resolver) isPair(origin *source.Origin) bool {
	second := origin.Labels.Get(r.keys[1])
	if second == "" {
		return false
	}
	targets := r.targets(origin)
	return len(targets) == 2 && targets[1].Name == second
}

func redirects(route *source.IngressValues) bool {
	return slices.ContainsFunc(route.Filters, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.FromScheme == "" })
}

func replaceTargets(route *source.IngressValues, targets []source.Target) {
	for _, old := range route.Targets {
		for _, f := range old.Filters {
			if f.IsGuard() { // it must outlive its backend
				route.AddFilters(f)
			}
		}
	}
	route.Targets = slices.Clone(targets)
}
