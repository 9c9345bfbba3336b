package main

import (
	"fmt"
	"log"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

const forwardRounds = 15

// compareForwarding has the contenders take turns at each workload.
func compareForwarding(t *scope) {
	all := startContenders(t)
	const nginx, plain, observed = 0, 2, 3
	table := measure.NewTable("Forwarding, with 1,000 hosts", "What", "nginx", "HAProxy", "routefeed", "with log and metrics", "routefeed ÷ nginx")
	row := func(what string, rounds int, figure func(*contender) time.Duration) []time.Duration {
		var turns []func() time.Duration
		for _, c := range all {
			turns = append(turns, func() time.Duration { return figure(c) })
		}
		got := measure.InTurns(rounds, turns...)
		table.Row(what, got[0], got[1], got[2], got[3], measure.Ratio(got[plain], got[nginx]))
		return got
	}
	perRequest := func(load func(*contender) int) func(*contender) time.Duration {
		return func(c *contender) time.Duration {
			before := c.cpu()
			requests := load(c)
			return (c.cpu() - before) / time.Duration(requests)
		}
	}
	withWrk := func(scheme, path string, connections int) func(*contender) time.Duration {
		return perRequest(func(c *contender) int {
			outcome := runWrk(t, c.url(scheme, path), connections, []string{host(0)}, func() { time.Sleep(*duration) })
			if outcome.failed > 0 {
				log.Printf("%s: %d requests have failed", c.url(scheme, path), outcome.failed)
				t.failed.Store(true)
			}
			return outcome.requests
		})
	}
	first := row("Processor time for a request: HTTP/1.1, 1 kB", forwardRounds, withWrk("http", "/small", 32))
	row("The same with TLS", 3, withWrk("https", "/small", 32))
	row("The same with HTTP/2", 3, perRequest(func(c *contender) int { return c.loadHTTP2(*duration) }))
	row("A body of 10 MB", 3, withWrk("http", "/large", 4))
	row(fmt.Sprintf("Latency at %d requests a second, 99th percentile", fixedRate), 3, func(c *contender) time.Duration { return c.tailLatency(*duration) })
	table.Print()

	verdict := map[bool]string{true: "met", false: "MISSED"}
	fmt.Printf("\nAt most 2.5× nginx: %s, %s. At most 1.15× with the log and metrics: %s, %s.\n",
		measure.Ratio(first[plain], first[nginx]), verdict[2*first[plain] <= 5*first[nginx]],
		measure.Ratio(first[observed], first[plain]), verdict[100*first[observed] <= 115*first[plain]])
}
