package plugins

import (
	"context"
	"errors"
	"net/url"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/routefeed/routefeed/sink/proxy/tracing"
)

// newTracer leaves the sampler, the headers and the like to OpenTelemetry's own variables.
func newTracer(collector string) (*tracing.Tracer, error) {
	u, err := url.Parse(collector)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, errors.New("give the URL of an OTLP/HTTP collector, such as http://collector:4318")
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(context.Background(), otlptracehttp.WithEndpointURL(u.String()))
	if err != nil {
		return nil, err
	}
	self, err := resource.Merge(resource.NewSchemaless(attribute.String("service.name", "routefeed")), resource.Environment())
	return tracing.New(trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(self))), err
}
