// Package streamroute turns TLSRoutes, TCPRoutes and UDPRoutes into routes, which
// the feed publishes as [source.StreamRoute].
//
// The adapters apply the rules of each API version, so an object means the same
// in a file as in a cluster. A backend that cannot be used stays as an invalid
// target, so that its share of the connections is refused rather than sent
// elsewhere.
package streamroute

import (
	"errors"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/internal/gatewayapi"
	"github.com/routefeed/routefeed/source/kinds"
)

// TLS returns the adapter for TLSRoutes, which gives a route for each hostname.
func TLS() source.Adapter {
	return source.NewAdapter(kinds.TLSRoute, func(obj *gatewayv1.TLSRoute, d *source.Draft) error {
		route := gatewayapi.NewTLSRoute(d, obj.Namespace, &obj.Spec.CommonRouteSpec, obj.Spec.Hostnames)
		if len(obj.Spec.Hostnames) == 0 && d.Origin.Version != "v1alpha2" {
			route.Check(field.Spec.Child("hostnames"), errors.New("the list is empty; name the servers that the route is for"))
			return nil
		}
		addRules(&route, source.ProtocolTLS, obj.Spec.Rules)
		return nil
	})
}

// TCP returns the adapter for TCPRoutes.
func TCP() source.Adapter {
	return source.NewAdapter(kinds.TCPRoute, func(obj *gatewayv1.TCPRoute, d *source.Draft) error {
		route := gatewayapi.NewRoute(d, obj.Namespace, &obj.Spec.CommonRouteSpec, nil, 1)
		addRules(&route, source.ProtocolTCP, obj.Spec.Rules)
		return nil
	})
}

// UDP returns the adapter for UDPRoutes.
func UDP() source.Adapter {
	return source.NewAdapter(kinds.UDPRoute, func(obj *gatewayv1.UDPRoute, d *source.Draft) error {
		route := gatewayapi.NewRoute(d, obj.Namespace, &obj.Spec.CommonRouteSpec, nil, 1)
		addRules(&route, source.ProtocolUDP, obj.Spec.Rules)
		return nil
	})
}

// addRules takes the several rules that v1alpha2 allows. They have no matches,
// so each but the first loses a conflict.
func addRules[R gatewayv1.TLSRouteRule | gatewayv1.TCPRouteRule | gatewayv1.UDPRouteRule](route *gatewayapi.Route, protocol source.Protocol, rules []R) {
	if len(rules) == 0 {
		route.Check(field.Spec.Child("rules"), errors.New("the list is empty; add a rule"))
	}
	match := source.IngressValues{Stream: &source.StreamMatch{Protocol: protocol}}
	for i := range rules {
		spec := gatewayv1.TCPRouteRule(rules[i])
		r := route.Rule(i, spec.Name, 1)
		r.Match(r.At, match)
		if len(spec.BackendRefs) == 0 { // which keeps the route, so that no other gets its connections
			route.Refuse(r.At.Child("backendRefs"), "the list is empty, so every connection is refused; add a backend")
		}
		refs := make([]gatewayv1.HTTPBackendRef, len(spec.BackendRefs))
		for j, ref := range spec.BackendRefs {
			refs[j].BackendRef = ref
		}
		r.Finish(gatewayapi.Action{Targets: r.Targets(refs)})
	}
}
