package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/sink/memory"
)

const (
	sampleCount = 20
	// Growth is judged between the second quarter of the samples and the last.
	// The first is for connection pools and maps to reach their size.
	quarter = sampleCount / 4

	heapSlack      = 0.05 // as a share
	goroutineSlack = 0.15 // they come and go with connections
	megabyte       = 1e6
)

// samples are of the whole process: the feed, the proxy, its clients and its backends.
type samples struct{ heap, goroutines []float64 }

// watch prints the samples as it takes them.
func watch(ctx context.Context, duration time.Duration, table *memory.Table, w *world, t *traffic) (s samples) {
	fmt.Printf("\n| Time | Routes in effect | Changes | Requests | Live heap, MB | Goroutines |\n|---|---|---|---|---|---|\n")
	start, ticker := time.Now(), time.NewTicker(duration/sampleCount)
	defer ticker.Stop()
	for range sampleCount {
		select {
		case <-ctx.Done():
			return s
		case <-ticker.C:
		}
		// What is allocated during a collection counts as live.
		w.pause.Lock()
		heap, goroutines := float64(measure.Heap())/megabyte, runtime.NumGoroutine()
		w.pause.Unlock()
		if n := len(s.heap) + 1; *profiles != "" && n%quarter == 0 {
			writeProfile(filepath.Join(*profiles, fmt.Sprintf("heap-%d.pprof", n/quarter)))
		}
		s.heap, s.goroutines = append(s.heap, heap), append(s.goroutines, float64(goroutines))
		fmt.Printf("| %v | %d | %d | %d | %.1f | %d |\n",
			time.Since(start).Round(time.Second), table.Len(), w.changes.Load(), t.requests.Load(), heap, goroutines)
	}
	return s
}

func writeProfile(name string) {
	var profile bytes.Buffer
	if err := errors.Join(pprof.WriteHeapProfile(&profile), os.WriteFile(name, profile.Bytes(), 0o600)); err != nil {
		fmt.Fprintln(os.Stderr, "write a heap profile:", err)
	}
}

func checkGrowth(s samples) (err error) {
	for _, series := range []struct {
		name   string
		values []float64
		slack  float64
	}{{"live heap in MB", s.heap, heapSlack}, {"goroutines", s.goroutines, goroutineSlack}} {
		early, late := measure.Median(series.values[quarter:2*quarter]), measure.Median(series.values[3*quarter:])
		growth := late/early - 1
		fmt.Printf("%s: %.4g in the second quarter, %.4g in the last (%+.1f%%)\n", series.name, early, late, 100*growth)
		if growth > series.slack {
			err = fmt.Errorf("%s: grown by more than %.0f%%", series.name, 100*series.slack)
		}
	}
	return err
}
