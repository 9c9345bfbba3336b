package gatewayapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// externalAuth converts the filter at. A bad one stays, as a guard that refuses: were
// its rule dropped, another might serve the requests without a login.
func (r *Rule) externalAuth(at *field.Path, f *gatewayv1.HTTPExternalAuthFilter) source.Filter {
	from := source.Extension{Group: gatewayv1.GroupName, Kind: string(gatewayv1.HTTPRouteFilterExternalAuth)}
	if f == nil || f.ExternalAuthProtocol != gatewayv1.HTTPRouteExternalAuthHTTPProtocol {
		text, _ := json.Marshal(f) // it came as JSON
		from.Digest = fmt.Sprintf("%.8x", sha256.Sum256(text))
		return r.unread(at, gatewayv1.RouteReasonUnsupportedValue, from)
	}
	at = at.Child("externalAuth")
	server, config := r.target(at.Child("backendRef"), &f.BackendRef), ptr.Deref(f.HTTPAuthConfig, gatewayv1.HTTPAuthConfig{})
	if server.Invalid != nil {
		return policy.ExternalLogin.Invalid(from, server.Invalid)
	}
	login := policy.External{
		Service: &policy.Service{Namespace: server.Namespace, Name: server.Name, Port: server.Port}, Method: "$request_method",
		URL:            policy.Literal(strings.TrimSuffix("/"+strings.TrimPrefix(config.Path, "/"), "/")) + "$request_uri",
		RequestHeaders: append([]string{"Authorization"}, config.AllowedRequestHeaders...), Headers: []policy.Header{{Name: "Host", Value: "$http_host"}},
		ResponseHeaders: config.AllowedResponseHeaders, AllResponseHeaders: len(config.AllowedResponseHeaders) == 0, Only200: true, Relay: true,
	}
	if f.ForwardBody != nil {
		login.MaxBody = int64(f.ForwardBody.MaxSize)
	}
	filter := policy.ExternalLogin.Filter(from, login).In(r.route.namespace)
	if why := filter.Policy.Invalid; why != nil {
		r.route.d.Findf(source.Error, why.Code, at.String(), "%s", why.Message).Reason = string(gatewayv1.RouteReasonUnsupportedValue)
	} else {
		filter.Policy.Services[0].Field = server.Field
	}
	return filter
}

// SessionPersistence returns the rule's as a policy, or nothing. The name is the object's.
func (r *Rule) SessionPersistence(name string, s *gatewayv1.SessionPersistence) []source.Filter {
	if s == nil {
		return nil
	}
	at := r.At.Child("sessionPersistence")
	// Each rule has sessions of its own, unless it names them.
	own := sha256.Sum256([]byte(source.JoinID(r.route.namespace, name, cmp.Or(r.name, r.At.String()))))
	session := policy.Session{Name: ptr.Deref(s.SessionName, "Session-"+hex.EncodeToString(own[:4]))}
	kind := ptr.Deref(s.Type, gatewayv1.CookieBasedSessionPersistence)
	err := OneOf(kind, string(gatewayv1.CookieBasedSessionPersistence), string(gatewayv1.HeaderBasedSessionPersistence))
	session.Header = kind == gatewayv1.HeaderBasedSessionPersistence
	if s.AbsoluteTimeout != nil {
		lifetime, bad := time.ParseDuration(string(*s.AbsoluteTimeout))
		session.Lifetime, err = int((lifetime+time.Second-1)/time.Second), cmp.Or(err, bad)
	}
	if s.CookieConfig != nil && ptr.Deref(s.CookieConfig.LifetimeType, "") == gatewayv1.PermanentCookieLifetimeType {
		if session.MaxAge = session.Lifetime; session.MaxAge == 0 {
			err = errors.New("a permanent cookie needs absoluteTimeout")
		}
	}
	if err = cmp.Or(err, session.Validate()); err != nil {
		r.route.d.Findf(source.Warning, source.CodeInvalid, at.String(), "%v; a client's requests may go to any endpoint", err)
		return nil
	}
	return []source.Filter{policy.Affinity.Filter(source.Extension{}, session)}
}
