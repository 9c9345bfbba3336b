// Valkey measures how far readers lag behind a publisher, through a real
// valkey-server on loopback. Every reader is a whole feed with a table and a
// connection of its own, and a lag ends when a lookup gives the new answer.
//
// The floor is the same fan-out without routefeed: a record's bytes added to a
// stream, and as many bare connections that wait for it.
//
//	go run ./bench/valkey [-readers N] [-routes N] [-changes N]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
)

var (
	readers = flag.Int("readers", 50, "the number of readers")
	routes  = flag.Int("routes", 10_000, "the number of routes, each in an Ingress of its own")
	changes = flag.Int("changes", 500, "the number of single changes to time")
)

const stateKey = "routefeed:{default}:state"

func main() {
	log.SetFlags(0)
	flag.Parse()
	if *readers < 1 || *routes < 100 || *changes < 1 {
		log.Fatal("it takes a reader, a change and 100 routes")
	}
	server, err := valkeyserver.Launch()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Stop() // also after a panic, which is how a wrong answer ends the run
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	fmt.Println(measure.Machine())
	fmt.Printf("%d readers of %d routes, in one process with their publisher\n", *readers, *routes)

	f := newFleet(ctx, server.URL())
	events := measure.NewTable("Whole feeds", "Event", "Time")
	events.Row("the publisher starts, and has written everything", measure.Time(f.startPublisher))
	events.Row("floor: one HGETALL of the state", measure.Time(func() { measure.Must(server.Do("HGETALL", stateKey)) }))
	before := measure.Heap()
	events.Row("one reader starts", measure.Time(func() { f.startReaders(1) }))
	events.Row("the others start at once", measure.Time(func() { f.startReaders(*readers - 1) }))
	heap := (measure.Heap() - before) / int64(*readers)

	record := measure.Must(redis.Bytes(server.Do("HGET", stateKey, "object:bench|networking.k8s.io|Ingress|default|app-0")))
	floor := newFloor(ctx, server.Address, record)
	var pings, bare, single, bulk lags
	for i := range *changes { // in turns, so that the machine's moods hit all alike
		pings.add([]time.Duration{floor.ping()})
		bare.add(floor.fanOut())
		single.add(f.change(i*37%*routes, 1))
	}
	for i := range 20 {
		bulk.add(f.change(i*100%(*routes-99), 100))
	}
	table := measure.NewTable("Lag, from the publisher's source to a reader's lookup", "Case", "p50", "p99", "max", "p50 of the last reader", "p50 against the floor")
	for _, row := range []struct {
		name string
		*lags
	}{{"round trip (PING)", &pings}, {"floor: XADD to bare readers", &bare}, {"one route changes", &single}, {"100 routes change at once", &bulk}} {
		median := measure.Median(row.all)
		table.Row(row.name, median, row.all[len(row.all)*99/100], slices.Max(row.all), measure.Median(row.last), measure.Ratio(median, measure.Median(bare.all)))
	}
	table.Print()

	measure.Must(server.Do("FLUSHALL"))
	events.Row("after FLUSHALL, a change has reached the last reader", slices.Max(f.change(0, 1)))
	events.Print()

	want := feedtest.Dump(f.table)
	for i, table := range f.readers {
		if !slices.Equal(want, feedtest.Dump(table)) {
			log.Panicf("reader %d differs from the publisher", i)
		}
	}
	stored := measure.Must(redis.Int64(server.Do("MEMORY", "USAGE", stateKey, "SAMPLES", 0)))
	sizes := measure.NewTable("Memory", "Where", "Bytes a route")
	sizes.Row("the server", stored/int64(*routes))
	sizes.Row("each reader", heap/int64(*routes))
	sizes.Print()
}

// lags are those of every reader in every round, and of each round's last reader.
type lags struct{ all, last []time.Duration }

func (l *lags) add(round []time.Duration) {
	l.all, l.last = append(l.all, round...), append(l.last, slices.Max(round))
}
