package command

import (
	"errors"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/term"
)

// A hintedError comes with advice, which is printed on a line of its own.
type hintedError struct {
	error
	hint string
}

func (e hintedError) Unwrap() error { return e.error }

func withHint(err error, hint string) error { return hintedError{err, hint} }

func usageError(cmd *cobra.Command, err error) error {
	return withHint(err, "see '"+cmd.CommandPath()+" --help'")
}

// printError prints each cause of err by itself.
func (a *app) printError(err error) {
	for _, cause := range causes(err) {
		// The bar keeps a newline in a name from forging a line of ours.
		lead := term.Red.Of("error: ")
		for line := range strings.SplitSeq(strings.TrimSpace(cause), "\n") {
			a.stderr.Line(lead, strings.Replace(line, "\t", "  ", 1))
			lead = term.Faint.Of("     | ")
		}
	}
	if hinted, ok := errors.AsType[hintedError](err); ok {
		a.printHints([]string{hinted.hint})
	}
}

func (a *app) printHints(hints []string) {
	for _, hint := range hints {
		a.stderr.Line(term.Cyan.Of("hint: "), hint)
	}
}

// causes takes lists of errors apart.
func causes(err error) []string {
	var list []error
	switch e := err.(type) { //nolint:errorlint // each level is looked at in turn
	case *multierror.Error:
		list = e.Errors
	case interface{ Unwrap() []error }:
		if list = e.Unwrap(); errors.Join(list...).Error() != err.Error() {
			return []string{err.Error()} // fmt.Errorf with several %w
		}
	case interface{ Unwrap() error }:
		return wrappedCauses(err.Error(), e.Unwrap())
	default:
		return []string{err.Error()}
	}
	var lines []string
	for _, cause := range list {
		lines = append(lines, causes(cause)...)
	}
	return lines
}

// wrappedCauses repeats what a wrapping error adds before each cause of inner.
func wrappedCauses(text string, inner error) []string {
	if inner == nil {
		return []string{text}
	}
	prefix, ok := strings.CutSuffix(text, inner.Error())
	if !ok {
		return []string{text}
	}
	lines := causes(inner)
	for i := range lines {
		lines[i] = prefix + lines[i]
	}
	return lines
}
