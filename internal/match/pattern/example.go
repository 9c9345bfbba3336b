package pattern

import (
	"regexp/syntax"
	"slices"
	"strings"
)

// Example returns a short, plain text that the expression matches, as far as its
// anchors and boundaries agree. It is empty for an expression that does not compile.
func Example(expr string) string {
	if _, err := Compile(expr); err != nil {
		return ""
	}
	tree, _ := syntax.Parse(expr, syntax.Perl) // it has compiled
	var text strings.Builder
	writeExample(&text, tree)
	return text.String()
}

func writeExample(text *strings.Builder, re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		literal := string(re.Rune)
		if re.Flags&syntax.FoldCase != 0 {
			literal = strings.ToLower(literal)
		}
		text.WriteString(literal)
	case syntax.OpCharClass:
		text.WriteString(memberOf(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		text.WriteByte('x')
	case syntax.OpConcat:
		for _, sub := range re.Sub {
			writeExample(text, sub)
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		writeExample(text, re.Sub[0])
	case syntax.OpRepeat:
		for range re.Min {
			writeExample(text, re.Sub[0])
		}
	default: // matches the empty text
	}
}

// memberOf returns a character within the ranges, by preference one that needs no escape.
func memberOf(ranges []rune) string {
	for _, plain := range "x1aA/-" {
		for bounds := range slices.Chunk(ranges, 2) {
			if bounds[0] <= plain && plain <= bounds[1] {
				return string(plain)
			}
		}
	}
	if len(ranges) == 0 {
		return ""
	}
	return string(ranges[0])
}
