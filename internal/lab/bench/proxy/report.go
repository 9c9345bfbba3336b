package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/routefeed/routefeed/internal/lab/bench/measure"
)

const heldTarget = 10 * time.Millisecond

// A sheet is the table of one case. Without Traefik, theirs is nil.
type sheet struct {
	*measure.Table
	ours, theirs *result
	targeted     bool
}

func (s size) report(ours, theirs *result, held []time.Duration) {
	title := fmt.Sprintf("%d %s", s.routes, map[string]string{ingresses: "Ingresses", httpRoutes: "HTTPRoutes"}[s.kind])
	peer := "Traefik"
	if *fastProxy {
		peer += " with FastProxy"
	}
	t := &sheet{measure.NewTable(title, "What", "routefeed", peer, "Better by", "Target"), ours, theirs, s == targeted}
	compare(t, "Start to the first 200", less, 0, func(r *result) time.Duration { return r.start })
	compare(t, "Create call's return to the first 200", less, 200, func(r *result) time.Duration { return r.change })
	compare(t, "CPU per change", less, 300, func(r *result) time.Duration { return r.changeCPU })
	compare(t, "Peak memory before the load, MB", less, 0, func(r *result) float64 { return r.peakIdle })
	compare(t, "Peak memory, MB", less, 3, func(r *result) float64 { return r.peak })
	compare(t, "Requests a second, the first host", more, 4, func(r *result) float64 { return r.oneHost })
	compare(t, "Requests a second, 100 hosts in turn", more, 0, func(r *result) float64 { return r.allHosts })
	compare(t, "CPU per request, 100 hosts in turn", less, 0, func(r *result) time.Duration { return r.requestCPU })
	t.list(fmt.Sprintf("Failed requests while a route changes %d times", *changes), t.verdict("0", ours.churn.failed == 0),
		func(r *result) string { return fmt.Sprintf("%d of %d", r.churn.failed, r.churn.requests) })
	t.list("Those changes live after 250 ms", "", func(r *result) string { return fmt.Sprint(r.live) })
	t.Row("Endpoint's event to a held request's arrival, median", measure.Median(held), "", "", "")
	t.Row("The same, slowest", slices.Max(held), "", "", t.verdict(heldTarget.String(), slices.Max(held) <= heldTarget))
	t.Print()
	if theirs != nil && *fastProxy && s == (size{ingresses, 100}) {
		met := ours.allHosts >= 1.5*theirs.allHosts
		fmt.Printf("\nAt least 1.5× the requests a second: %s.\n", map[bool]string{true: "met", false: "MISSED"}[met])
	}
}

// Which way a figure is better.
const less, more = false, true

// compare adds a row with a ratio. A target of 0 is none.
func compare[T ~int64 | ~float64](t *sheet, what string, moreIsBetter bool, target int, figure func(*result) T) {
	if t.theirs == nil {
		t.Row(what, figure(t.ours), "", "", "")
		return
	}
	high, low := figure(t.theirs), figure(t.ours)
	if moreIsBetter {
		high, low = low, high
	}
	var verdict string
	if target > 0 {
		verdict = t.verdict(fmt.Sprint(target, "×"), high >= T(target)*low)
	}
	t.Row(what, figure(t.ours), figure(t.theirs), measure.Ratio(high, low), verdict)
}

func (t *sheet) list(what, verdict string, figure func(*result) string) {
	var theirs string
	if t.theirs != nil {
		theirs = figure(t.theirs)
	}
	t.Row(what, figure(t.ours), theirs, "", verdict)
}

func (t *sheet) verdict(target string, met bool) string {
	switch {
	case !t.targeted:
		return ""
	case met:
		return target + ", met"
	}
	return target + ", MISSED"
}
