package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func heap() {
	if *memProfile != "" {
		runtime.MemProfileRate = 4096
	}
	table := measure.NewTable("Heap for each route, bytes", "Routes", "Workload", "Table's index", "Whole pipeline", "httprouters", "Skipper")
	for _, n := range sizes[len(sizes)/2:] {
		for _, w := range []*workload{wide(n), deep(n)} {
			p, whole := heapOf(n, func() *pipeline { return newPipeline(w) })
			verify("routefeed", p, w.probes())
			if *memProfile != "" {
				runtime.GC()
				measure.Check(pprof.WriteHeapProfile(measure.Must(os.Create(*memProfile))))
			}
			_, index := heapOf(n, p.secondTable)
			p.close()
			_, routers := heapOf(n, func() router { return newRouterMap(w) })
			peer, skipper := heapOf(n, func() router { return newSkipper(w) })
			peer.close()
			table.Row(n, w.name, index, whole, routers, skipper)
		}
	}
	table.Print()
}

func heapOf[T any](routes int, build func() T) (_ T, perRoute int64) {
	before := measure.Heap()
	built := build()
	return built, (measure.Heap() - before) / int64(routes)
}

// secondTable indexes the routes that the pipeline holds already.
func (p *pipeline) secondTable() *memory.Table {
	batch := &sink.Batch{Complete: true}
	for route := range p.table.Routes() {
		batch.Changes = append(batch.Changes, sink.Change{Key: source.KeyOf(route), New: route})
	}
	table := memory.New()
	measure.Check(table.Apply(context.Background(), batch))
	return table
}
