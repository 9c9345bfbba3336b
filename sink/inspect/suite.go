package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A Suite is a list of requests, each with where it should go. [ParseSuite]
// makes one.
type Suite struct{ tests []routeTest }

type routeTest struct {
	name, file string
	line       int
	request    *http.Request
	scope      memory.Scope
	expectation
}

// An expectation has one of none, redirect and backends.
type expectation struct {
	refused  int
	none     bool
	redirect string
	status   int
	// backends has a weight for each "[NAMESPACE/]NAME[:PORT]". Unless weighted is
	// true, any shares will do.
	backends   map[string]float64
	weighted   bool
	host, path string
}

// A TestResult says how one test of a [Suite] went.
type TestResult struct {
	Name    string  `json:"name,omitempty"`
	File    string  `json:"file"`
	Line    int     `json:"line"`
	Request Request `json:"request"`
	Passed  bool    `json:"passed"`
	// Message says what was expected and what came instead, if the test has failed.
	Message string  `json:"message,omitempty"`
	Outcome Outcome `json:"outcome"`
}

// Test runs a suite, and returns a result for each test, in order.
func (in *Inspector) Test(suite *Suite) []TestResult {
	in.mu.RLock()
	defer in.mu.RUnlock()
	results := make([]TestResult, len(suite.tests))
	for i, t := range suite.tests {
		r := TestResult{Name: t.name, File: t.file, Line: t.line, Request: requestOf(t.request), Outcome: Follow(in.table, t.scope, t.request)}
		if r.Passed = t.metBy(r.Outcome); !r.Passed {
			r.Message = fmt.Sprintf("want %s, got %s", t.expectation, r.Outcome)
		}
		results[i] = r
	}
	return results
}

// shareTolerance lets 33, 33 and 34 stand for thirds.
const shareTolerance = 0.01

func (e expectation) metBy(o Outcome) bool {
	if status := e.refusal(); status != 0 && o.Matched {
		return !slices.ContainsFunc(o.Destinations, func(d Destination) bool { return d.Status != status })
	}
	if e.none || !o.Matched {
		return e.none && !o.Matched
	}
	shares := map[string]float64{}
	for _, d := range o.Destinations {
		if e.redirect != "" {
			if d.Location != e.redirect || e.status != 0 && d.Status != e.status {
				return false
			}
			continue
		}
		f := d.Forwarded
		if f == nil || slices.ContainsFunc(d.Behind, isPlaceholder) || e.host != "" && !strings.EqualFold(f.Host, e.host) || e.path != "" && e.path != f.Path && e.path != f.Path+"?"+f.Query {
			return false
		}
		spellings := spell(d.Target, d.Backend)
		i := slices.IndexFunc(spellings, func(name string) bool { return e.backends[name] > 0 })
		if i < 0 {
			return false
		}
		shares[spellings[i]] += d.Share
	}
	for name := range e.backends {
		// A small share is held to a tenth of itself, so that 1% is not taken for 2%.
		want := e.share(name)
		tolerance := min(shareTolerance, want/10)
		if want > 0 && shares[name] == 0 || e.weighted && math.Abs(shares[name]-want) > tolerance {
			return false
		}
	}
	return true
}

// isPlaceholder reports whether a filter is of a reserved group, which no controller resolves.
func isPlaceholder(e source.Extension) bool { return strings.HasSuffix(e.Group, ".invalid") }

// refusal returns the status that a route must answer with, if any. One that stands
// for the lack of a route, as a dialect's may, counts as none.
func (e expectation) refusal() int {
	if e.none {
		return http.StatusNotFound
	}
	return e.refused
}

// spell returns the ways to name a target, the most precise first.
func spell(t *source.Target, backend *source.Backend) (names []string) {
	ports := []string{fmt.Sprint(":", t.Port)}
	if name := cmp.Or(t.PortName, cmp.Or(backend, &source.Backend{}).PortName); name != "" {
		ports = append(ports, ":"+name)
	}
	for _, port := range append(ports, "") {
		names = append(names, t.Namespace+"/"+t.Name+port, t.Name+port)
	}
	return names
}

func (e expectation) share(name string) float64 {
	var total float64
	for _, weight := range e.backends {
		total += weight
	}
	return e.backends[name] / total
}

func (e expectation) String() string {
	switch {
	case e.none:
		return "no route"
	case e.refused != 0:
		return fmt.Sprint("a refusal with ", e.refused)
	case e.status != 0:
		return fmt.Sprint("redirect ", e.status, " to ", e.redirect)
	case e.redirect != "":
		return "redirect to " + e.redirect
	}
	names := slices.Sorted(maps.Keys(e.backends))
	for i, name := range names {
		if e.weighted {
			names[i] = describe.Percent(e.share(name)) + " " + name
		}
	}
	text := strings.Join(names, ", ")
	if e.host+e.path != "" {
		text += " as " + e.host + e.path
	}
	return text
}
