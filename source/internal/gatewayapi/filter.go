package gatewayapi

import (
	"errors"
	"fmt"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
)

// A filterType describes one member of the union that a filter is.
type filterType struct {
	name    gatewayv1.HTTPRouteFilterType
	member  string
	isSet   bool
	grpc    bool // GRPCRoutes have it too
	repeats bool
}

func filterTypes(f *gatewayv1.HTTPRouteFilter) [8]filterType {
	return [...]filterType{
		{name: gatewayv1.HTTPRouteFilterRequestHeaderModifier, member: "requestHeaderModifier", isSet: f.RequestHeaderModifier != nil, grpc: true},
		{name: gatewayv1.HTTPRouteFilterResponseHeaderModifier, member: "responseHeaderModifier", isSet: f.ResponseHeaderModifier != nil, grpc: true},
		{name: gatewayv1.HTTPRouteFilterRequestMirror, member: "requestMirror", isSet: f.RequestMirror != nil, grpc: true, repeats: true},
		{name: gatewayv1.HTTPRouteFilterExtensionRef, member: "extensionRef", isSet: f.ExtensionRef != nil, grpc: true, repeats: true},
		{name: gatewayv1.HTTPRouteFilterRequestRedirect, member: "requestRedirect", isSet: f.RequestRedirect != nil},
		{name: gatewayv1.HTTPRouteFilterURLRewrite, member: "urlRewrite", isSet: f.URLRewrite != nil},
		{name: gatewayv1.HTTPRouteFilterCORS, member: "cors", isSet: f.CORS != nil},
		{name: gatewayv1.HTTPRouteFilterExternalAuth, member: "externalAuth", isSet: f.ExternalAuth != nil},
	}
}

// Filters converts the filters of the rule or the backend at owner.
func (r *Rule) Filters(owner *field.Path, filters []gatewayv1.HTTPRouteFilter) []source.Filter {
	if len(filters) == 0 {
		return nil
	}
	list := owner.Child("filters")
	if !r.Limit(list, len(filters)) {
		return nil
	}
	all := make([]source.Filter, len(filters))
	for i := range filters {
		all[i] = r.filter(list.Index(i), &filters[i], filters[:i])
	}
	if slices.ContainsFunc(all, func(f source.Filter) bool { return f.Redirect != nil }) &&
		slices.ContainsFunc(all, func(f source.Filter) bool { return f.Rewrite != nil }) {
		r.Incompatible(list, "RequestRedirect and URLRewrite exclude each other; remove one")
	}
	return all
}

func (r *Rule) filter(at *field.Path, f *gatewayv1.HTTPRouteFilter, earlier []gatewayv1.HTTPRouteFilter) source.Filter {
	if f.Type == "" {
		r.Check(at.Child("type"), errors.New("set the filter's type"))
		return source.Filter{}
	}
	types := filterTypes(f)
	i := slices.IndexFunc(types[:], func(t filterType) bool { return t.name == f.Type && (t.grpc || !r.GRPC) })
	if i >= 0 && f.Type == gatewayv1.HTTPRouteFilterExternalAuth {
		return r.externalAuth(at, f.ExternalAuth)
	}
	if i < 0 {
		return r.unread(at, gatewayv1.RouteReasonUnsupportedValue, source.Extension{Group: gatewayv1.GroupName, Kind: string(f.Type)})
	}
	for _, other := range types {
		if other.isSet && other.name != f.Type {
			r.Check(at.Child(other.member), fmt.Errorf("a filter of type %s cannot have %s; make that a filter of its own", f.Type, other.member))
		}
	}
	own := types[i]
	if !own.repeats && slices.ContainsFunc(earlier, func(e gatewayv1.HTTPRouteFilter) bool { return e.Type == f.Type }) {
		r.Incompatible(at, fmt.Sprintf("a filter of type %s cannot be repeated; merge them", f.Type))
	}
	if !own.isSet {
		r.Check(at, fmt.Errorf("a filter of type %s needs %s", f.Type, own.member))
		return source.Filter{}
	}
	return r.member(at.Child(own.member), f)
}

// member converts the member of f that its type names, and that is set.
func (r *Rule) member(at *field.Path, f *gatewayv1.HTTPRouteFilter) source.Filter {
	switch f.Type {
	case gatewayv1.HTTPRouteFilterRequestHeaderModifier:
		return source.Filter{RequestHeaders: r.headerFilter(at, f.RequestHeaderModifier)}
	case gatewayv1.HTTPRouteFilterResponseHeaderModifier:
		return source.Filter{ResponseHeaders: r.headerFilter(at, f.ResponseHeaderModifier)}
	case gatewayv1.HTTPRouteFilterRequestMirror:
		return source.Filter{Mirror: r.mirror(at, f.RequestMirror)}
	case gatewayv1.HTTPRouteFilterRequestRedirect:
		return source.Filter{Redirect: r.redirect(at, f.RequestRedirect)}
	case gatewayv1.HTTPRouteFilterURLRewrite:
		return source.Filter{Rewrite: &source.Rewrite{Host: r.host(at, f.URLRewrite.Hostname), Path: r.path(at, f.URLRewrite.Path)}}
	case gatewayv1.HTTPRouteFilterCORS:
		return source.Filter{CORS: r.cors(at, f.CORS)}
	default:
		ref := f.ExtensionRef
		return r.unread(at, gatewayv1.RouteReasonInvalidKind,
			source.Extension{Group: string(ref.Group), Kind: string(ref.Kind), Name: string(ref.Name)})
	}
}

func (r *Rule) unread(at *field.Path, reason gatewayv1.RouteConditionReason, e source.Extension) source.Filter {
	return r.route.d.Unread(at.String(), string(reason), e)
}
