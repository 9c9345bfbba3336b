package handler

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/routefeed/routefeed/internal/grpckind"
	"github.com/routefeed/routefeed/source"
)

// A Call is what the proxy knows of a request. Only its Steering may be changed.
type Call struct {
	Route *source.IngressValues
	// Target is nil if the route answers the request itself.
	Target *source.Target
	// Request has the scheme and the client as far as the proxy believes them, and
	// the path as it was matched.
	Request  *source.Request
	Steering Steering

	edits    []func(http.Header, *Call)
	withheld []source.Header
}

type callKey struct{}

// WithCall returns a context that carries c, for a proxy to give its handlers.
func WithCall(ctx context.Context, c *Call) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

// CallOf returns the call of a request that a [Middleware] has been given.
func CallOf(r *http.Request) *Call {
	c, _ := r.Context().Value(callKey{}).(*Call)
	return c
}

// SetHeader gives the backend a header that it can trust. It removes whatever the
// client has sent under that name, also with underscores, which CGI and its heirs
// take for hyphens. Without values it only removes.
func SetHeader(r *http.Request, name string, values ...string) {
	plain := func(name string) string { return strings.ReplaceAll(name, "_", "-") }
	maps.DeleteFunc(r.Header, func(sent string, _ []string) bool {
		return len(sent) == len(name) && strings.EqualFold(plain(sent), plain(name))
	})
	for _, value := range values {
		r.Header.Add(name, value)
	}
}

// Refuse answers with an error, in gRPC's terms if the request is such a call.
// Anybody may read the message, so it should name nothing in the cluster. The
// default is the status's own text.
func Refuse(w http.ResponseWriter, r *http.Request, status int, message string) {
	message = cmp.Or(message, http.StatusText(status))
	h := w.Header()
	h.Set("X-Content-Type-Options", "nosniff")
	if r.ProtoMajor == 2 && grpckind.Is(r.Header) {
		h.Set("Content-Type", "application/grpc")
		h.Set("Grpc-Status", grpcStatus(status))
		h.Set("Grpc-Message", url.PathEscape(message))
		w.WriteHeader(http.StatusOK)
		return
	}
	h.Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, message+"\n")
}

func grpcStatus(status int) string {
	switch status {
	case http.StatusBadRequest:
		return "3" // INVALID_ARGUMENT
	case http.StatusGatewayTimeout:
		return "4" // DEADLINE_EXCEEDED
	case http.StatusForbidden:
		return "7" // PERMISSION_DENIED
	case http.StatusRequestEntityTooLarge, http.StatusTooManyRequests:
		return "8" // RESOURCE_EXHAUSTED
	case http.StatusNotFound:
		return "12" // UNIMPLEMENTED
	case http.StatusUnauthorized:
		return "16" // UNAUTHENTICATED
	}
	return "14" // UNAVAILABLE
}
