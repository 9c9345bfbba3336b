package main

import (
	"log"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

const rounds = 15

// verify checks where the probes go, for at most a few seconds, and returns
// those that it has checked. Only Skipper's worst case needs the limit.
func verify(name string, r router, probes []probe) []probe {
	req, deadline := newRequest(), time.Now().Add(time.Second)
	for i := range probes {
		p := &probes[i]
		if got := r.service(req.of(p)); got != p.want {
			log.Fatalf("%s sends %s%s to %q, not to %q", name, p.host, p.path, got, p.want)
		}
		if i%16 == 15 && time.Now().After(deadline) {
			return probes[:i/8+1]
		}
	}
	return probes
}

// timer returns a function that gives the nanoseconds of one lookup. An untimed
// pass comes first, since the peer before has had the caches.
func timer(finds func(*http.Request) bool, probes []probe) func() float64 {
	req := newRequest()
	pass := func() {
		for i := range probes {
			if p := &probes[i]; finds(req.of(p)) != (p.want != "") {
				log.Fatalf("the answer for %s%s has changed", p.host, p.path)
			}
		}
	}
	return func() float64 {
		runtime.GC()
		pass()
		return float64(measure.CPUTime(pass)) / float64(len(probes))
	}
}

// ownPaths is wide with paths that no two hosts share: Skipper's best case.
func ownPaths(n int) *workload {
	w := wide(n)
	w.name = "wide, own paths"
	for i, r := range w.routes {
		app, _, _ := strings.Cut(r.host, ".")
		w.routes[i].path += "-" + app
	}
	return w
}

func lookups() {
	table := measure.NewTable("Lookup, ns", "Routes", "Workload", "routefeed", "httprouters", "Skipper", "ServeMux", "Host map (floor)", "Fastest peer ÷ routefeed")
	for _, n := range sizes {
		for _, w := range []*workload{wide(n), ownPaths(n), deep(n)} {
			probes := w.probes()
			routers := []router{newPipeline(w), newRouterMap(w), newSkipper(w)}
			if n <= maxServeMux {
				routers = append(routers, newServeMux(w))
			}
			timers := []func() float64{timer(newHostMap(w).finds, probes)}
			for i, r := range routers {
				timers = append(timers, timer(r.finds, verify([]string{"routefeed", "httprouter", "Skipper", "ServeMux"}[i], r, probes)))
			}
			ns := measure.InTurns(rounds, timers...)
			var mux any = "–"
			if n <= maxServeMux {
				mux = ns[4]
			}
			table.Row(n, w.name, ns[1], ns[2], ns[3], mux, ns[0], measure.Ratio(slices.Min(ns[2:]), ns[1]))
			for _, r := range routers {
				r.close()
			}
		}
	}
	table.Print()
}
