package command

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

func (c *diffCommand) print(comparison inspect.Comparison) error {
	for _, d := range comparison.Differences {
		if d.Object != nil {
			c.printObject(d.Change, *d.Object)
			continue
		}
		request := d.Request.String()
		if d.Via != "" {
			request += " via " + d.Via
		}
		if c.output.value == formatGitHub {
			route := cmp.Or(d.New.Route, d.Old.Route)
			c.annotate(source.Error, route.Origin.File, cmp.Or(int(route.Line), route.Origin.Line), string(d.Change),
				fmt.Sprintf("%s: was %s, is now %s", request, sideText(d.Old, d.Lost), sideText(d.New, d.Gained)))
			continue
		}
		if err := printSides(c.stdout, request, d); err != nil {
			return err
		}
	}
	if c.output.value == formatGitHub {
		for _, doubt := range comparison.Doubts {
			c.annotateFinding(doubt)
		}
	} else {
		for _, doubt := range c.fold(comparison.Doubts) {
			c.stdout.Line(severityStyles[doubt.Severity].Of(doubt.Code, ": "), doubt)
		}
	}
	for _, note := range comparison.Notes {
		c.stdout.Line(term.Cyan.Of("note: "), note)
	}
	c.stdout.Line(c.verdict(comparison))
	return nil
}

func (c *diffCommand) printObject(change inspect.Change, f source.Finding) {
	if c.output.value == formatGitHub {
		f.Code, f.Severity = source.Code(change), source.Error
		c.annotateFinding(f)
		return
	}
	c.stdout.Line(term.Yellow.Of(change, ": "), f)
	c.stdout.Line()
}

// sideText adds what only this side has, but for the guards that the outcome names.
func sideText(o inspect.Outcome, only []string) string {
	text := o.String()
	only = slices.DeleteFunc(slices.Clone(only), func(setting string) bool {
		return slices.ContainsFunc(o.Destinations, func(d inspect.Destination) bool { return slices.Contains(d.Guards, setting) })
	})
	if len(only) == 0 {
		return text
	}
	return text + " with " + strings.Join(only, "; ")
}

func ruleOf(o inspect.Outcome) term.Text {
	if !o.Matched {
		return term.Text{}
	}
	return term.Faint.Of(describe.Rule(o.Route))
}

func (c *diffCommand) verdict(comparison inspect.Comparison) term.Text {
	differences, doubts := count(len(comparison.Differences), "difference"), count(len(comparison.Doubts), "doubt")
	switch {
	case comparison.Truncated:
		return term.Red.Of("More than ", differences, "; --limit 0 shows all.")
	case len(comparison.Differences) > 0 && len(comparison.Doubts) > 0:
		return term.Red.Of(differences, " and ", doubts, ".")
	case len(comparison.Differences) > 0:
		return term.Red.Of(differences, ".")
	case comparison.Incomplete():
		return term.Red.Of("Not all was compared: ", doubts, ".")
	case len(comparison.Doubts) > 0:
		return term.Yellow.Of("No difference found, with ", doubts, ".")
	case len(c.options.Hosts)+len(c.options.Ignore) > 0:
		return term.Green.Of("Both route alike, as far as --host and --ignore let them be compared.")
	}
	return term.Green.Of("Both route alike.")
}

// printSides shows a request, and what the old and the new routes do with it.
func printSides(w *term.Writer, request string, d inspect.Difference) error {
	w.Line(term.Yellow.Of(d.Change, ": "), term.Bold.Of(request))
	table := w.Table()
	table.Row(term.Red.Of("  - ", sideText(d.Old, d.Lost)), ruleOf(d.Old))
	table.Row(term.Green.Of("  + ", sideText(d.New, d.Gained)), ruleOf(d.New))
	table.Row()
	return table.Flush()
}
