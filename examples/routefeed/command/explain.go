package command

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/sink/inspect"
)

type explainCommand struct{ matchCommand }

func newExplainCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain URL",
		Short: "Show where a URL goes, and why not elsewhere",
		Long: `Show the route that wins a request, down to its endpoints and the request that
they get. Then show each route that lost or is not attached, with the rule that
decided it. No request is sent. The exit code is 0 on a match, 1 on none and 2
on an error.`,
		Example: `  routefeed explain https://shop.example.com/cart/42
  routefeed explain -f deploy/ --dialect nginx -H 'X-Canary: always' shop.example.com/cart`,
		Args: arguments("URL"),
	}
	c := &explainCommand{}
	c.addFlags(a, cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return c.explain(cmd.Context(), args[0]) }
	return cmd
}

func (c *explainCommand) explain(ctx context.Context, url string) error {
	request, scope, err := c.question(url)
	if err != nil {
		return err
	}
	inspector := inspect.New()
	all, err := c.input.load(ctx, routefeed.To(inspector))
	if err != nil {
		return err
	}
	e := inspector.Explain(scope, request)
	all.addFindings(e.Findings)
	c.printFindings(all, request, e.Route)
	switch {
	case c.output.structured():
		err = c.printData(c.output, e)
	case e.Matched:
		err = c.printAnswer(request, lookUp(all.table, scope, request), section{"Forwards", forwardedLines(e.Outcome)})
	default:
		c.printMiss(request)
	}
	if err == nil && !c.output.structured() {
		err = c.printCandidates(e.Candidates)
	}
	if err != nil || e.Matched {
		return err
	}
	if len(e.Candidates) == 0 {
		c.printHints(c.whyNot(all, scope, request))
	} else {
		c.printHints(c.scope.unknown(all))
	}
	return errNo
}

// forwardedLines shows the request that the targets get, once if it is the same.
func forwardedLines(o inspect.Outcome) (lines []term.Text) {
	if o.Route.Stream != nil {
		return nil
	}
	var targets, requests []string
	for _, d := range o.Destinations {
		if f := d.Forwarded; f != nil {
			text := f.Host + f.Path
			if f.Query != "" {
				text += "?" + f.Query
			}
			for _, h := range f.Headers {
				text += fmt.Sprintf(" [%s: %s]", h.Name, h.Value)
			}
			targets, requests = append(targets, describe.Target(d.Target, "")), append(requests, text)
		}
	}
	if len(sortedSet(append([]string{}, requests...))) == 1 {
		return []term.Text{term.Plain.Of(requests[0])}
	}
	for i := range requests {
		lines = append(lines, term.Plain.Of(requests[i], term.Faint.Of(" to ", targets[i])))
	}
	return lines
}

func (c *explainCommand) printCandidates(candidates []inspect.Candidate) error {
	const shown = 20
	table := c.stdout.Table()
	for i, candidate := range candidates {
		table.Row()
		if i == shown && !c.verbose {
			table.Row(term.Faint.Of("-v shows ", count(len(candidates)-shown, "more route")))
			break
		}
		route, verdict, style := candidate.Route, string(candidate.Verdict), term.Yellow
		if candidate.Rule != "" {
			verdict += ": " + candidate.Rule
		}
		if candidate.Verdict == inspect.NotAttached || candidate.Verdict == inspect.Conflicted {
			style = term.Red
		}
		table.Row(style.Of(verdict), term.Plain.Of(describe.Match(route), " -> ", describeOutcome(route)))
		table.Row("", candidate.Message)
		table.Row("", term.Faint.Of(describe.Rule(route)))
	}
	return table.Flush()
}
