// Package bodylimit applies [policy.BodyLimit].
package bodylimit

import (
	"context"
	"net/http"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source/policy"
)

// New returns the handler. A body of unknown length is streamed up to the limit, so
// the backend may see the start of a request that then breaks off.
func New() handler.Handler {
	return handler.New(policy.BodyLimit, func(_ context.Context, b policy.Body, _ *handler.Setup) (handler.Middleware, error) {
		return handler.Each(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch status, known := b.Judge(handler.CallOf(r).Request); {
			case status != 0:
				handler.Refuse(w, r, status, "")
				return
			case !known:
				r.Body = http.MaxBytesReader(nil, r.Body, b.MaxBytes)
			}
			next.ServeHTTP(w, r)
		}), nil
	})
}
