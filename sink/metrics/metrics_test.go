package metrics_test

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/metrics"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func scrape(status func() sink.Status) string {
	response := httptest.NewRecorder()
	metrics.Handler(status).ServeHTTP(response, httptest.NewRequest("GET", "/metrics", nil))
	return response.Body.String()
}

func sample() sink.Status {
	return sink.Status{
		Ready: true, Routes: 12, Resolved: 40,
		Findings: []sink.FindingCount{{Code: source.CodeConflict, Severity: source.Warning, Count: 2}},
		Sources:  []sink.SourceStatus{{Name: "west", Optional: true, Synced: true, Error: "hunter2", Objects: 9}},
		Sinks: []sink.SinkStatus{{Name: "cache", Active: true, Backlog: 3, Refused: 4, Errors: 5, Error: "hunter2", Latency: sink.Histogram{
			Count: 7, Sum: 1500 * time.Millisecond, Buckets: []sink.Bucket{{UpTo: time.Millisecond, Count: 6}},
		}}},
	}
}

// Dashboards and alerts depend on names, types and labels.
func TestFrozenSample(t *testing.T) {
	frozen, err := os.ReadFile("testdata/v1.txt")
	require.NoError(t, err)
	text := scrape(sample)
	for line := range strings.Lines(string(frozen)) {
		assert.Contains(t, text, "\n"+line)
	}
	assert.NotContains(t, text, "hunter2")
}

func TestFollowsTheConventions(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(metrics.New(sample)))
	families, err := registry.Gather()
	require.NoError(t, err)
	problems, err := promlint.NewWithMetricFamilies(families).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)
}

func TestBadNameCostsOnlyItsOwnSeries(t *testing.T) {
	text := scrape(func() sink.Status { return sink.Status{Routes: 1, Sinks: []sink.SinkStatus{{Name: "\xff"}}} })
	assert.Contains(t, text, "\nroutefeed_routes 1\n")
}

func TestFollowsAFeed(t *testing.T) {
	f := feedtest.Start(t)
	f.Apply(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec: {defaultBackend: {service: {name: missing, port: {number: 80}}}}`)
	const findings = `routefeed_findings{code="missing-backend",severity="error"} `
	for _, want := range []string{"routefeed_ready 1", "routefeed_routes 1", findings + "1", `routefeed_change_latency_seconds_count{sink="memory"} 1`} {
		assert.Contains(t, scrape(f.Feed.Status), want+"\n")
	}
	f.Delete(kinds.Ingress, "shop", "shop")
	assert.Contains(t, scrape(f.Feed.Status), findings+"0\n")
}
