package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/routefeed/routefeed/internal/descriptors"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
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
	errBadBody     = &Refusal{Status: http.StatusBadRequest, Message: "the request's body is malformed or cut short"}
	errBadTarget   = &Refusal{Status: http.StatusInternalServerError, Message: "the route has no valid target"}
	errBadHandler  = &Refusal{Status: http.StatusInternalServerError, Message: "a policy's handler has broken the request"}
	errBadTLS      = &Refusal{Status: http.StatusInternalServerError, Message: "the backend's TLS settings are invalid"}
	errBadScheme   = &Refusal{Status: http.StatusInternalServerError, Message: "the backend does not speak HTTP"}
	errUnreachable = &Refusal{Status: http.StatusBadGateway, Message: "the backend could not be reached"}
	errBrokeOff    = &Refusal{Status: http.StatusBadGateway, Message: "the backend broke off"}
	errNoEndpoint  = &Refusal{Status: http.StatusServiceUnavailable, Message: "the backend has no ready endpoint"}
	errTimeout     = &Refusal{Status: http.StatusGatewayTimeout, Message: "the backend did not answer in time"}
	errSlowBody    = &Refusal{Status: http.StatusRequestTimeout, Message: "the request's body did not arrive in time"}
	errLongBody    = &Refusal{Status: http.StatusRequestEntityTooLarge, Message: "the request's body is too long"}
	errOverloaded  = &Refusal{Status: http.StatusServiceUnavailable, Message: "too many requests are in flight", RetryAfter: time.Second}
	errLoop        = &Refusal{Status: http.StatusLoopDetected, Message: "the request has come back to the proxy"}
	errClientLeft  = &Refusal{Status: http.StatusBadGateway, Message: "the client has left"}
)

// refusalOf returns the error for a verdict. Only the log learns which guard it is.
func refusalOf(v *source.Verdict) error {
	refusal := &Refusal{Status: v.Status, Message: v.Cause}
	if v.Unapplied != nil {
		return fmt.Errorf("%w: %s", refusal, v.Unapplied.Extension)
	}
	return refusal
}

// refuse answers with err.
func (x *exchange) refuse(err error) {
	w, refusal := x.writer, x.refusalFor(err)
	x.failure = refusal
	x.finishHeader(w.Header())
	if refusal.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int((refusal.RetryAfter+time.Second-1)/time.Second)))
	}
	handler.Refuse(w, x.request, refusal.Status, refusal.Message)
}

// awaitFailedRead lets the tape learn why the client's body has ended. net/http cancels
// an HTTP/1 request within the read that fails, so the backend's call may end first.
func (x *exchange) awaitFailedRead() {
	if x.request.ProtoMajor != 1 || x.body.consumed() || !errors.Is(context.Cause(x.request.Context()), context.Canceled) {
		return
	}
	// If something else has cancelled the request, the read would wait for the client.
	if http.NewResponseController(x.writer).SetReadDeadline(time.Unix(1, 0)) == nil {
		x.body.awaitRead()
	}
}

func (x *exchange) refusalFor(err error) *Refusal {
	x.awaitFailedRead()
	refusal, known := errors.AsType[*Refusal](err)
	switch {
	case x.body.broken() && x.body.stalled():
		return errSlowBody
	case x.body.broken() && x.body.overLimit():
		return errLongBody
	case x.body.broken():
		return errBadBody
	case x.request.Context().Err() != nil:
		return errClientLeft // which is nobody's failure
	case known && (refusal.Status < http.StatusInternalServerError || x.route == nil):
		return refusal
	case known:
	case errors.Is(err, descriptors.ErrScarce):
		refusal = errOverloaded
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

// overLimit reports whether a policy's limit has ended the body.
func (t *tape) overLimit() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, limited := errors.AsType[*http.MaxBytesError](t.err)
	return limited
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout() || errors.Is(err, errTimeout) || errors.Is(err, context.DeadlineExceeded)
}
