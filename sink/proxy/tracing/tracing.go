// Package tracing gives each request of a proxy an OpenTelemetry span, and passes
// the W3C trace context on to the backend.
package tracing

import (
	"context"
	"net/http"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/routefeed/routefeed/sink/proxy/access"
)

const shutdownLimit = 3 * time.Second

// A Tracer is an observer for proxy.WithObservers, and must be made by [New].
type Tracer struct {
	provider trace.TracerProvider
	tracer   trace.Tracer
}

// New returns a tracer that owns provider: closing the proxy shuts it down.
func New(provider trace.TracerProvider) *Tracer {
	return &Tracer{provider, provider.Tracer("github.com/routefeed/routefeed/sink/proxy/tracing")}
}

type spanKey struct{}

// Start begins the span of a request, as a child of the client's if it has one.
func (t *Tracer) Start(r *http.Request) *http.Request {
	var w3c propagation.TraceContext
	ctx, span := t.tracer.Start(w3c.Extract(r.Context(), propagation.HeaderCarrier(r.Header)), "HTTP", trace.WithSpanKind(trace.SpanKindServer))
	r = r.WithContext(context.WithValue(ctx, spanKey{}, span))
	r.Header = r.Header.Clone()
	w3c.Inject(ctx, propagation.HeaderCarrier(r.Header))
	return r
}

// Observe ends the span. It is named after the route's object, and has no query.
func (*Tracer) Observe(ctx context.Context, e *access.Entry) {
	span, ok := ctx.Value(spanKey{}).(trace.Span)
	if !ok {
		return // a stream
	}
	defer span.End()
	if !span.IsRecording() {
		return
	}
	span.SetAttributes(
		attribute.String("http.request.method", e.Method), attribute.Int("http.response.status_code", e.Status),
		attribute.String("url.scheme", e.Scheme), attribute.String("server.address", e.Host), attribute.String("url.path", e.Path),
		attribute.String("client.address", e.Client.String()),
	)
	if e.Object.Name != "" {
		span.SetName(e.Object.String())
	}
	if e.Endpoint != "" {
		span.SetAttributes(attribute.String("routefeed.backend", e.Backend.String()), attribute.String("routefeed.endpoint", e.Endpoint))
	}
	if e.Status >= http.StatusInternalServerError {
		span.SetStatus(codes.Error, e.Failure)
	}
}

// Close sends the spans that the provider still holds.
func (t *Tracer) Close() error {
	provider, ok := t.provider.(interface{ Shutdown(context.Context) error })
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), shutdownLimit)
	defer cancel()
	return provider.Shutdown(ctx)
}
