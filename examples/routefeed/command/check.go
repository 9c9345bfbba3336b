package command

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
	"github.com/routefeed/routefeed/source/manifest/schema"
)

type checkCommand struct {
	*app
	input          *input
	output, failOn *choice
}

const failNever = "never"

// severities are ordered from the gravest.
var severities = []source.Severity{source.Error, source.Warning, source.Note}

func newCheckCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find faults in the routes",
		Long: `List all findings: broken references, conflicts, rules that can never win,
redirect loops, hosts left out of TLS, what an API server would refuse, and
annotations that are misspelt or not modelled. The exit code is 1 on an error or a
warning, 2 if the input cannot be read, and otherwise 0. With --dialect nginx it ends
with whether the Ingresses can switch from ingress-nginx, and what is in the way.`,
		Example: `  routefeed check -f deploy/
  helm template ./chart | routefeed check -f - --dialect nginx --fail-on error
  routefeed check -f deploy/ -o github`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	c := &checkCommand{app: a, input: a.addInput(cmd), output: addOutput(cmd, formatText, formatGitHub)}
	c.failOn = addChoice(cmd, "fail-on", "", "the least severity that gives the exit code 1",
		string(source.Warning), string(source.Error), string(source.Note), failNever)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return c.check(cmd.Context()) }
	return cmd
}

func (c *checkCommand) check(ctx context.Context) error {
	c.input.manifestOptions = []manifest.Option{manifest.WithUnread(), manifest.WithCheck(schema.GatewayAPI().Check)}
	inspector, all, err := c.input.inspect(ctx)
	if err != nil {
		return err
	}
	stop := c.stderr.Progress(func() string { return "checking " + count(len(all.claims), "route") })
	findings, err := inspector.Check(ctx)
	if stop(); err != nil {
		return errInterrupted
	}
	findings = schema.WithoutEchoes(withoutTestFiles(findings))
	failing := severities[:slices.Index(severities, source.Severity(c.failOn.value))+1]
	fails := func(f source.Finding) bool { return slices.Contains(failing, f.Severity) }
	if c.output.structured() {
		err = c.printData(c.output, struct {
			Findings []source.Finding `json:"findings"`
		}{findings})
	} else {
		c.print(all, findings, func(f source.Finding) bool { return c.shows(f) || fails(f) })
		if c.input.dialect.value == "nginx" {
			c.printSwitch(all, findings)
		}
	}
	if err == nil && slices.ContainsFunc(findings, fails) {
		return errNo
	}
	return err
}

func (c *checkCommand) print(all *inventory, findings []source.Finding, shows func(source.Finding) bool) {
	counts, hidden := map[source.Severity]int{}, false
	for _, f := range findings {
		counts[f.Severity]++
	}
	if c.output.value != formatGitHub { // which shows each at its own line
		findings = c.fold(findings)
	}
	for _, f := range findings {
		switch {
		case !shows(f):
			hidden = true
		case c.output.value == formatGitHub:
			c.annotateFinding(f)
		default:
			c.stdout.Line(findingLine(f))
		}
	}
	var parts []term.Text
	if counts[source.Error]+counts[source.Warning] == 0 {
		parts = append(parts, term.Green.Of("no errors or warnings"))
	}
	for _, severity := range severities {
		if n := counts[severity]; n > 0 {
			parts = append(parts, severityStyles[severity].Of(count(n, string(severity))))
		}
	}
	summary := term.Plain.Of("Checked ", count(len(all.claims), "route"), ": ", term.Join(", ", parts...))
	if hidden {
		summary = term.Plain.Of(summary, term.Faint.Of(" (-v shows notes)"))
	}
	c.stdout.Line(summary, ".")
}
