// Package metrics exposes the state of a feed to Prometheus.
//
// Values are read from the feed at each scrape, so they cost nothing in
// between. Labels name sources, sinks and codes, never objects or hosts: the
// number of series does not grow with the cluster. Only those of [Traffic] do.
package metrics

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/routefeed/routefeed/sink"
)

// A series is one metric of each T.
type series[T any] struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(T) float64
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("routefeed_"+name, help, labels, nil)
}

const (
	gauge   = prometheus.GaugeValue
	counter = prometheus.CounterValue
)

var (
	ofFeed = []series[sink.Status]{
		{describe("ready", "1 if the feed runs and its local sinks have been complete."), gauge,
			func(s sink.Status) float64 { return oneIf(s.Ready) }},
		{describe("leader", "1 while this replica runs the leader-only sinks."), gauge,
			func(s sink.Status) float64 { return oneIf(s.Leader) }},
		{describe("routes", "Routes in effect."), gauge,
			func(s sink.Status) float64 { return float64(s.Routes) }},
		{describe("resolutions_total", "Runs of the resolvers on an object."), counter,
			func(s sink.Status) float64 { return float64(s.Resolved) }},
	}
	ofFindings = []series[sink.FindingCount]{
		{describe("findings", "Current findings.", "code", "severity"), gauge,
			func(f sink.FindingCount) float64 { return float64(f.Count) }},
	}
	ofSources = []series[sink.SourceStatus]{
		{describe("source_up", "1 if the source has been complete and is not failing.", "source"), gauge,
			func(s sink.SourceStatus) float64 { return oneIf(s.Synced && s.Error == "") }},
		{describe("source_synced", "1 once the source has been complete.", "source"), gauge,
			func(s sink.SourceStatus) float64 { return oneIf(s.Synced) }},
		{describe("source_optional", "1 if the feed may start without the source.", "source"), gauge,
			func(s sink.SourceStatus) float64 { return oneIf(s.Optional) }},
		{describe("source_objects", "Objects of the source that the feed works on.", "source"), gauge,
			func(s sink.SourceStatus) float64 { return float64(s.Objects) }},
	}
	ofSinks = []series[sink.SinkStatus]{
		{describe("sink_active", "1 if the sink runs on this replica.", "sink"), gauge,
			func(s sink.SinkStatus) float64 { return oneIf(s.Active) }},
		{describe("sink_synced", "1 once the sink has taken a complete batch.", "sink"), gauge,
			func(s sink.SinkStatus) float64 { return oneIf(s.Synced) }},
		{describe("sink_failing", "1 while an error of the sink stands.", "sink"), gauge,
			func(s sink.SinkStatus) float64 { return oneIf(s.Error != "") }},
		{describe("sink_backlog", "Items that the sink has yet to take.", "sink"), gauge,
			func(s sink.SinkStatus) float64 { return float64(s.Backlog) }},
		{describe("sink_refused", "Items that the sink has refused for good.", "sink"), gauge,
			func(s sink.SinkStatus) float64 { return float64(s.Refused) }},
		{describe("sink_errors_total", "Failed batches, changes and runs of the sink.", "sink"), counter,
			func(s sink.SinkStatus) float64 { return float64(s.Errors) }},
	}
	latency = describe("change_latency_seconds", "Time from a source's event until the sink took the change.", "sink")
)

type collector struct{ status func() sink.Status }

// New returns a collector for a feed, given its Status method. To tell several
// feeds in one registry apart, use [prometheus.WrapRegistererWith].
func New(status func() sink.Status) prometheus.Collector { return &collector{status} }

// Handler serves the metrics of a feed, of the Go runtime and of the process,
// and any more, from a registry of its own.
func Handler(status func() sink.Status, more ...prometheus.Collector) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(more...)
	registry.MustRegister(New(status), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

func (*collector) Describe(out chan<- *prometheus.Desc) {
	describeAll(out, ofFeed)
	describeAll(out, ofFindings)
	describeAll(out, ofSources)
	describeAll(out, ofSinks)
	out <- latency
}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	status := c.status()
	collect(out, ofFeed, status)
	for _, f := range status.Findings {
		collect(out, ofFindings, f, string(f.Code), string(f.Severity))
	}
	for _, s := range status.Sources {
		collect(out, ofSources, s, s.Name)
	}
	for _, s := range status.Sinks {
		collect(out, ofSinks, s, s.Name)
		buckets := make(map[float64]uint64, len(s.Latency.Buckets))
		for _, b := range s.Latency.Buckets {
			buckets[b.UpTo.Seconds()] = b.Count
		}
		out <- valid(prometheus.NewConstHistogram(latency, s.Latency.Count, s.Latency.Sum.Seconds(), buckets, s.Name))
	}
}

func describeAll[T any](out chan<- *prometheus.Desc, all []series[T]) {
	for _, s := range all {
		out <- s.desc
	}
}

func collect[T any](out chan<- prometheus.Metric, all []series[T], of T, labels ...string) {
	for _, s := range all {
		out <- valid(prometheus.NewConstMetric(s.desc, s.kind, s.value(of), labels...))
	}
}

// valid keeps a name that is no label value from spoiling the whole scrape.
func valid(m prometheus.Metric, err error) prometheus.Metric {
	if err != nil {
		return prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
	}
	return m
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
