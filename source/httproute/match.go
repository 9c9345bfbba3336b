package httproute

import (
	"fmt"
	"regexp"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/internal/gatewayapi"
)

func match(r *gatewayapi.Rule, at *field.Path, m *gatewayv1.HTTPRouteMatch) source.IngressValues {
	v := source.IngressValues{Path: "/", PathType: source.PathPrefix}
	if m.Path != nil {
		v.Path, v.PathType = path(r, at.Child("path"), m.Path)
	}
	v.Headers = gatewayapi.Headers(r, at, m.Headers, func(h gatewayv1.HTTPHeaderMatch) gatewayapi.Condition {
		return gatewayapi.Condition{Type: string(ptr.Deref(h.Type, gatewayv1.HeaderMatchExact)), Name: string(h.Name), Value: h.Value}
	})
	v.Query = gatewayapi.Query(r, at, m.QueryParams, func(q gatewayv1.HTTPQueryParamMatch) gatewayapi.Condition {
		return gatewayapi.Condition{Type: string(ptr.Deref(q.Type, gatewayv1.QueryParamMatchExact)), Name: string(q.Name), Value: q.Value}
	})
	if m.Method != nil {
		v.Method = string(*m.Method)
		r.Check(at.Child("method"), gatewayapi.OneOf(v.Method, gatewayapi.Methods...))
	}
	return v
}

func path(r *gatewayapi.Rule, at *field.Path, m *gatewayv1.HTTPPathMatch) (string, source.PathType) {
	value, pathType, check := ptr.Deref(m.Value, "/"), source.PathPrefix, literalPath
	switch matchType := ptr.Deref(m.Type, gatewayv1.PathMatchPathPrefix); matchType {
	case gatewayv1.PathMatchPathPrefix:
	case gatewayv1.PathMatchExact:
		pathType = source.PathExact
	case gatewayv1.PathMatchRegularExpression:
		pathType, check = source.PathRegexp, gatewayapi.Pattern
	default:
		r.Check(at.Child("type"), gatewayapi.OneOf(matchType, "Exact", "PathPrefix", "RegularExpression"))
		return value, pathType
	}
	if at = at.Child("value"); r.Check(at, gatewayapi.Length(value, gatewayapi.MaxPathLength)) {
		r.Check(at, check(value))
	}
	return value, pathType
}

var pathSyntax = regexp.MustCompile(`^(?:[-\w/.~!$&'()*+,;=:@]|%[[:xdigit:]]{2})*$`)

func literalPath(path string) error {
	if !pathSyntax.MatchString(path) {
		return fmt.Errorf("%q has a character that a path cannot hold; escape it with %%, or use the type RegularExpression", path)
	}
	return validate.Path(path)
}
