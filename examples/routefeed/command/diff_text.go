package command

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

func (c *diffCommand) print(comparison inspect.Comparison) error {
	for _, d := range comparison.Differences {
		request := d.Request.String()
		if d.Via != "" {
			request += " via " + d.Via
		}
		if c.output.value == formatGitHub {
			route := cmp.Or(d.New.Route, d.Old.Route)
			c.annotate(source.Error, route.Origin.File, cmp.Or(int(route.Line), route.Origin.Line), string(d.Change),
				fmt.Sprintf("%s: was %s, is now %s", request, sideText(d, d.Old, d.Lost), sideText(d, d.New, d.Gained)))
			continue
		}
		c.stdout.Line(term.Yellow.Of(d.Change, ": "), term.Bold.Of(request))
		table := c.stdout.Table()
		table.Row(term.Red.Of("  - ", sideText(d, d.Old, d.Lost)), ruleOf(d.Old))
		table.Row(term.Green.Of("  + ", sideText(d, d.New, d.Gained)), ruleOf(d.New))
		table.Row()
		if err := table.Flush(); err != nil {
			return err
		}
	}
	for _, doubt := range comparison.Doubts {
		if c.output.value == formatGitHub {
			c.annotateFinding(doubt)
		} else {
			c.stdout.Line(term.Yellow.Of("unsure: "), doubt)
		}
	}
	c.stdout.Line(c.verdict(comparison))
	return nil
}

// sideText adds what only this side has. An outcome names its guards by itself.
func sideText(d inspect.Difference, o inspect.Outcome, only []string) string {
	if len(only) == 0 || d.Change == inspect.ChangeAccess {
		return o.String()
	}
	return o.String() + " with " + strings.Join(only, "; ")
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
	case len(comparison.Doubts) > 0:
		return term.Yellow.Of("No difference found, with ", doubts, ".")
	case len(c.options.Hosts)+len(c.options.Ignore) > 0:
		return term.Green.Of("Both route alike, as far as --host and --ignore let them be compared.")
	}
	return term.Green.Of("Both route alike.")
}
