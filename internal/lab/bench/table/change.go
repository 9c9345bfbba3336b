package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// otherService returns a Service that route i does not lead to now.
func (w *workload) otherService(i int) string {
	if w.routes[i].service == serviceName(0) {
		return serviceName(1)
	}
	return serviceName(0)
}

// changeTime returns the mean time of count changes to random routes. A mean,
// unlike a median, includes garbage collection and the table's rehashing.
func changeTime(w *workload, r router, count int) time.Duration {
	defer r.close()
	random := rand.New(rand.NewPCG(3, 4))
	runtime.GC()
	elapsed := measure.Time(func() {
		for range count {
			i := random.IntN(len(w.routes))
			r.retarget(i, w.otherService(i))
		}
	})
	verify(fmt.Sprintf("%T, after changes,", r), r, w.probes()[:256])
	return elapsed / time.Duration(count)
}

func changes() {
	table := measure.NewTable("One change, until a lookup sees it", "Workload", "Routes", "routefeed", "÷ smallest table", "httprouters", "ServeMux", "Skipper", "Skipper ÷ routefeed")
	for _, build := range []func(int) *workload{wide, deep, oneHost} {
		var smallest time.Duration
		for i, n := range sizes {
			w := build(n)
			own := changeTime(w, newPipeline(w), 100_000)
			if i == 0 {
				smallest = own
			}
			var mux any = "–"
			if n <= maxServeMux {
				mux = changeTime(w, newServeMux(w), 3)
			}
			skipper := changeTime(w, newSkipper(w), max(3, 100_000/n))
			table.Row(w.name, n, own, measure.Ratio(own, smallest), changeTime(w, newRouterMap(w), 100), mux, skipper, measure.Ratio(skipper, own))
		}
	}
	table.Print()
}

func sliceChanges() {
	const routes, count = 10_000, 10_000
	table := measure.NewTable("One EndpointSlice change", "Routes on the Service", "Time", "÷ one route", "Objects resolved")
	var timers []func() time.Duration
	var pipelines []*pipeline
	shares := []int{1, routes}
	for _, share := range shares {
		w := deep(routes)
		for i := range w.routes {
			w.routes[i].service = serviceName(min(i/share, 1))
		}
		p := newPipeline(w)
		defer p.close()
		pipelines = append(pipelines, p)
		timers = append(timers, func() time.Duration { return measure.Time(func() { p.moveEndpoint(count) }) / count })
	}
	times := measure.InTurns(5, timers...)
	for i, p := range pipelines {
		before := p.feed.Status().Resolved
		p.moveEndpoint(2)
		table.Row(shares[i], times[i], measure.Ratio(times[i], times[0]), (p.feed.Status().Resolved-before)/2)
	}
	table.Print()
}

// moveEndpoint changes the address behind the first Service, an even number of times.
func (p *pipeline) moveEndpoint(count int) {
	id := source.BackendID{Source: p.feed.Status().Sources[0].Name, Namespace: namespace, Name: serviceName(0), Port: 80}
	for i := range count {
		address := [...]string{"10.0.0.2", "10.0.0.1"}[i%2]
		p.await(source.Put(kinds.EndpointSlice.Kind, endpointSlice(id.Name, address)), func() bool {
			backend, _ := p.table.Backend(id)
			return backend.Endpoints[0].Address.Addr().String() == address
		})
	}
}

func churn() {
	const perSecond, span = 1000, time.Second
	table := measure.NewTable(fmt.Sprintf("Lookups on %d cores, millions a second", runtime.GOMAXPROCS(0)),
		"Routes", "Workload", "Quiet", "Under changes", "Changes a second", "Share of the quiet rate")
	for _, n := range sizes[len(sizes)/2:] {
		for _, w := range []*workload{wide(n), deep(n)} {
			p, probes := newPipeline(w), w.probes()
			var changed, seconds float64
			rates := measure.InTurns(5,
				func() float64 { return p.rate(probes, func() { time.Sleep(span) }) },
				func() float64 {
					return p.rate(probes, func() {
						seconds += measure.Time(func() { changed += float64(p.keepChanging(perSecond, span)) }).Seconds()
					})
				})
			verify("routefeed, after changes,", p, w.probes())
			table.Row(n, w.name, rates[0], rates[1], changed/seconds, fmt.Sprintf("%.0f%%", 100*rates[1]/rates[0]))
			p.close()
		}
	}
	table.Print()
}

// rate returns the millions of lookups a second on all cores while during runs.
func (p *pipeline) rate(probes []probe, during func()) float64 {
	var stop atomic.Bool
	var lookups atomic.Int64
	var wg sync.WaitGroup
	elapsed := measure.Time(func() {
		for core := range runtime.GOMAXPROCS(0) {
			wg.Go(func() {
				const burst = 1024
				req := newRequest()
				for at := core * 8 * burst; !stop.Load(); at += burst {
					for i := range burst {
						if !p.finds(req.of(&probes[(at+i)%probeCount])) {
							log.Fatal("a lookup has failed during a change")
						}
					}
					lookups.Add(burst)
					runtime.Gosched() // as a server's goroutines do, so that each change lands by itself
				}
			})
		}
		during()
		stop.Store(true)
		wg.Wait()
	})
	return float64(lookups.Load()) / elapsed.Seconds() / 1e6
}

// keepChanging retargets routes at a steady rate, and returns how many.
func (p *pipeline) keepChanging(perSecond int, span time.Duration) (count int) {
	for start := time.Now(); time.Since(start) < span; count++ {
		time.Sleep(time.Until(start.Add(time.Duration(count) * time.Second / time.Duration(perSecond))))
		i := count * 7919 % len(p.routes)
		p.retarget(i, p.otherService(i))
	}
	return count
}
