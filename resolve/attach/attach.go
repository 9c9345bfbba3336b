// Package attach decides which listeners of which Gateways serve a route. It
// works from the specs of GatewayClasses, Gateways, ListenerSets and Namespaces,
// and never from a status that another controller wrote.
//
// Each Gateway and ListenerSet is resolved once, into an entry item for every
// listener that is accepted. Routes read that outcome. What a
// status reporter needs is in the facts [ClassFact], [GatewayFact] and
// [ParentsFact].
package attach

import (
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/intern"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An Option configures the resolver. With several filters, a Gateway is served
// if any of them selects it.
type Option func(*resolver)

// WithClasses serves only the Gateways of the named classes, whether or not these
// have a GatewayClass.
func WithClasses(names ...string) Option {
	return func(r *resolver) { r.filter.Classes = append(r.filter.Classes, names...) }
}

// WithControllers serves only the Gateways whose class has one of these controller names.
func WithControllers(names ...string) Option {
	return func(r *resolver) { r.filter.Controllers = append(r.filter.Controllers, names...) }
}

// WithParameterKinds rejects, with the reason InvalidParameters, a Gateway or a class
// whose parametersRef is of none of these kinds, and also listeners with tls.options. The program that
// implements the Gateways sets it, without arguments if it takes no parameters.
// Otherwise parameters are left to whichever controller does.
func WithParameterKinds(known ...source.Kind) Option {
	return func(r *resolver) { r.checkParameters, r.parameters = true, append(r.parameters, known...) }
}

// WithRouteKinds lets further kinds, besides HTTPRoute and GRPCRoute, attach to
// HTTP and HTTPS listeners.
func WithRouteKinds(more ...source.Kind) Option {
	return func(r *resolver) { r.routeKinds = append(r.routeKinds, more...) }
}

// WithSharedHostnames lets HTTPRoutes and GRPCRoutes serve the same hostname on one
// listener, as some gateways do. By the Gateway API, only the older is accepted.
func WithSharedHostnames() Option { return func(r *resolver) { r.shareHostnames = true } }

type resolver struct {
	options         []Option
	filter          selection.Filter
	routeKinds      []source.Kind
	parameters      []source.Kind
	checkParameters bool
	shareHostnames  bool
	standIns        intern.Table[standIn, *parent]
}

// New returns the resolver named "attach". Without options it serves all Gateways.
func New(opts ...Option) resolve.Resolver {
	r := &resolver{routeKinds: []source.Kind{kinds.HTTPRoute.Kind, kinds.GRPCRoute.Kind}}
	for _, opt := range opts {
		opt(r)
	}
	r.options = opts
	return r
}

func (r *resolver) Describe() resolve.Description {
	inputs := []resolve.Dependency{
		controllers, classParameters, selection.Namespaces, gatewaySpecs, setSpecs, setsByGateway, hosts, acceptedSets, gatewayParents, setParents,
	}
	if !r.shareHostnames {
		inputs = append(inputs, grpcByParent, httpClaims, grpcClaims)
	}
	return resolve.Description{
		Name:     "attach",
		Stage:    resolve.StageAttach,
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.GatewayClass, kinds.Gateway, kinds.ListenerSet},
	}
}

// ForControllers implements [resolve.Narrower].
func (r *resolver) ForControllers(names []string) resolve.Resolver {
	options := append(slices.Clip(r.options), WithParameterKinds())
	if r.filter.SelectsAll() {
		options = append(options, WithControllers(names...))
	}
	return New(options...)
}

func (r *resolver) Resolve(o *resolve.Object) error {
	switch {
	case o.Binding != nil && o.Binding.Gateways:
		r.resolveRoute(o)
	case o.Is(kinds.Gateway):
		r.resolveGateway(o)
	case o.Is(kinds.ListenerSet):
		r.resolveSet(o)
	case o.Is(kinds.GatewayClass):
		if controller, ok := controllers.Get(o, "", o.Origin.Name); ok {
			class := Class{Controller: controller, Excluded: !r.filter.Selects(o.Origin.Name, controller)}
			if !class.Excluded {
				class.Refusal = r.refusalOfClass(o, o.Origin.Name)
			}
			if class.Refusal != "" {
				o.Findf(source.Error, source.CodeInvalid, "spec.parametersRef", "%s", class.Refusal).Reason = string(gatewayv1.GatewayClassReasonInvalidParameters)
			}
			ClassFact.Set(&o.Facts, class)
		}
	}
	return nil
}
