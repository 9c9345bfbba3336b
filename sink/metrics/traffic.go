package metrics

import (
	"strconv"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/routefeed/routefeed/sink/proxy/access"
)

var (
	ofTraffic = []series[access.Traffic]{
		{describe("proxy_connections", "Open connections of clients.", "sink"), gauge,
			func(t access.Traffic) float64 { return float64(t.Connections) }},
		{describe("proxy_connections_limit", "The bound on connections.", "sink"), gauge,
			func(t access.Traffic) float64 { return float64(t.MaxConnections) }},
		{describe("proxy_connections_refused_total", "Connections closed at once, for lack of room.", "sink"), counter,
			func(t access.Traffic) float64 { return float64(t.RefusedConnections) }},
		{describe("proxy_requests_in_flight", "Requests in flight; one with large headers counts several times.", "sink"), gauge,
			func(t access.Traffic) float64 { return float64(t.Requests) }},
		{describe("proxy_requests_limit", "The bound on requests in flight.", "sink"), gauge,
			func(t access.Traffic) float64 { return float64(t.MaxRequests) }},
		{describe("proxy_requests_refused_total", "Requests refused before routing, for lack of room.", "sink"), counter,
			func(t access.Traffic) float64 { return float64(t.RefusedRequests) }},
		{describe("proxy_access_log_dropped_total", "Lines that the access log has lost.", "sink"), counter,
			func(t access.Traffic) float64 { return float64(t.DroppedLines) }},
	}

	// Prometheus' own "namespace" is that of the pod which it scrapes.
	routeLabels = []string{"sink", "source", "kind", "route_namespace", "route", "backend"}
	ofRoutes    = []series[*access.Counts]{
		{describe("proxy_failures_total", "Requests that the proxy has refused or cut short.", routeLabels...), counter,
			func(c *access.Counts) float64 { return float64(c.Failures) }},
		{describe("proxy_received_bytes_total", "Bytes of bodies from clients.", routeLabels...), counter,
			func(c *access.Counts) float64 { return float64(c.Received) }},
		{describe("proxy_sent_bytes_total", "Bytes of bodies to clients.", routeLabels...), counter,
			func(c *access.Counts) float64 { return float64(c.Sent) }},
	}
	requests  = describe("proxy_requests_total", "Requests that have ended, by the class of their status.", append([]string{"code"}, routeLabels...)...)
	durations = describe("proxy_request_duration_seconds", "Time from a request's headers to the end of its answer.", routeLabels...)
	expiry    = describe("proxy_certificate_expiry_timestamp_seconds", "When a certificate in use expires.", "sink", "secret_namespace", "secret")
)

// Traffic returns a collector for sinks that serve clients, by their names. Its
// series are by route object and backend, start with their first request, and go
// with the route.
func Traffic(sinks map[string]access.Reporter) prometheus.Collector { return trafficCollector(sinks) }

type trafficCollector map[string]access.Reporter

func (trafficCollector) Describe(out chan<- *prometheus.Desc) {
	describeAll(out, ofTraffic)
	describeAll(out, ofRoutes)
	out <- requests
	out <- durations
	out <- expiry
}

func (sinks trafficCollector) Collect(out chan<- prometheus.Metric) {
	for name, reporter := range sinks {
		traffic := reporter.Traffic()
		collect(out, ofTraffic, traffic, name)
		for secret, end := range traffic.Expiries {
			out <- valid(prometheus.NewConstMetric(expiry, gauge, float64(end.Unix()), name, secret.Namespace, secret.Name))
		}
		for s, counts := range traffic.Counts {
			var backend string
			if s.Backend.Name != "" {
				backend = s.Backend.String()
			}
			kind := s.Object.Kind
			if s.Object.Group != "" && !builtInGroups[s.Object.Group] {
				kind += "." + s.Object.Group
			}
			collectCounts(out, &counts, name, s.Object.Source, kind, s.Object.Namespace, s.Object.Name, backend)
		}
	}
}

// builtInGroups need not be named to tell kinds apart.
var builtInGroups = map[string]bool{"networking.k8s.io": true, "gateway.networking.k8s.io": true}

func collectCounts(out chan<- prometheus.Metric, c *access.Counts, labels ...string) {
	collect(out, ofRoutes, c, labels...)
	for class, n := range c.ByClass {
		code := strconv.Itoa(class) + "xx"
		if class == 0 {
			code = "none"
		}
		// The first 5xx has to show as a rise, and not as a new series.
		if n > 0 || class == 5 {
			out <- valid(prometheus.NewConstMetric(requests, counter, float64(n), append([]string{code}, labels...)...))
		}
	}
	var total uint64
	buckets := make(map[float64]uint64, len(access.Bounds))
	for i, n := range c.Durations {
		if total += n; i < len(access.Bounds) {
			buckets[access.Bounds[i].Seconds()] = total
		}
	}
	if total > 0 {
		out <- valid(prometheus.NewConstHistogram(durations, total, c.Time.Seconds(), buckets, labels...))
	}
}
