package command

import (
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

var severityStyles = map[source.Severity]term.Style{
	source.Error:   term.Red,
	source.Warning: term.Yellow,
	source.Note:    term.Cyan,
}

// findingLine is "severity: file:line: object: field: message [code]".
func findingLine(f source.Finding) term.Text {
	return term.Plain.Of(severityStyles[f.Severity].Of(f.Severity, ": "), f.String(), term.Faint.Of(" [", f.Code, "]"))
}

// shows reports whether f is worth a line that nobody has asked for.
func (a *app) shows(f source.Finding) bool { return f.Severity != source.Note || a.verbose }

func (a *app) printFinding(f source.Finding) {
	if a.shows(f) {
		a.stderr.Line(findingLine(f))
	}
}

// findingsShown is how many findings may precede an answer that they need not bear on.
const findingsShown = 10

// printSomeFindings prints the first few, or with -v all. GitHub reads commands
// from standard error too, so for it they are annotations, which are escaped.
func (a *app) printSomeFindings(findings []source.Finding, output *choice) {
	n := 0
	for _, f := range findings {
		if !a.shows(f) {
			continue
		}
		switch n++; {
		case n > findingsShown && !a.verbose:
		case output.value == formatGitHub:
			a.annotateFinding(f)
		default:
			a.printFinding(f)
		}
	}
	if n > findingsShown && !a.verbose {
		a.printHints([]string{"-v shows " + count(n-findingsShown, "more finding")})
	}
}
