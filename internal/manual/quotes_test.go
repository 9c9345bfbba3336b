package manual

import (
	"cmp"
	"go/scanner"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// A gap is "..." on a line of its own or as a body, and not Go's own ellipsis.
var gap = regexp.MustCompile(`(?m)^\s*\.\.\.\s*(//.*)?$| \.\.\. `)

func TestGoBlocksQuoteExamples(t *testing.T) {
	examples := runByTests(t)
	checked := 0
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language != "go" {
				continue
			}
			checked++
			parts := partsOf(b.text)
			has := func(file string) bool { return quotes(parts, file) }
			if !slices.ContainsFunc(examples, has) {
				t.Errorf("%s:%d: no example that a test runs has this code:\n%s", p.name, b.start, b.text)
			}
		}
	}
	assert.NotZero(t, checked)
}

// runByTests returns the tokens of each example that is run, and not only compiled.
func runByTests(t *testing.T) (examples []string) {
	var shell string
	for _, p := range pages(t) {
		for _, b := range p.blocks {
			if b.language == "sh" {
				shell += b.text
			}
		}
	}
	all := files(t, ".go")
	for _, name := range all {
		text, dir := read(t, name), path.Dir(name)
		hasOutputs := strings.Contains(text, "\nfunc Example") && strings.Count(text, "\nfunc Example") == strings.Count(text, "// Output:")
		hasTests := slices.ContainsFunc(all, func(other string) bool { return path.Dir(other) == dir && strings.HasSuffix(other, "_test.go") })
		if hasOutputs || strings.HasPrefix(name, "examples/") && (hasTests || strings.Contains(shell, "go run ./"+dir)) {
			examples = append(examples, tokens(text))
		}
	}
	return examples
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
