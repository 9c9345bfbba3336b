// Soak churns routes on a real API server while requests pass through the proxy
// on loopback. It fails if the heap or the goroutines grow, if a request to an
// untouched route fails, or if the table ends up unlike one built from scratch.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kube"
)

var (
	duration    = flag.Duration("duration", 10*time.Minute, "how long to churn")
	routes      = flag.Int("routes", 10_000, "how many routes there are, each an object; one in ten stays untouched")
	changeRate  = flag.Float64("changes", 50, "changes a second, at most")
	requestRate = flag.Float64("requests", 1000, "requests a second, at most")
	profiles    = flag.String("profiles", "", "a folder for a heap profile after each quarter, to find what grows")
)

func main() {
	flag.Parse()
	if *routes < 100 || *duration < time.Second || *changeRate <= 0 || *requestRate <= 0 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "soak: it takes at least 100 routes, a second, rates above zero, and no arguments")
		os.Exit(2)
	}
	if *profiles != "" {
		runtime.MemProfileRate = 16 << 10
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
	fmt.Println("PASS")
}

func run(ctx context.Context) error {
	cluster, err := testcluster.Launch()
	if err != nil {
		return err
	}
	defer cluster.Stop()
	fmt.Printf("%s\ncreating %d routes\n", measure.Machine(), *routes)
	w := newWorld(cluster.Client, *routes)
	if err := w.populate(ctx); err != nil {
		return err
	}
	table, stop, err := follow(ctx, cluster)
	if err != nil {
		return err
	}
	defer stop()
	t := newTraffic(w, table)
	defer t.close()

	churning, end := context.WithCancel(ctx)
	defer end()
	group, churning := errgroup.WithContext(churning)
	group.Go(func() error { return w.churn(churning, *changeRate) })
	group.Go(func() error { return t.send(churning, *requestRate) })
	samples := watch(churning, *duration, table, w, t)
	end()
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	fmt.Printf("\nnone of %d requests to untouched routes failed\n", t.untouched.Load())
	return errors.Join(checkGrowth(samples), checkRebuild(ctx, cluster, table))
}

// follow starts a feed into a new table.
func follow(ctx context.Context, cluster *testcluster.Cluster) (table *memory.Table, stop func(), err error) {
	table = memory.New()
	feed, err := routefeed.New(
		routefeed.From(kube.New(cluster.Config())), routefeed.To(table),
		// It makes the engine keep reports and deliveries too.
		routefeed.To(sink.Reporter(func(context.Context, *sink.Report) error { return nil })),
		routefeed.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))),
	)
	if err != nil {
		return nil, nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	stop = func() {
		cancel()
		_ = feed.Wait() // a feed that had stopped by itself would differ from its rebuild
	}
	if err := feed.Start(ctx); err != nil {
		stop()
		return nil, nil, err
	}
	return table, stop, nil
}

func checkRebuild(ctx context.Context, cluster *testcluster.Cluster, table *memory.Table) error {
	fresh, stop, err := follow(ctx, cluster)
	if err != nil {
		return err
	}
	defer stop()
	// The last changes may still be on their way.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(time.Second) {
		got, want := feedtest.Dump(table), feedtest.Dump(fresh)
		if slices.Equal(got, want) {
			fmt.Printf("the table equals a rebuild: %d routes, entries and backends\n", len(got))
			return nil
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			got, want = append(got, "nothing more"), append(want, "nothing more")
			for got[0] == want[0] {
				got, want = got[1:], want[1:]
			}
			return fmt.Errorf("the table has\n\t%s\nwhere a rebuild has\n\t%s", got[0], want[0])
		}
	}
}
