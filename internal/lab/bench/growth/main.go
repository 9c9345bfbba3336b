// Growth loads input that is large in one respect, and again at ten times that
// size, to show where time or memory grow faster than the input. Its arguments
// choose the shapes whose names hold one of them.
package main

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

var (
	size   = flag.Int("size", 100, "the smaller of the two sizes")
	rounds = flag.Int("rounds", 3, "how often to measure; the least result counts")
	quiet  = slog.New(slog.DiscardHandler)
)

func main() {
	flag.Parse()
	fmt.Println(measure.Machine())
	table := measure.NewTable(fmt.Sprintf("Processor time and live heap at %d, and as a multiple of those at %d", 10**size, *size),
		"Many", "Routes", "Load", "", "Edit", "", "Remove and add", "", "Heap, MB", "")
	for _, s := range shapes {
		if flag.NArg() > 0 && !slices.ContainsFunc(flag.Args(), func(part string) bool { return strings.Contains(s.name, part) }) {
			continue
		}
		small, large := leastCost(s.text(*size)), leastCost(s.text(10**size))
		table.Row(s.name, large.routes, large.load, measure.Ratio(large.load, small.load), large.edit, measure.Ratio(large.edit, small.edit),
			large.replace, measure.Ratio(large.replace, small.replace), float64(large.heap)/1e6, measure.Ratio(large.heap, small.heap))
	}
	table.Print()
}

// A cost is what a feed with a table spends on one input.
type cost struct {
	routes int
	// load parses the text and starts the feed. edit changes every port at once,
	// and replace removes all objects and adds them again.
	load, edit, replace time.Duration
	heap                int64
}

func leastCost(text string) cost {
	least := costOf(text)
	for range *rounds - 1 {
		c := costOf(text)
		least = cost{c.routes, min(least.load, c.load), min(least.edit, c.edit), min(least.replace, c.replace), min(least.heap, c.heap)}
	}
	return least
}

func costOf(text string) (c cost) {
	src := feedtest.NewSource()
	feed, err := routefeed.New(routefeed.From(src))
	measure.Check(err)
	watches := feed.Watches()

	ctx, stop := context.WithCancel(context.Background())
	table, empty := memory.New(), measure.Heap()
	c.load = measure.CPUTime(func() {
		src = feedtest.NewSource(parse(watches, text)...)
		feed, err = routefeed.New(routefeed.From(src), routefeed.To(table), routefeed.WithLogger(quiet))
		measure.Check(err)
		measure.Check(feed.Start(ctx))
	})
	c.routes, c.heap = table.Len(), measure.Heap()-empty
	send := func(events []source.Event) time.Duration {
		return measure.CPUTime(func() {
			src.Send(events...)
			for slices.ContainsFunc(feed.Status().Sinks, func(s sink.SinkStatus) bool { return s.Backlog > 0 }) {
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	c.edit = send(parse(watches, strings.ReplaceAll(text, port, "8081")))
	puts := parse(watches, text)
	var deletes []source.Event
	for _, put := range puts {
		deletes = append(deletes, source.Delete(put.Ref.GroupKind(), put.Ref.Namespace, put.Ref.Name))
	}
	c.replace = send(deletes) + send(puts)
	stop()
	measure.Check(feed.Wait())
	return c
}

func parse(watches []source.Watch, text string) (puts []source.Event) {
	sent := make(chan []source.Event, 1)
	sent <- nil
	measure.Check(manifest.New(manifest.WithReader("input", strings.NewReader(text))).Run(context.Background(), &source.Stream{
		Watches: watches, Logger: quiet, Send: func(events ...source.Event) { sent <- append(<-sent, events...) },
	}))
	return slices.DeleteFunc(<-sent, func(e source.Event) bool { return e.Op != source.OpPut })
}
