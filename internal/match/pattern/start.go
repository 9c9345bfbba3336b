package pattern

import "strings"

// LiteralStart returns ASCII text that each match of an expression starts with, in
// some letter case, if it is anchored there. It reads only what RE2 and PCRE share,
// so it may return less than it could.
func LiteralStart(expr string) string {
	if branches(expr) {
		return ""
	}
	expr = strings.TrimPrefix(strings.TrimPrefix(expr, "(?i)"), "^")
	end := strings.IndexFunc(expr+"(", func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`\.+*?()|[]{}^$`, r) })
	// The last character may be optional, also by way of an empty group such as (?i).
	if rest := expr[end:]; end > 0 && rest != "" && (strings.ContainsAny(rest[:1], `*+?{\`) || mayVanish(rest)) {
		end--
	}
	return expr[:end]
}

func mayVanish(rest string) bool {
	flags, ok := strings.CutPrefix(rest, "(?")
	return ok && (strings.HasPrefix(flags, "#") || strings.HasPrefix(strings.TrimLeft(flags, "imsUx-"), ")"))
}

// branches reports whether the expression may have alternatives at its top.
func branches(expr string) bool {
	if !strings.Contains(expr, "|") {
		return false
	}
	if strings.Contains(expr, `\Q`) || strings.Contains(expr, "(?#") || strings.Contains(expr, "[]") || strings.Contains(expr, "[^]") || strings.Contains(expr, "[:") {
		return true // these change what a bracket means
	}
	depth, inClass := 0, false
	for i := 0; i < len(expr); i++ {
		switch c := expr[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == '|' && depth <= 0:
			return true
		}
	}
	return false
}
