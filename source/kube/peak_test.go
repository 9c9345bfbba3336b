package kube_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kube"
)

// BenchmarkFirstList compares the live heap while pages arrive with that of the
// complete table. Its time means nothing: it collects garbage as it goes.
func BenchmarkFirstList(b *testing.B) {
	const objects, page = 20_000, 500
	liveHeap := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var peak atomic.Int64
	config := newStandIn(b, func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("sendInitialEvents") != "" {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		if r.FormValue("watch") != "" {
			stream(w, r, nil)
			return
		}
		peak.Store(max(peak.Load(), liveHeap()))
		from, _ := strconv.Atoi(r.FormValue("continue"))
		next := ""
		if from+page < objects {
			next = strconv.Itoa(from + page)
		}
		fmt.Fprintf(w, `{"apiVersion": "networking.k8s.io/v1", "kind": "IngressList", "metadata": {"resourceVersion": "1", "continue": %q}, "items": [`, next)
		for i, separator := from, ""; i < from+page; i, separator = i+1, "," {
			fmt.Fprintf(w, `%s{"metadata": {"namespace": "shop", "name": "web-%d", "uid": "%036[2]d", "resourceVersion": "1",
				"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "%02000[2]d"}},
				"spec": {"rules": [{"host": "web-%[2]d.test", "http": {"paths": [
					{"path": "/", "pathType": "Prefix", "backend": {"service": {"name": "web", "port": {"number": 80}}}}]}}]}}`, separator, i)
		}
		fmt.Fprint(w, "]}")
	})
	for b.Loop() {
		peak.Store(0)
		before := liveHeap()
		feed, err := routefeed.New(routefeed.From(kube.New(config)), routefeed.To(memory.New()),
			routefeed.Bare(), routefeed.Adapt(ingress.New()), routefeed.WithLogger(quiet))
		require.NoError(b, err)
		ctx, stop := context.WithCancel(b.Context())
		require.NoError(b, feed.Start(ctx))
		require.Equal(b, objects, feed.Status().Routes)
		b.ReportMetric(float64(peak.Load()-before)/objects, "listing-B/object")
		b.ReportMetric(float64(liveHeap()-before)/objects, "steady-B/object")
		stop()
		require.NoError(b, feed.Wait())
	}
}
