package manual

import (
	"cmp"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A gap is "..." on a line of its own or as a body, and not Go's own ellipsis.
var gap = regexp.MustCompile(`(?m)^\s*\.\.\.\s*(//.*)?$| \.\.\. `)

func TestGoBlocksQuoteExamples(t *testing.T) {
	var examples, library []string
	for _, name := range files(t, ".go") {
		switch text := read(t, name); {
		case strings.HasPrefix(name, "examples/") || strings.HasSuffix(name, "_test.go") && strings.Contains(text, "\nfunc Example"):
			examples = append(examples, tokens(text))
		case !strings.HasSuffix(name, "_test.go"):
			library = append(library, tokens(text))
		}
	}
	checked := 0
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			checked++
			parts := partsOf(b.text)
			has := func(file string) bool { return quotes(parts, file) }
			// A block that declares a type may show the library's own.
			isDeclared := strings.HasPrefix(parts[0], " type ") && slices.ContainsFunc(library, has)
			if !isDeclared && !slices.ContainsFunc(examples, has) {
				t.Errorf("%s:%d: no example has this code:\n%s", p.name, b.start, b.text)
			}
		}
	}
	assert.NotZero(t, checked)
}

// tokens returns Go code with a space around each token, and without comments
// and the punctuation that depends on line breaks.
func tokens(source string) string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	var text strings.Builder
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.EOF:
			return text.String() + " "
		case token.SEMICOLON, token.COMMA:
		default:
			text.WriteString(" " + cmp.Or(literal, kind.String()))
		}
	}
}

func partsOf(snippet string) (parts []string) {
	for _, part := range gap.Split(snippet, -1) {
		parts = append(parts, tokens(part))
	}
	return parts
}

// quotes reports whether the tokens of a file have the parts, in order.
func quotes(parts []string, file string) bool {
	for _, part := range parts {
		at := strings.Index(file, part)
		if at < 0 {
			return false
		}
		file = file[at+len(part)-1:]
	}
	return true
}

func TestQuotes(t *testing.T) {
	file := tokens("x, err := f(\n\ta...,\n) // why\nif err != nil {\n\treturn err\n}\ng(x)\n")
	for snippet, want := range map[string]bool{
		"x, err := f(a...)\n...\ng(x) // so": true,
		"if err != nil { ... }\ng(x)":        true,
		"x, err := f(a...)\ng(x)":            false,
		"g(x)\n...\nif err != nil":           false,
		"x, err := f(a)":                     false,
		"rr != nil":                          false,
	} {
		assert.Equal(t, want, quotes(partsOf(snippet), file), snippet)
	}
}
