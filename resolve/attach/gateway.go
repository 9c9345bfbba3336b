package attach

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	controllers = resolve.NewInput(kinds.GatewayClass, func(c *gatewayv1.GatewayClass) (string, bool) {
		return string(c.Spec.ControllerName), true
	})
	classParameters = resolve.NewInput(kinds.GatewayClass, func(c *gatewayv1.GatewayClass) (source.Kind, bool) {
		p := ptr.Deref(c.Spec.ParametersRef, gatewayv1.ParametersReference{})
		return source.Kind{Group: string(p.Group), Kind: string(p.Kind)}, c.Spec.ParametersRef != nil
	})
	gatewaySpecs = resolve.NewInput(kinds.Gateway, trimGateway)
)

type gatewaySpec struct {
	class      string
	listeners  []listenerSpec
	addresses  []Address
	parameters *gatewayv1.LocalParametersReference
	sets       gatewayv1.ListenerNamespaces
	tls        gatewayv1.GatewayTLSConfig
}

func trimGateway(g *gatewayv1.Gateway) (*gatewaySpec, bool) {
	spec := &gatewaySpec{
		class:     string(g.Spec.GatewayClassName),
		listeners: trimListeners(g.Spec.Listeners),
		tls:       ptr.Deref(g.Spec.TLS, gatewayv1.GatewayTLSConfig{}),
	}
	for _, a := range g.Spec.Addresses {
		spec.addresses = append(spec.addresses, Address{string(ptr.Deref(a.Type, gatewayv1.IPAddressType)), a.Value})
	}
	if g.Spec.Infrastructure != nil {
		spec.parameters = g.Spec.Infrastructure.ParametersRef
	}
	if allowed := g.Spec.AllowedListeners; allowed != nil && allowed.Namespaces != nil {
		spec.sets = *allowed.Namespaces
	}
	return spec, true
}

func (r *resolver) resolveGateway(o *resolve.Object) {
	const classField = "spec.gatewayClassName"
	spec, ok := gatewaySpecs.Get(o, o.Origin.Namespace, o.Origin.Name)
	if !ok {
		return
	}
	controller, found := controllers.Get(o, "", spec.class)
	g := &Gateway{Gateway: o.Origin.Ref, Class: spec.class, Controller: controller}
	switch {
	case found && !r.filter.Selects(g.Class, controller), !r.filter.MaySelect(g.Class):
		exclude(o, g, classField)
		return
	case found, r.filter.Names(g.Class):
	case controllers.Assumed(o):
		o.Findf(source.Note, source.CodeAssumed, classField, "GatewayClass %q is assumed to exist; add it to the files to check it", g.Class)
	default:
		g.refuse(o, source.CodeNotAttached, classField, fails(gatewayv1.GatewayReasonPending,
			fmt.Sprintf("GatewayClass %q does not exist; create it or name another class", g.Class)))
	}
	if why := r.refusalOfClass(o, g.Class); why != "" {
		g.refuse(o, source.CodeNotAttached, classField, fails(gatewayv1.GatewayReasonInvalidParameters, fmt.Sprintf("GatewayClass %q is not accepted: %s", g.Class, why)))
	}
	if p := spec.parameters; p != nil {
		if why := r.refusalOf(source.Kind{Group: string(p.Group), Kind: string(p.Kind)}); why != "" {
			g.refuse(o, source.CodeInvalid, "spec.infrastructure.parametersRef", fails(gatewayv1.GatewayReasonInvalidParameters, why))
		}
	}
	g.Addresses = spec.addresses
	g.setTLS(o, spec.tls)
	ports := portMap{}
	r.addListeners(o, g, spec.listeners, ports.merge(g.Gateway, spec.listeners))
	g.admitSets(o, spec.sets, ports)
	g.publish(o)
}

// refusalOf says why parameters of a kind are refused, or nothing.
func (r *resolver) refusalOf(kind source.Kind) string {
	if !r.checkParameters || slices.Contains(r.parameters, kind) {
		return ""
	}
	return fmt.Sprintf("this controller takes no parameters of the kind %s; remove the reference", kind)
}

func (r *resolver) refusalOfClass(o *resolve.Object, class string) string {
	if kind, ok := classParameters.Get(o, "", class); ok {
		return r.refusalOf(kind)
	}
	return ""
}

func (g *Gateway) refuse(o *resolve.Object, code source.Code, field string, c Condition) {
	g.refusal = &c
	o.Findf(source.Error, code, field, "%s", c.Message).Reason = c.Reason
}

func exclude(o *resolve.Object, g *Gateway, field string) {
	g.Excluded = true
	GatewayFact.Set(&o.Facts, g)
	selection.Exclude(o)
	o.Findf(source.Note, source.CodeNotAttached, field, "this feed does not serve the GatewayClass %q", g.Class)
}
