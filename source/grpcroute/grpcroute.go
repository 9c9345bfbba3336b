// Package grpcroute turns GRPCRoutes into routes: one for each hostname and
// each match of each rule. Every route has [source.IngressValues.GRPC] set.
//
// A service and a method become the exact path /service/method, and a service
// alone the prefix /service. A method alone and regular expressions become the
// prefix /, which the [source.GRPCMatch] narrows.
//
// Defaults, faults, backends and filters are treated as in package httproute.
package grpcroute

import (
	"errors"
	"fmt"
	"regexp"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/internal/gatewayapi"
	"github.com/routefeed/routefeed/source/kinds"
)

// New returns the adapter for GRPCRoutes.
func New() source.Adapter { return source.NewAdapter(kinds.GRPCRoute, adapt) }

func adapt(obj *gatewayv1.GRPCRoute, d *source.Draft) error {
	count := 0
	for _, rule := range obj.Spec.Rules {
		count += max(len(rule.Matches), 1)
	}
	route := gatewayapi.NewRoute(d, obj.Namespace, &obj.Spec.CommonRouteSpec, obj.Spec.Hostnames, count)
	for i := range obj.Spec.Rules {
		addRule(&route, obj.Name, i, &obj.Spec.Rules[i])
	}
	return nil
}

func addRule(route *gatewayapi.Route, name string, index int, spec *gatewayv1.GRPCRouteRule) {
	r := route.Rule(index, spec.Name, len(spec.Matches))
	r.GRPC = true
	if len(spec.Matches) == 0 {
		r.Match(r.At, match(&r, r.At, &gatewayv1.GRPCRouteMatch{}))
	}
	for i := range spec.Matches {
		at := r.At.Child("matches").Index(i)
		r.Match(at, match(&r, at, &spec.Matches[i]))
	}
	backends := make([]gatewayv1.HTTPBackendRef, len(spec.BackendRefs))
	for i, ref := range spec.BackendRefs {
		backends[i] = gatewayv1.HTTPBackendRef{BackendRef: ref.BackendRef, Filters: asHTTP(ref.Filters)}
	}
	action := gatewayapi.Action{Filters: r.Filters(r.At, asHTTP(spec.Filters)), Targets: r.Targets(backends)}
	action.Filters = append(action.Filters, r.SessionPersistence(name, spec.SessionPersistence)...)
	r.Finish(action)
}

// asHTTP returns the filters as those of an HTTPRoute, which has all of them.
func asHTTP(filters []gatewayv1.GRPCRouteFilter) []gatewayv1.HTTPRouteFilter {
	all := make([]gatewayv1.HTTPRouteFilter, len(filters))
	for i, f := range filters {
		all[i] = gatewayv1.HTTPRouteFilter{
			Type:                   gatewayv1.HTTPRouteFilterType(f.Type),
			RequestHeaderModifier:  f.RequestHeaderModifier,
			ResponseHeaderModifier: f.ResponseHeaderModifier,
			RequestMirror:          f.RequestMirror,
			ExtensionRef:           f.ExtensionRef,
		}
	}
	return all
}

func match(r *gatewayapi.Rule, at *field.Path, m *gatewayv1.GRPCRouteMatch) source.IngressValues {
	g := &source.GRPCMatch{}
	if m.Method != nil {
		*g = method(r, at.Child("method"), m.Method)
	}
	v := source.IngressValues{Path: "/", PathType: source.PathPrefix, GRPC: g}
	switch {
	case g.Regexp || g.Service == "":
	case g.Method == "":
		v.Path = "/" + g.Service
	default:
		v.Path, v.PathType = "/"+g.Service+"/"+g.Method, source.PathExact
	}
	v.Headers = gatewayapi.Headers(r, at, m.Headers, func(h gatewayv1.GRPCHeaderMatch) gatewayapi.Condition {
		return gatewayapi.Condition{Type: string(ptr.Deref(h.Type, gatewayv1.GRPCHeaderMatchExact)), Name: string(h.Name), Value: h.Value}
	})
	return v
}

var (
	serviceSyntax = regexp.MustCompile(`^\.?[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*$`)
	methodSyntax  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func method(r *gatewayapi.Rule, at *field.Path, m *gatewayv1.GRPCMethodMatch) source.GRPCMatch {
	matchType := ptr.Deref(m.Type, gatewayv1.GRPCMethodMatchExact)
	if m.Service == nil && m.Method == nil {
		r.Check(at, errors.New("set a service, a method or both"))
	}
	if !r.Check(at.Child("type"), gatewayapi.OneOf(matchType, "Exact", "RegularExpression")) {
		return source.GRPCMatch{}
	}
	isRegexp := matchType == gatewayv1.GRPCMethodMatchRegularExpression
	part := func(name string, text *string, syntax *regexp.Regexp) string {
		if text == nil {
			return ""
		}
		switch at := at.Child(name); {
		case !r.Check(at, gatewayapi.Length(*text, gatewayapi.MaxPathLength)):
		case isRegexp:
			r.Check(at, gatewayapi.Pattern(*text))
		case !syntax.MatchString(*text):
			r.Check(at, fmt.Errorf("%q is no %s name; spell it as in the .proto file, or use the type RegularExpression", *text, name))
		}
		return *text
	}
	return source.GRPCMatch{Service: part("service", m.Service, serviceSyntax), Method: part("method", m.Method, methodSyntax), Regexp: isRegexp}
}
