// Package handler defines the plugins that apply policies to requests.
//
// A proxy knows no policy. It builds a [Middleware] for each version of a policy
// on each routing object, and runs it before redirects and all other filters, in
// the order of the policies' phases. A guard without a handler refuses.
package handler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/routefeed/routefeed/source"
)

// A Middleware applies one policy. It is called once, and the handler that it
// returns serves concurrent requests.
//
// That handler answers a request itself, as with [Refuse], or calls next once,
// before it returns. It may change the request's headers and URL, and wrap the
// body and the writer. The request's context must stem from the one that came in,
// and a wrapped writer needs an Unwrap method, or streams and WebSockets break.
type Middleware = func(next http.Handler) http.Handler

// A Handler knows how to apply one type of policy. Make it with [New].
type Handler struct {
	kind    source.PolicyKind
	secrets bool
	build   func(context.Context, *source.Policy, *Setup) (Middleware, error)
}

// Setup is what a handler gets beside the policy's value.
type Setup struct {
	// Origin is the routing object that has the policy.
	Origin source.Ref
	Logger *slog.Logger
	// Services and Secrets are in the order of the value's references. A round trip
	// goes to an endpoint of the Service, whatever scheme and host its URL has.
	Services []http.RoundTripper
	Secrets  []source.SecretData
}

// New returns the handler for a type of policy.
//
// The function build is called when a request first needs the policy. What it
// returns may hold state, and serves all routes of the object until the policy or
// one of its Secrets changes, or no route has it any more. Then ctx ends, though
// requests may still be under way. After an error a guard refuses every request.
func New[T fmt.Stringer](t source.PolicyType[T], build func(ctx context.Context, value T, s *Setup) (Middleware, error)) Handler {
	var zero T
	_, secrets := any(zero).(source.SecretUser)
	return Handler{t.PolicyKind, secrets, func(ctx context.Context, p *source.Policy, s *Setup) (Middleware, error) {
		value, ok := t.Get(p)
		if !ok {
			return nil, errors.New("its value is invalid, or that of another version of the plugin")
		}
		return build(ctx, value, s)
	}}
}

// Judging returns the handler for a guard that its value decides alone. A request
// that the value cannot judge gets 403.
func Judging[T interface {
	fmt.Stringer
	source.Judge
}](t source.PolicyType[T]) Handler {
	return New(t, func(_ context.Context, judge T, _ *Setup) (Middleware, error) {
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				switch status, known := judge.Judge(CallOf(r).Request); {
				case !known:
					Refuse(w, r, http.StatusForbidden, "")
				case status != 0:
					Refuse(w, r, status, "")
				default:
					next.ServeHTTP(w, r)
				}
			})
		}, nil
	})
}

// Kind returns the type of policy that h applies.
func (h Handler) Kind() source.PolicyKind { return h.kind }

// NeedsSecrets reports whether such policies can refer to Secrets.
func (h Handler) NeedsSecrets() bool { return h.secrets }

// Build returns the middleware for one policy, for a proxy to call. It fills in
// the Secrets of s, and fails if any is not loaded. A panic is an error.
func (h Handler) Build(ctx context.Context, p *source.Policy, s Setup) (m Middleware, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			m, err = nil, fmt.Errorf("the handler panicked: %v", cause)
		}
	}()
	s.Secrets = nil
	for _, secret := range p.Secrets {
		if !secret.Data.Loaded() {
			return nil, fmt.Errorf("this process does not have the Secret %s/%s", secret.Namespace, secret.Name)
		}
		s.Secrets = append(s.Secrets, secret.Data)
	}
	if m, err = h.build(ctx, p, &s); m == nil && err == nil {
		err = errors.New("the handler built nothing")
	}
	return m, err
}
