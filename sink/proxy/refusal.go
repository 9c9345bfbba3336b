package proxy

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// A Refusal is an error that the proxy sends to the client as its answer.
type Refusal struct {
	Status int
	// Message is the body. Anybody may read it, so it names nothing in the cluster.
	Message string
	// RetryAfter, if positive, is sent as Retry-After.
	RetryAfter time.Duration
}

// Error returns the message.
func (r *Refusal) Error() string { return r.Message }

var (
	errNoRoute     = &Refusal{Status: http.StatusNotFound, Message: "no route matches the request"}
	errHiddenDots  = &Refusal{Status: http.StatusBadRequest, Message: "the path hides a dot segment"}
	errBadRewrite  = &Refusal{Status: http.StatusBadRequest, Message: "the path cannot be rewritten safely"}
	errBadBody     = &Refusal{Status: http.StatusBadRequest, Message: "the request's body is malformed or cut short"}
	errConnect     = &Refusal{Status: http.StatusMethodNotAllowed, Message: "CONNECT is not supported"}
	errBadTarget   = &Refusal{Status: http.StatusInternalServerError, Message: "the route has no valid target"}
	errBadFilter   = &Refusal{Status: http.StatusInternalServerError, Message: "the route has a filter that the proxy cannot apply"}
	errBadTLS      = &Refusal{Status: http.StatusInternalServerError, Message: "the backend's TLS settings are invalid"}
	errBadScheme   = &Refusal{Status: http.StatusInternalServerError, Message: "the backend does not speak HTTP"}
	errUnreachable = &Refusal{Status: http.StatusBadGateway, Message: "the backend could not be reached"}
	errNoEndpoint  = &Refusal{Status: http.StatusServiceUnavailable, Message: "the backend has no ready endpoint"}
	errTimeout     = &Refusal{Status: http.StatusGatewayTimeout, Message: "the backend did not answer in time"}
)

// refuse answers with err. Its signature is that of a reverse proxy's error handler.
func (x *exchange) refuse(w http.ResponseWriter, _ *http.Request, err error) {
	refusal := x.refusalFor(err)
	h := w.Header()
	x.finishHeader(h)
	h.Set("X-Content-Type-Options", "nosniff")
	if isGRPC(x.request) {
		h.Set("Content-Type", "application/grpc")
		h.Set("Grpc-Status", grpcStatus(refusal.Status))
		h.Set("Grpc-Message", url.PathEscape(refusal.Message))
		w.WriteHeader(http.StatusOK)
		return
	}
	if refusal.RetryAfter > 0 {
		h.Set("Retry-After", strconv.Itoa(int((refusal.RetryAfter+time.Second-1)/time.Second)))
	}
	h.Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(refusal.Status)
	_, _ = io.WriteString(w, refusal.Message+"\n")
}

func (x *exchange) refusalFor(err error) *Refusal {
	refusal, known := errors.AsType[*Refusal](err)
	switch {
	case x.body.broken():
		return errBadBody
	case x.request.Context().Err() != nil:
		return errUnreachable // the client has left, which is nobody's failure
	case known && refusal.Status < http.StatusInternalServerError:
		return refusal
	case known:
	case isTimeout(err):
		refusal = errTimeout
	default:
		refusal = errUnreachable
	}
	level := slog.LevelDebug
	x.proxy.warnings.Do(func() { level = slog.LevelWarn })
	if ctx := x.request.Context(); x.proxy.logger.Enabled(ctx, level) {
		x.proxy.logger.Log(ctx, level, "a request failed", "status", refusal.Status, "object", x.route.Origin.String(), "route", x.route.String(), "error", err)
	}
	return refusal
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, errTimeout) || errors.Is(err, context.DeadlineExceeded)
}

func isGRPC(r *http.Request) bool {
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), "+")
	return r.ProtoMajor == 2 && kind == "application/grpc"
}

func grpcStatus(status int) string {
	switch status {
	case http.StatusBadRequest:
		return "3" // INVALID_ARGUMENT
	case http.StatusGatewayTimeout:
		return "4" // DEADLINE_EXCEEDED
	case http.StatusNotFound:
		return "12" // UNIMPLEMENTED
	}
	return "14" // UNAVAILABLE
}
