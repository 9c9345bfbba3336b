package command

import (
	"cmp"
	"strings"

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

// compareFindings orders findings as a reader meets them: by place, then object.
func compareFindings(a, b source.Finding) int {
	return cmp.Or(strings.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), compareRefs(a.Origin, b.Origin),
		strings.Compare(a.Field, b.Field), cmp.Compare(a.Code, b.Code), strings.Compare(a.Message, b.Message))
}

func compareRefs(a, b source.Ref) int {
	return cmp.Or(strings.Compare(a.Source, b.Source), strings.Compare(a.Namespace, b.Namespace),
		strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind), strings.Compare(a.Group, b.Group))
}
