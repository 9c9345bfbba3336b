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
