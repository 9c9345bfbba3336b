// Proxy measures "routefeed proxy --listen" beside Traefik. For each case both
// run on the same real API server, in a network namespace: one after the other for
// changes and memory, and in turns for requests a second.
// It needs kube-apiserver, etcd, traefik and wrk. The case "forward" measures
// forwarding alone, beside nginx and HAProxy, and "overload" what stalled clients cost.
//
//	go run ./bench/proxy [-changes N] [-duration D] [-fastproxy] [-alone] [-cgroup DIR] [ingresses=N | httproutes=N | forward | overload]...
//
// It builds the command into bin/, unless $ROUTEFEED_COMMAND names one.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
	"github.com/routefeed/routefeed/internal/lab/netns"
)

// command is the path of the built command.
var command string

var (
	flags     = flag.NewFlagSet("proxy", flag.ExitOnError)
	changes   = flags.Int("changes", 20, "how often each kind of change is made")
	duration  = flags.Duration("duration", 4*time.Second, "how long each run of wrk lasts")
	fastProxy = flags.Bool("fastproxy", false, "turn on Traefik's experimental FastProxy")
	alone     = flags.Bool("alone", false, "leave Traefik out")
	cgroup    = flags.String("cgroup", "", "for overload, the `folder` of a control group that caps the proxy's memory")
	only      = flags.String("only", "", "for overload, only the clients whose description has this `text`")
)

// A size is one case: so many routes of one kind.
type size struct {
	kind   string
	routes int
}

const (
	ingresses  = "ingresses"
	httpRoutes = "httproutes"
	forward    = "forward"
	overload   = "overload"
)

// targeted is the case that the targets are for.
var targeted = size{ingresses, 5000}

func main() {
	log.SetFlags(0)
	_ = flags.Parse(os.Args[1:]) // exits on an error
	sizes, err := parseSizes(flags.Args())
	if err != nil {
		log.Fatal(err)
	}
	if *changes < 1 || *duration < time.Second {
		log.Fatal("use at least one change and one second")
	}
	if _, err := exec.LookPath("wrk"); err != nil {
		log.Fatal("wrk is not on PATH: install the package wrk")
	}
	if command, err = measure.Command(); err != nil {
		log.Fatal(err)
	}
	netns.Enter()
	fmt.Println(measure.Machine())
	for _, s := range sizes {
		within(s.run)
	}
}

func parseSizes(args []string) (sizes []size, _ error) {
	if len(args) == 0 {
		return []size{targeted, {ingresses, 100}, {httpRoutes, 1000}, {kind: forward}, {kind: overload}}, nil
	}
	for _, arg := range args {
		if arg == forward || arg == overload {
			sizes = append(sizes, size{kind: arg})
			continue
		}
		kind, number, _ := strings.Cut(arg, "=")
		routes, err := strconv.Atoi(number)
		if err != nil || routes < 20 || kind != ingresses && kind != httpRoutes {
			return nil, fmt.Errorf("%q is no case; write forward, overload, ingresses=N or httproutes=N, with N at least 20", arg)
		}
		sizes = append(sizes, size{kind, routes})
	}
	return sizes, nil
}

func (s size) run(t *scope) {
	switch s.kind {
	case forward:
		compareForwarding(t)
		return
	case overload:
		overloadProxy(t)
		return
	}
	b := newBed(t, s)
	programs := []program{b.startRoutefeed}
	if !*alone {
		programs = append(programs, b.startTraefik)
	}
	results := make([]*result, 2)
	for i, start := range programs {
		results[i] = b.measure(start)
	}
	b.compareRates(programs, results)
	s.report(results[0], results[1], b.held())
}
