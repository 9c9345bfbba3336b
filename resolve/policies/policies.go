// Package policies attaches the objects of a policy kind to routes, with the
// precedence and the status that all such kinds share.
//
// An object applies where a filter's extensionRef names it, and to what its
// spec.targetRefs name in its own namespace: a routing object or one named rule
// of it, a Service, a Gateway or a ListenerSet or one listener of it.
//
// Guards add up, so a route cannot lift its Gateway's. Of tuning of one type the
// nearest wins: the route's own filter, its rule, its object, its listener, its
// Gateway. Of two policies of one type on the very same target, the older wins.
// An object that is wrong is an invalid policy wherever it applies, and as a
// guard refuses there.
package policies

import (
	"fmt"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Kind is a kind of object whose spec, without its targetRefs, decodes as an S.
// A field that an S lacks makes the object invalid, since it might restrict.
type Kind[S any] struct {
	// Name is that of the resolver.
	Name     string
	Resource source.Resource
	// Types are all that Filters can give.
	Types []source.PolicyKind
	// Filters returns the policies of one object, made with from. It must be pure.
	// Its error names the field, and makes the object invalid.
	Filters func(spec S, from source.Extension) ([]source.Filter, error)
	// Routes are the kinds beside Ingress and those of the Gateway API that the status
	// should know as targets.
	Routes []source.Resource
}

// Of returns the resolver for a kind whose spec is the value of one policy.
func Of[T fmt.Stringer](name string, r source.Resource, t source.PolicyType[T]) resolve.Resolver {
	return Kind[T]{
		Name: name, Resource: r, Types: []source.PolicyKind{t.PolicyKind},
		Filters: func(spec T, from source.Extension) ([]source.Filter, error) {
			return []source.Filter{t.Filter(from, spec)}, nil
		},
	}.Resolver()
}

// Resolver returns the resolver that attaches the kind's objects. The kind is its
// only subject, and sink/status writes each object's status.
func (k Kind[S]) Resolver() resolve.Resolver {
	r := &resolver{resource: k.Resource, types: k.Types, usedFact: source.NewAttachment[usage]("policies of " + k.Name)}
	r.definitions = resolve.NewInput(k.Resource, k.define)
	r.byTarget = resolve.NewIndex(r.definitions, (*definition).keys)
	inputs := []resolve.Dependency{r.byTarget, gateways, listenerSets}
	for _, kind := range append([]source.Resource{kinds.Ingress, kinds.HTTPRoute, kinds.GRPCRoute, kinds.TLSRoute, kinds.TCPRoute, kinds.UDPRoute}, k.Routes...) {
		input := resolve.NewResolvedInput(kind, func(d *source.Draft) (usage, bool) { return r.usedFact.Get(d.Facts) })
		users := users{kind.Kind, input, resolve.NewIndex(input, func(u usage) []string { return u.keys })}
		r.users, inputs = append(r.users, users), append(inputs, users.index)
	}
	// It comes after the dialects, and before the Secrets are loaded.
	late := resolve.New(resolve.Description{Name: k.Name + "-late", Stage: resolve.StageFinish + 2, Inputs: []resolve.Dependency{r.byTarget}}, r.attachLate)
	return twice{resolve.New(resolve.Description{
		Name:     k.Name,
		Stage:    resolve.StageCheck - 1, // the targets are final, and the references yet to be checked
		Inputs:   inputs,
		Subjects: []source.Resource{k.Resource},
	}, r.resolve), late}
}

type resolver struct {
	resource    source.Resource
	types       []source.PolicyKind
	definitions *resolve.Input[*definition]
	byTarget    *resolve.Index[*definition]
	usedFact    source.Attachment[usage]
	users       []users
}

func (r *resolver) resolve(o *resolve.Object) error {
	if !o.Is(r.resource) {
		r.attach(o)
	} else if d, ok := r.definitions.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
		r.report(o, d)
	}
	return nil
}
