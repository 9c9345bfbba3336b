// Package headers applies [policy.SetHeaders] and [policy.StrictTransport].
package headers

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/internal/aside"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler for headers whose values depend on the request.
func New() handler.Handler {
	return handler.New(policy.SetHeaders, func(_ context.Context, p policy.Headers, _ *handler.Setup) (handler.Middleware, error) {
		request, response := aside.Compile(p.Request), aside.Compile(p.Response)
		mends := p.Mends()
		edit := func(h http.Header, call *handler.Call) {
			if mends {
				mend(h, &p, call)
			}
			for name, value := range response.All(call) {
				if delete(h, name); value != "" {
					h[name] = []string{value}
				}
			}
		}
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			call := handler.CallOf(r)
			if !screen(r.Header, &p) {
				handler.Refuse(w, r, http.StatusBadRequest, "a header or cookie is too large")
				return
			}
			if p.RequestID && len(r.Header["X-Request-Id"]) == 0 {
				r.Header["X-Request-Id"] = []string{newID()}
			}
			if request.Set(r, call); len(response) > 0 || mends {
				call.OnAnswer(edit)
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}

func mend(h http.Header, p *policy.Headers, call *handler.Call) {
	expand := func(t policy.Template) string { return t.Expand(call.Route, call.Request) }
	for _, name := range [...]string{"Location", "Refresh", "Set-Cookie"} {
		for i, value := range h[name] {
			h[name][i] = p.Mend(name, value, expand)
		}
	}
}

// screen drops the headers that the policy does not let through, and reports false for one that is too long.
func screen(h http.Header, p *policy.Headers) bool {
	for name, values := range h {
		if p.DropUnderscores && strings.Contains(name, "_") {
			delete(h, name)
		}
		for _, value := range values {
			if p.MaxLine > 0 && len(name)+len(value) > p.MaxLine {
				return false
			}
		}
	}
	return true
}

func newID() string {
	var id [16]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}

// NewHSTS returns the handler for Strict-Transport-Security.
func NewHSTS() handler.Handler {
	return handler.New(policy.StrictTransport, func(_ context.Context, p policy.HSTS, _ *handler.Setup) (handler.Middleware, error) {
		value := p.Header()
		edit := func(h http.Header, _ *handler.Call) { h["Strict-Transport-Security"] = []string{value} }
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if call := handler.CallOf(r); call.Request.Scheme == "https" {
				call.OnAnswer(edit)
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}
