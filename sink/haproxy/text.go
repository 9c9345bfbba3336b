package haproxy

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// All text of users reaches a config or the socket through this file.

// isWord reports whether a name can stand anywhere without quotes.
var isWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`).MatchString

// quote makes one word of a config's line. The text must have no control character.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// literal returns text as a part of a format, such as a header's value.
func literal(text string) (string, error) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }) {
		return "", errors.New("a value with a control character")
	}
	return strings.ReplaceAll(text, "%", "%%"), nil
}

// argument makes one word of a command on the socket. Hosts and paths are in normal
// form, which has neither spaces, backslashes nor "<".
func argument(text string) string { return strings.ReplaceAll(text, ";", `\;`) }

// exactly returns a pattern for just these bytes.
func exactly(text string) string {
	var b strings.Builder
	for _, c := range []byte(text) {
		if c == '/' || c < utf8.RuneSelf && (unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))) {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, `\x%02x`, c)
		}
	}
	return b.String()
}

// maxPattern keeps a pattern, with its repeats written out, within what PCRE compiles.
const maxPattern = 12_000

// wholly translates an RE2 expression to one of PCRE for the whole text, with the
// same groups and with no quote, space or comma of the user's. With ascii the text
// is known to have no other characters.
func wholly(expr string, ascii bool) (string, error) {
	tree, err := syntax.Parse(expr, syntax.Perl)
	if err != nil {
		return "", err
	}
	t := translation{ascii: ascii}
	text, size := t.of(tree, 0)
	if size > maxPattern {
		t.err = errors.New("a regular expression of this size")
	}
	return `\A(?:` + text + `)\z`, t.err
}

type translation struct {
	ascii bool
	err   error
}

var assertions = map[syntax.Op]string{
	syntax.OpNoMatch: `(?!)`, syntax.OpEmptyMatch: `(?:)`, syntax.OpWordBoundary: `\b`, syntax.OpNoWordBoundary: `\B`,
	syntax.OpBeginLine: `\A`, syntax.OpBeginText: `\A`, syntax.OpEndLine: `\z`, syntax.OpEndText: `\z`,
}

// of also estimates the compiled size.
func (t *translation) of(re *syntax.Regexp, depth int) (text string, size int) {
	if depth > 100 { // PCRE allows 250 parentheses
		return "", maxPattern + 1
	}
	var subs []string
	for _, sub := range re.Sub {
		text, n := t.of(sub, depth+1)
		subs, size = append(subs, text), size+n+8
	}
	repeat := ""
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			if ranges := []rune{r, r}; re.Flags&syntax.FoldCase != 0 && unicode.SimpleFold(r) != r {
				for f := unicode.SimpleFold(r); f != r; f = unicode.SimpleFold(f) {
					ranges = append(ranges, f, f)
				}
				text, size = text+t.class(ranges), size+40
			} else {
				text, size = text+exactly(string(r)), size+2*utf8.RuneLen(r)
			}
		}
		return text, size
	case syntax.OpCharClass:
		text = t.class(re.Rune)
		return text, 40 + 2*len(text)
	case syntax.OpAnyChar:
		return t.class([]rune{0, unicode.MaxRune}), 120
	case syntax.OpAnyCharNotNL:
		return t.class([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}), 120
	case syntax.OpCapture:
		return "(" + subs[0] + ")", size
	case syntax.OpConcat:
		return strings.Join(subs, ""), size
	case syntax.OpAlternate:
		return "(?:" + strings.Join(subs, "|") + ")", size
	case syntax.OpStar:
		repeat = "*"
	case syntax.OpPlus:
		repeat = "+"
	case syntax.OpQuest:
		repeat = "?"
	case syntax.OpRepeat:
		repeat, size = strings.Replace(fmt.Sprintf("{%d,%d}", re.Min, re.Max), "-1", "", 1), size*max(re.Min, re.Max, 1)
	default:
		return assertions[re.Op], 1
	}
	if re.Flags&syntax.NonGreedy != 0 {
		repeat += "?"
	}
	// PCRE repeats a bare class without using its stack.
	if op := re.Sub[0].Op; op == syntax.OpCharClass || op == syntax.OpAnyChar || op == syntax.OpAnyCharNotNL {
		return subs[0] + repeat, size
	}
	return "(?:" + subs[0] + ")" + repeat, size
}

// class matches one character of the ranges, as bytes.
func (t *translation) class(ranges []rune) string {
	narrow, wide := "", ""
	for i := 0; i < len(ranges); i += 2 {
		low, high := ranges[i], ranges[i+1]
		if low < utf8.RuneSelf {
			narrow += fmt.Sprintf(`\x%02x-\x%02x`, low, min(high, utf8.RuneSelf-1))
		}
		switch low = max(low, utf8.RuneSelf); {
		case t.ascii || high < low:
		case low == utf8.RuneSelf && high == unicode.MaxRune:
			wide += `|[\x80-\xff][\x80-\xbf]*+`
		case high-low > 32:
			t.err = errors.New("a class of many characters beyond ASCII")
		default:
			for r := low; r <= high; r++ {
				wide += "|" + exactly(string(r))
			}
		}
	}
	if narrow == "" {
		narrow = `^\x00-\xff`
	}
	if wide == "" {
		return "[" + narrow + "]"
	}
	return "(?:[" + narrow + "]" + wide + ")"
}
