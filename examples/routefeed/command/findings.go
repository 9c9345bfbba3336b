package command

import (
	"fmt"
	"strings"

	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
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
func (a *app) shows(f source.Finding) bool {
	return f.Severity != source.Note || a.verbose || f.Code == manifest.CodeUnseen || f.Code == manifest.CodeSkipped
}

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
	for _, f := range a.fold(findings) {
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

// foldFrom is how often a message must come to be printed only once.
const foldFrom = 4

// fold keeps the first of the findings that say the same, with their number. With
// -v it keeps all.
func (a *app) fold(findings []source.Finding) (folded []source.Finding) {
	if a.verbose {
		return findings
	}
	gist := func(f source.Finding) source.Finding {
		same := source.Finding{Code: f.Code, Severity: f.Severity, Message: f.Message}
		if strings.HasPrefix(f.Field, "metadata.annotations") { // the message does not name the key
			same.Field = f.Field
		}
		return same
	}
	counts := map[source.Finding]int{}
	for _, f := range findings {
		counts[gist(f)]++
	}
	for _, f := range findings {
		n := counts[gist(f)]
		if n >= foldFrom {
			counts[gist(f)] = 0
			f.Message += fmt.Sprintf(" (and in %d more places, which -v shows)", n-1)
		}
		if n > 0 {
			folded = append(folded, f)
		}
	}
	return folded
}

// printHint prints a hint unless it has just been printed, as for the other side of a diff.
func (a *app) printHint(hint string) {
	if hint != a.lastHint {
		a.lastHint = hint
		a.printHints([]string{hint})
	}
}
