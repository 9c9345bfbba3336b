package term

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// Text is one line, or a part of one, in any mix of styles. It holds only what
// has passed through [Safe]. The zero value is empty.
type Text struct{ spans []span }

type span struct {
	style Style
	text  string
}

// A Style is a colour or a weight, shown only where a [Writer] has colour.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// Of joins the parts, without spaces, in this style. A part that is a [Text]
// keeps its own styles, and any other is formatted as by fmt.Sprint.
func (s Style) Of(parts ...any) Text {
	var t Text
	for _, part := range parts {
		if text, ok := part.(Text); ok {
			t.spans = append(t.spans, text.spans...)
		} else if text := fmt.Sprint(part); text != "" {
			t.spans = append(t.spans, span{s, Safe(text)})
		}
	}
	return t
}

// Join puts a separator between the parts that are not empty.
func Join(separator string, parts ...Text) Text {
	var t Text
	for _, part := range parts {
		if !t.Empty() && !part.Empty() {
			t.spans = append(t.spans, span{Plain, Safe(separator)})
		}
		t.spans = append(t.spans, part.spans...)
	}
	return t
}

// Empty reports whether t has no characters.
func (t Text) Empty() bool { return len(t.spans) == 0 }

// String returns the text without styles.
func (t Text) String() string { return t.render(false) }

func (t Text) render(color bool) string {
	var out strings.Builder
	for _, s := range t.spans {
		if color && s.style != Plain {
			out.WriteString("\x1b[" + string(s.style) + "m" + s.text + "\x1b[0m")
		} else {
			out.WriteString(s.text)
		}
	}
	return out.String()
}

// width counts the cells that t takes on a terminal.
func (t Text) width() int {
	cells := 0
	for _, s := range t.spans {
		for _, r := range s.text {
			cells += runeWidth(r)
		}
	}
	return cells
}

func runeWidth(r rune) int {
	if r <= unicode.MaxASCII {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}
