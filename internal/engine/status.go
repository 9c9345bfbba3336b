package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

type counts struct {
	routes   int
	resolved uint64
	findings map[findingClass]int
}

type findingClass struct {
	code     source.Code
	severity source.Severity
}

// addFinding keeps a class that falls to zero, so that its metric does too.
func (c *counts) addFinding(f source.Finding, delta int) {
	c.findings[findingClass{f.Code, f.Severity}] += delta
}

// Status returns the feed's state.
func (e *Engine) Status() sink.Status {
	e.mu.Lock()
	defer e.mu.Unlock()
	status := sink.Status{Ready: isClosed(e.ready) && !e.stopped, Leader: e.leading, Routes: e.counts.routes, Resolved: e.counts.resolved}
	switch {
	case !isClosed(e.opened):
		status.Waiting = e.awaitedSources()
	case !isClosed(e.ready):
		status.Waiting = e.awaitedSinks()
	case e.stopped:
		status.Waiting = []string{"nothing: the feed has stopped"}
	}
	for _, s := range e.sources {
		status.Sources = append(status.Sources, s.status())
	}
	for _, out := range e.outlets {
		status.Sinks = append(status.Sinks, out.status())
	}
	for class, n := range e.counts.findings {
		status.Findings = append(status.Findings, sink.FindingCount{Code: class.code, Severity: class.severity, Count: n})
	}
	slices.SortFunc(status.Findings, func(a, b sink.FindingCount) int {
		return cmp.Or(cmp.Compare(a.Code, b.Code), cmp.Compare(a.Severity, b.Severity))
	})
	return status
}

// awaitedSources describes those that keep the sinks from hearing of the feed.
func (e *Engine) awaitedSources() (awaited []string) {
	for _, s := range e.sources {
		if s.synced || s.Optional && (s.overdue || s.problem() != nil) {
			continue
		}
		text := "source " + s.Name
		if detail := cmp.Or(errorText(s.problem()), strings.Join(s.incompleteKinds(), ", ")); detail != "" {
			text += " (" + detail + ")"
		}
		awaited = append(awaited, text)
	}
	return awaited
}

func (e *Engine) awaitedSinks() (awaited []string) {
	for _, out := range e.outlets {
		if !out.local() || out.synced {
			continue
		}
		text := "sink " + out.Name
		if out.applyErr != nil {
			text += " (" + out.applyErr.Error() + ")"
		}
		awaited = append(awaited, text)
	}
	return awaited
}

func (s *sourceState) incompleteKinds() []string {
	var names []string
	for kind := range s.incomplete {
		names = append(names, kind.Kind)
	}
	slices.Sort(names)
	return names
}

func (s *sourceState) status() sink.SourceStatus {
	status := sink.SourceStatus{Name: s.Name, Optional: s.Optional, Synced: s.synced, Waiting: s.incompleteKinds(), Error: cmp.Or(errorText(s.problem()), s.refusals())}
	for _, sh := range s.shelves {
		status.Objects += sh.objects.len()
	}
	return status
}

func (out *outlet) status() sink.SinkStatus {
	status := sink.SinkStatus{
		Name: out.Name, Remote: out.needs.Remote, LeaderOnly: out.needs.LeaderOnly, Active: out.active, Synced: out.synced,
		Errors: out.errorCount, Error: errorText(cmp.Or(out.applyErr, out.runErr)), Latency: out.latency.snapshot(),
	}
	for _, d := range out.backlog.waiting {
		if d.refused() {
			status.Refused++
		}
	}
	status.Backlog = out.sending + len(out.backlog.ready) + len(out.backlog.waiting) - status.Refused
	if out.following && out.missesSource() {
		status.Backlog = max(status.Backlog, 1) // a complete batch is about to go out
	}
	return status
}

// Permissions returns the rights that the sinks need.
func (e *Engine) Permissions() (permissions []source.Permission) {
	for _, out := range e.outlets {
		permissions = append(permissions, out.needs.Permissions...)
	}
	return permissions
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

var latencyBounds = [...]time.Duration{
	100 * time.Microsecond, 300 * time.Microsecond, time.Millisecond, 3 * time.Millisecond, 10 * time.Millisecond, 30 * time.Millisecond,
	100 * time.Millisecond, 300 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, time.Minute,
}

type histogram struct {
	counts [len(latencyBounds) + 1]uint64
	sum    time.Duration
}

func (h *histogram) observe(d time.Duration) {
	i, _ := slices.BinarySearch(latencyBounds[:], d)
	h.counts[i]++
	h.sum += d
}

func (h *histogram) snapshot() sink.Histogram {
	snapshot := sink.Histogram{Sum: h.sum}
	for i, n := range h.counts {
		if snapshot.Count += n; i < len(latencyBounds) {
			snapshot.Buckets = append(snapshot.Buckets, sink.Bucket{UpTo: latencyBounds[i], Count: snapshot.Count})
		}
	}
	return snapshot
}
