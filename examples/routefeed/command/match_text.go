package command

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

func (a *app) printMiss(r *http.Request) {
	a.stdout.Line(term.Red.Of("No route matches"), " ", requestLine(r))
}

// requestLine has no method for a stream.
func requestLine(r *http.Request) string { return strings.TrimSpace(r.Method + " " + r.URL.String()) }

// A section is a titled part of an answer.
type section struct {
	title string
	lines []term.Text
}

// printAnswer prints a match for people: the outcome first, then how it came about.
func (a *app) printAnswer(r *http.Request, result answer, more ...section) error {
	route := result.Route
	a.stdout.Line(term.Bold.Of(requestLine(r)), " -> ", headline(result))
	a.stdout.Line()

	table := a.stdout.Table()
	add := func(title string, lines ...term.Text) {
		for _, line := range slices.DeleteFunc(lines, term.Text.Empty) {
			table.Row(term.Bold.Of(title), line)
			title = ""
		}
	}
	add("Origin", term.Join(", ", term.Plain.Of(route.Origin.String()), term.Faint.Of(route.Field), ruleName(route)))
	add("File", term.Plain.Of(describe.Place(route)))
	add("Entry", entryDetails(route.Entry))
	add("Match", term.Join(", ", term.Plain.Of("host ", describe.Host(route)), pathDetails(route), term.Yellow.Of(describe.Conditions(route))))
	if route.Stream == nil && result.Path != cmp.Or(r.URL.EscapedPath(), "/") {
		add("Path", term.Plain.Of(result.Path, term.Faint.Of(" (the request's, normalised)")))
	}
	add("Filters", filterLines("", route.Filters, result)...)
	add("Limits", limitDetails(route))
	if tls, ok := route.Certificate(); ok && tls.Secret != "" {
		add("TLS", term.Plain.Of("Secret ", route.Origin.Namespace, "/", tls.Secret))
	}
	add("Refused", refusalLines(result)...)
	if own := result.ownAnswer(); own == nil || own.Failure != "" && len(route.Targets) == 0 && len(own.Guards) == 0 {
		add("Targets", targetLines(result)...)
	}
	for _, s := range more {
		add(s.title, s.lines...)
	}
	return table.Flush()
}

// headline names the route's targets if requests get that far, and otherwise its answer.
func headline(result answer) term.Text {
	first := result.Destinations[0]
	reaches := func(d inspect.Destination) bool {
		return d.Forwarded != nil || d.Target != nil && d.Target.Invalid != nil
	}
	if !slices.ContainsFunc(result.Destinations, func(d inspect.Destination) bool { return !reaches(d) }) {
		return term.Plain.Of(describeOutcome(&source.IngressValues{Targets: result.Route.Targets, Origin: result.Route.Origin}), behind(guardsIn(result.Route.Filters)))
	}
	switch {
	case result.Location != "":
		return term.Plain.Of(term.Cyan.Of("redirect to ", result.Location), behind(first.Guards))
	case first.Failure != "":
		return term.Red.Of(inspect.Outcome{Matched: true, Destinations: result.Destinations})
	}
	return term.Cyan.Of(inspect.Outcome{Matched: true, Destinations: result.Destinations})
}

func guardsIn(filters []source.Filter) (guards []string) {
	for _, f := range filters {
		if f.IsGuard() {
			guards = append(guards, describe.Guard(f))
		}
	}
	return guards
}

func behind(guards []string) term.Text {
	if len(guards) == 0 {
		return term.Text{}
	}
	return term.Yellow.Of(" behind ", strings.Join(guards, ", "))
}

// refusalLines say so where only a guard's own controller would forward.
func refusalLines(result answer) []term.Text {
	for _, d := range result.Destinations {
		if d.Forwarded != nil && d.Failure != "" {
			how := fmt.Sprint("with ", d.Status, " ")
			if result.Route.Stream != nil {
				how = ""
			}
			return []term.Text{term.Yellow.Of(how, "by routefeed's proxy, since no plugin reads the guard; its own controller may let the request in")}
		}
	}
	return nil
}

func ruleName(route *source.IngressValues) term.Text {
	if route.Name == "" {
		return term.Text{}
	}
	return term.Faint.Of("rule ", route.Name)
}

func entryDetails(e *source.Entry) term.Text {
	detail := describe.EntryDetail(e)
	if detail == "" {
		return term.Plain.Of(e.String())
	}
	return term.Plain.Of(e.String(), term.Faint.Of(" (", detail, ")"))
}

func pathDetails(route *source.IngressValues) term.Text {
	switch {
	case route.Stream != nil:
		return describePath(route)
	case route.Default:
		return term.Plain.Of("default backend")
	case route.PathType == source.PathPrefix:
		return term.Plain.Of("path prefix ", route.Path)
	}
	return term.Plain.Of("path ", describePath(route))
}

func limitDetails(route *source.IngressValues) term.Text {
	var limits []term.Text
	if t := route.Timeouts.Request; t > 0 {
		limits = append(limits, term.Plain.Of(t, " for the request"))
	}
	if t := route.Timeouts.Backend; t > 0 {
		limits = append(limits, term.Plain.Of(t, " for each attempt"))
	}
	if route.Retry != nil {
		limits = append(limits, term.Plain.Of("up to ", count(route.Retry.Attempts+1, "attempt")))
	}
	return term.Join(", ", limits...)
}

func filterLines(indent string, filters []source.Filter, result answer) []term.Text {
	// A controller's defaults are the same on every route, and are in the JSON.
	filters = slices.DeleteFunc(slices.Clone(filters), source.Filter.IsDefault)
	lines := make([]term.Text, len(filters))
	for i, f := range filters {
		lines[i] = term.Plain.Of(indent, describe.Filter(f))
		if f.Rewrite != nil && f.Rewrite.Path != nil {
			lines[i] = term.Plain.Of(lines[i], term.Faint.Of(" (gives ", f.Rewrite.Path.Apply(result.Route, result.Path), ")"))
		}
	}
	return lines
}

func targetLines(result answer) []term.Text {
	route := result.Route
	if len(route.Targets) == 0 {
		return []term.Text{term.Red.Of("none: the request fails")}
	}
	names := make([]string, len(route.Targets))
	nameWidth, shareWidth := 0, 0
	for i := range route.Targets {
		names[i] = describe.Target(&route.Targets[i], "")
		nameWidth, shareWidth = max(nameWidth, len(names[i])), max(shareWidth, len(describe.Share(route, &route.Targets[i])))
	}
	var lines []term.Text
	for i := range route.Targets {
		t := &route.Targets[i]
		style, state := term.Green, term.Text{}
		if t.Invalid != nil {
			style, state = term.Red, term.Red.Of("fails: ", t.Invalid.Message)
		} else if j := slices.IndexFunc(result.Backends, func(b *source.Backend) bool { return b.BackendID == route.Backend(t) }); j >= 0 {
			state = describeEndpoints(result.Backends[j])
		}
		lines = append(lines, term.Join("   ", style.Of(fmt.Sprintf("%-*s", nameWidth, names[i])),
			term.Plain.Of(fmt.Sprintf("%*s", shareWidth, describe.Share(route, t))), state))
		lines = append(lines, filterLines("  ", t.Filters, result)...)
	}
	return lines
}
