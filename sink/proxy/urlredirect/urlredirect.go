// Package urlredirect applies [policy.RedirectURL].
package urlredirect

import (
	"context"
	"net/http"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler.
func New() handler.Handler {
	return handler.New(policy.RedirectURL, func(_ context.Context, u policy.URLRedirect, _ *handler.Setup) (handler.Middleware, error) {
		redirect := u.Compile()
		return func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				status, location := redirect(handler.CallOf(r).Request)
				if status == 0 {
					next.ServeHTTP(w, r)
					return
				}
				w.Header().Set("Location", location)
				w.WriteHeader(status)
			})
		}, nil
	})
}
