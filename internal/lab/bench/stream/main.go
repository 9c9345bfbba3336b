// Stream measures a TCPRoute in Gateway mode beside HAProxy in mode tcp, both with
// their defaults but for the limit on connections. They take turns, in a network
// namespace, with this process as both the clients and the backend.
//
//	go run ./bench/stream [-duration D] [-rounds N] [-idle N]
//
// It builds the command into bin/, unless $ROUTEFEED_COMMAND names one.
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/lab/netns"
)

var (
	flags    = flag.NewFlagSet("stream", flag.ExitOnError)
	duration = flags.Duration("duration", 2*time.Second, "how long each run of a load lasts")
	rounds   = flags.Int("rounds", 5, "how many runs each figure is the median of")
	idle     = flags.Int("idle", 10_000, "how many idle connections to hold")
)

func main() {
	log.SetFlags(0)
	_ = flags.Parse(os.Args[1:]) // exits on an error
	command, err := measure.Command()
	if err != nil {
		log.Fatal(err)
	}
	// Each connection takes two descriptors, and the proxy keeps a quarter of them free.
	var descriptors syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &descriptors); err != nil {
		log.Fatal(err)
	}
	netns.Enter()
	if fit := int(min(descriptors.Max, 1<<20))*3/8 - 100; fit < *idle {
		fmt.Printf("The limit of %d descriptors has room for only %d idle connections.\n", descriptors.Max, fit)
		*idle = fit
	}
	fmt.Println(measure.Machine())
	if err := run(command); err != nil {
		log.Fatal(err)
	}
}

func run(command string) error {
	backend, err := net.Listen("tcp", "127.0.0.1:9000")
	if err != nil {
		return err
	}
	defer backend.Close()
	go serve(backend)
	dir, err := os.MkdirTemp("", "stream-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ours, err := startRoutefeed(command, dir)
	if err != nil {
		return err
	}
	defer ours.stop()
	theirs, err := startHAProxy(dir)
	if err != nil {
		return err
	}
	defer theirs.stop()

	table := measure.NewTable("A TCP route", "Figure", "routefeed", "HAProxy", "Ratio", "Target")
	var each [2]float64
	for i, p := range []*process{ours, theirs} { // first, while neither has memory left over from a load
		if each[i], err = p.idleMemory(*idle); err != nil {
			return err
		}
	}
	table.Row(fmt.Sprintf("kB for each of %d idle connections", *idle), each[0], each[1], measure.Ratio(each[0], each[1]), "")
	for _, l := range []load{
		{"MB/s on 8 connections", "a MB", 8, download},
		{"Connections a second, 32 at a time", "a connection", 32, visit},
	} {
		var rates [2][]float64
		var costs [2][]time.Duration
		for range *rounds {
			for i, p := range []*process{ours, theirs} {
				rate, cost, err := l.on(p)
				if err != nil {
					return fmt.Errorf("%s: %w", l.name, err)
				}
				rates[i], costs[i] = append(rates[i], rate), append(costs[i], cost)
			}
		}
		a, b := measure.Median(rates[0]), measure.Median(rates[1])
		table.Row(l.name, a, b, measure.Ratio(a, b), "at least 0.8×")
		x, y := measure.Median(costs[0]), measure.Median(costs[1])
		table.Row("Processor time for "+l.unit, x, y, measure.Ratio(x, y), "")
	}
	table.Print()
	return nil
}
