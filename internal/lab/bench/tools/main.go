// Tools measures how check and diff grow with the number of routes. Each side
// has a few faults planted in it, and a wrong answer ends the run.
//
//	go run ./bench/tools [-routes N] [-rounds N] [-cpuprofile FILE] [SHAPE...]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"log/slog"
	"os"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

var (
	routes     = flag.Int("routes", 100_000, "the larger `size`; the smaller is a tenth of it")
	rounds     = flag.Int("rounds", 3, "how often to run each analysis")
	cpuProfile = flag.String("cpuprofile", "", "write a CPU profile of the whole run to this `file`")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *routes < 1000 || *rounds < 1 {
		log.Fatal("-routes must be at least 1000, and -rounds at least 1")
	}
	if *cpuProfile != "" {
		measure.Check(pprof.StartCPUProfile(measure.Must(os.Create(*cpuProfile))))
		defer pprof.StopCPUProfile()
	}
	fmt.Println(measure.Machine())
	table := measure.NewTable("Check and diff, in processor time", "Shape", "Step", fmt.Sprint(*routes/10, " routes"), fmt.Sprint(*routes, " routes"), "Growth")
	for _, s := range shapes {
		if flag.NArg() > 0 && !slices.Contains(flag.Args(), s.name) {
			continue
		}
		small, large := s.measure(*routes/10), s.measure(*routes)
		for i, step := range []string{"read one side", "check", "diff"} {
			table.Row(s.name, step, small[i], large[i], measure.Ratio(large[i], small[i]))
		}
	}
	table.Print()
}

func (s shape) measure(n int) []time.Duration {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	old, text := load(ctx, s.manifests(n, false)), s.manifests(n, true)
	var now *inspect.Inspector
	reading := measure.CPUTime(func() { now = load(ctx, text) })
	timed := func(f func()) func() time.Duration {
		return func() time.Duration {
			runtime.GC()
			return measure.CPUTime(f)
		}
	}
	return append([]time.Duration{reading}, measure.InTurns(*rounds, timed(func() {
		found := slices.DeleteFunc(measure.Must(now.Check(ctx)), func(f source.Finding) bool { return f.Severity == source.Note && f.Code != inspect.CodeShadowed })
		if len(found) != 1 || found[0].Code != inspect.CodeShadowed {
			log.Fatalf("%s: want one shadowed rule, got %d findings: %v", s.name, len(found), found[:min(len(found), 3)])
		}
	}), timed(func() {
		if c := measure.Must(inspect.Diff(ctx, old, now, inspect.DiffOptions{})); len(c.Differences) != planted || len(c.Doubts) > 0 {
			log.Fatalf("%s: want %d differences, got %d and the doubts %v", s.name, planted, len(c.Differences), c.Doubts)
		}
	}))...)
}

func load(ctx context.Context, text string) *inspect.Inspector {
	inspector := inspect.New()
	files := manifest.New(manifest.WithReader("routes.yaml", strings.NewReader(text)), manifest.WithPartial())
	feed := measure.Must(routefeed.New(routefeed.From(files), routefeed.To(inspector), routefeed.WithLogger(slog.New(slog.DiscardHandler))))
	measure.Check(feed.Start(ctx))
	return inspector
}
