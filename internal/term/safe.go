// Package term writes for people: aligned and coloured on a terminal, plain in
// a pipe, and never with control characters from the text that it is given.
package term

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe returns s with all that is not printable written as a Go escape, such
// as \n or \x1b. The result is one line, and cannot steer a terminal.
func Safe(s string) string {
	if utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return s
	}
	var safe strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsPrint(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return safe.String()
}

// SafeJSON escapes the control characters that encoding/json leaves in strings:
// DEL, the C1 range and the marks that reorder text. The values stay the same.
// It also suits YAML in which such strings are double-quoted.
func SafeJSON(data []byte) []byte {
	steers := func(r rune) bool {
		return r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
	}
	if !bytes.ContainsFunc(data, steers) {
		return data
	}
	safe := make([]byte, 0, len(data)+16)
	for _, r := range string(data) {
		if steers(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
