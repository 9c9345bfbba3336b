package gatewayapi

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

func (r *Rule) redirect(at *field.Path, f *gatewayv1.HTTPRequestRedirectFilter) *source.Redirect {
	redirect := &source.Redirect{
		Status: ptr.Deref(f.StatusCode, http.StatusFound),
		Host:   r.host(at, f.Hostname),
		Path:   r.path(at, f.Path),
	}
	if f.Scheme != nil {
		redirect.Scheme = *f.Scheme
		r.Check(at.Child("scheme"), OneOf(redirect.Scheme, "http", "https"))
	}
	if f.Port != nil {
		redirect.Port = *f.Port
		r.Check(at.Child("port"), validate.Port(redirect.Port))
	}
	switch redirect.Status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	default:
		r.Check(at.Child("statusCode"), fmt.Errorf("%d is not supported; use one of 301, 302, 303, 307, 308", redirect.Status))
	}
	return redirect
}

// host converts the hostname of a redirect or a rewrite.
func (r *Rule) host(filter *field.Path, name *gatewayv1.PreciseHostname) string {
	if name == nil {
		return ""
	}
	r.Check(filter.Child("hostname"), validate.Name(string(*name)))
	return string(*name)
}

// path converts the path of a redirect or a rewrite.
func (r *Rule) path(filter *field.Path, m *gatewayv1.HTTPPathModifier) *source.PathRewrite {
	if m == nil {
		return nil
	}
	at := filter.Child("path")
	if !r.Check(at.Child("type"), OneOf(m.Type, "ReplaceFullPath", "ReplacePrefixMatch")) {
		return nil
	}
	rewrite, member, text, other := source.RewriteFull, "replaceFullPath", m.ReplaceFullPath, m.ReplacePrefixMatch
	if m.Type == gatewayv1.PrefixMatchHTTPPathModifier {
		rewrite, member, text, other = source.RewritePrefix, "replacePrefixMatch", other, text
		if r.matches != 1 || !r.isPrefix {
			r.Check(at, errors.New("ReplacePrefixMatch needs exactly one match, of type PathPrefix; give each prefix a rule of its own"))
		}
	}
	if text == nil || other != nil {
		r.Check(at, fmt.Errorf("with the type %s, set %s and nothing else", m.Type, member))
		return nil
	}
	at = at.Child(member)
	r.Check(at, Length(*text, MaxPathLength))
	if strings.ContainsAny(*text, "?#") {
		r.route.d.Findf(source.Warning, source.CodeAmbiguous, at.String(),
			"%q is only a path, so its ? and # are escaped; remove the query or fragment", *text)
	}
	// The CRD takes any text, and this goes into a request line or a header.
	return &source.PathRewrite{Type: rewrite, Value: urlpath.Normalize(*text)}
}
