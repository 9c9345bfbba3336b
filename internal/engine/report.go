package engine

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// touch has the object's report looked at again at the end of the step.
func (e *Engine) touch(o *object) {
	if o != nil && !o.touched {
		o.touched = true
		e.touched = append(e.touched, o)
	}
}

func (e *Engine) refreshReports() {
	// An object that was deleted and put again in one step has the same key
	// twice, and the deletion must come first.
	for _, gone := range [...]bool{true, false} {
		for _, o := range e.touched {
			if o.gone == gone {
				o.touched = false
				e.refreshReport(o)
			}
		}
	}
	e.touched = nil
}

func (e *Engine) refreshReport(o *object) {
	n := o.notes()
	before, after := n.report, e.reportOn(o)
	if before == after || reflect.DeepEqual(before, after) {
		return
	}
	n.report = after
	o.setNotes(n)
	e.tellFindings(before, after)
	for _, out := range e.outlets {
		if out.follows(sink.ReportItem) {
			out.mark(source.Key{Type: sink.ReportItem, ID: o.origin.ID()}, reportVersion(before), reportVersion(after))
		}
	}
}

func reportVersion(r *sink.Report) version {
	if r == nil {
		return version{}
	}
	return version{item: r}
}

func (e *Engine) reportOn(o *object) *sink.Report {
	if o.gone || o.queued { // queued objects are of a source that is not complete yet
		return nil
	}
	r := sink.Report{Origin: o.origin, Inactive: o.isInactive(), Findings: o.notes().findings, Facts: o.notes().facts}
	var late []source.Finding
	for _, c := range o.claims {
		winner := e.election.lostTo(c)
		if winner != nil {
			late = appendConflict(late, c, winner)
		}
		if t := c.item.ItemType(); (t == source.RouteItem || t == source.StreamItem) && c.stands() {
			r.Routes++
			r.Won += 1 - count(winner)
		}
	}
	for _, out := range e.outlets {
		late = out.appendUnapplied(out.appendRefusals(late, o), o)
		if e.wantDeliveries && out.takesItems() {
			r.Deliveries = append(r.Deliveries, out.delivery(o))
		}
	}
	if len(late) > 0 {
		r.Findings = slices.Concat(r.Findings, o.locate(late))
	}
	if len(r.Findings) == 0 && !e.wantReports {
		return nil
	}
	return new(r)
}

// locate fills in where findings are, and removes duplicates.
func (o *object) locate(findings []source.Finding) []source.Finding {
	if len(findings) == 0 {
		return nil
	}
	seen := make(map[source.Finding]bool, len(findings))
	located := make([]source.Finding, 0, len(findings))
	for _, f := range findings {
		f.Origin = o.origin.Ref
		if f.File == "" {
			f.File = o.origin.File
		}
		if f.Line == 0 {
			f.Line = o.lineOf(f.Field)
		}
		if f.Severity == "" {
			f.Severity = source.Error
		}
		if !seen[f] {
			seen[f] = true
			located = append(located, f)
		}
	}
	return located
}

func appendConflict(findings []source.Finding, loser, winner *claim) []source.Finding {
	f := source.Finding{Code: source.CodeConflict, Severity: source.Warning, Reason: "Conflicted"}
	rival := winner.origin.String()
	if winner.origin.Source != loser.origin.Source {
		rival += " in source " + winner.origin.Source
	}
	switch route, best := source.RouteOf(loser.item), source.RouteOf(winner.item); {
	case route == nil || best == nil:
		if reflect.DeepEqual(loser.item, winner.item) {
			return findings // many objects may well offer the same item
		}
		f.Message = fmt.Sprintf("%s is also claimed by %s, which wins; change or delete one of them", source.KeyOf(loser.item), rival)
	case route.Default && reflect.DeepEqual(route.Targets, best.Targets):
		return findings // Ingresses that share a host often repeat its default backend
	case loser.owner == winner.owner:
		f.Field, f.Message = route.Field, fmt.Sprintf("%s repeats the match of %s, which wins; change or remove one of them", route, best.Field)
	default:
		_, by := source.CompareInEntry(best, route)
		f.Field, f.Message = route.Field, fmt.Sprintf("%s is also claimed by %s, which wins by %s; change the match of one of them, or delete one", route, rival, by)
	}
	return append(findings, f)
}

// tellFindings keeps the counts current, and logs the findings that are new.
func (e *Engine) tellFindings(before, after *sink.Report) {
	var known map[source.Finding]bool
	if before != nil && len(before.Findings) > 0 {
		known = make(map[source.Finding]bool, len(before.Findings))
		for _, f := range before.Findings {
			e.counts.addFinding(f, -1)
			f.Line = 0 // one that has only moved is not new
			known[f] = true
		}
	}
	if after == nil {
		return
	}
	for _, f := range after.Findings {
		e.counts.addFinding(f, +1)
		level := slog.LevelWarn
		if f.Severity == source.Note {
			level = slog.LevelDebug
		} else if f.Severity == source.Error && f.Code == source.CodeUnapplied {
			level = slog.LevelError // the fault may be the deployment's rather than the object's
		}
		unplaced := f
		if unplaced.Line = 0; !known[unplaced] && e.logger.Enabled(context.Background(), level) {
			e.logger.Log(context.Background(), level, string(f.Code), "finding", f)
		}
	}
}
