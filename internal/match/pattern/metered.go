package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Matching takes up to a step for each byte of text and each instruction. A
// client picks the text, so the work on long ones is bounded.
const (
	// FreeLength is the longest text that is matched without counting.
	FreeLength = 256
	// MaxWork is how many steps one [Meter] allows.
	MaxWork = 20_000_000
)

// A Meter counts the work for one request. The zero value is ready.
type Meter struct{ spent int }

// Exhausted reports whether a match has been refused. Whether it would have
// succeeded is not known, so the caller must not go on to a lesser choice.
func (m *Meter) Exhausted() bool { return m.spent > MaxWork }

// A Metered is an expression whose matches a [Meter] pays for.
type Metered struct {
	re *regexp.Regexp
	// Few expressions ever meet a long text.
	outline func() outline
}

// An outline is what can be said of an expression without running it.
type outline struct {
	steps int
	// start begins every match, but for letter case, and inner is in every match.
	start, inner string
}

// NewMetered is [Compile] for a [Metered].
func NewMetered(expr string) (*Metered, error) {
	re, err := Compile(expr)
	if err != nil {
		return nil, err
	}
	return &Metered{re, sync.OnceValue(func() outline { return outlineOf(expr) })}, nil
}

// Match reports whether the whole text matches. It is false once the meter is exhausted.
func (p *Metered) Match(text string, m *Meter) bool {
	if len(text) > FreeLength {
		const bytesPerStep = 32 // of a plain search
		o := p.outline()
		if m.Exhausted() || !mayStartWith(text, o.start) {
			return false
		}
		if m.spent += len(text) / bytesPerStep; !strings.Contains(text, o.inner) {
			return false
		}
		if m.spent += min(len(text), MaxWork/o.steps+1) * o.steps; m.Exhausted() {
			return false
		}
	}
	return p.re.MatchString(text)
}

func mayStartWith(text, start string) bool {
	for i := 0; i < len(start) && i < len(text) && start[i]|text[i] < utf8.RuneSelf; i++ {
		if unicode.ToUpper(rune(start[i])) != unicode.ToUpper(rune(text[i])) {
			return false
		}
	}
	return true
}

func outlineOf(expr string) outline {
	tree, _ := syntax.Parse(expr, syntax.Perl) // it has compiled
	o, first := outline{steps: size(tree)}, true
	var walk func(*syntax.Regexp)
	walk = func(re *syntax.Regexp) {
		switch re.Op {
		case syntax.OpConcat, syntax.OpCapture:
			for _, sub := range re.Sub {
				walk(sub)
			}
		case syntax.OpBeginText:
		case syntax.OpLiteral:
			text := string(re.Rune)
			if first {
				o.start = text
			}
			// The replacement character also matches bytes that are no UTF-8.
			if first = false; re.Flags&syntax.FoldCase == 0 && len(text) > len(o.inner) && !strings.ContainsRune(text, utf8.RuneError) {
				o.inner = text
			}
		default:
			first = false
		}
	}
	walk(tree)
	return o
}
