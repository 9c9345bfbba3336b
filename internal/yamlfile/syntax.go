package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

const templateHint = "{{ starts a template that was not rendered; give the output of `helm template` instead, or quote the value"

var (
	parserMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	jsonObject    = regexp.MustCompile(`^\s*(\[\s*)?\{\s*("|//|/\*)`)
	template      = regexp.MustCompile(`(?m)(^|[:-] )[ \t]*\{\{`)
)

// A hint names a usual cause of a syntax error by the look of a line.
type hint struct {
	line *regexp.Regexp
	text string
}

// joiningHints are for a line that the parser takes for the start of a string,
// so that it may fail only on the next.
var joiningHints = []hint{
	{regexp.MustCompile(`:\x{a0}`), "put a plain space after the colon, not a non-breaking one"},
	{regexp.MustCompile(`^ *\x{a0}`), "indent with plain spaces, not non-breaking ones"},
	{regexp.MustCompile(`^ *[–—•] `), "start a list item with a plain hyphen"},
	{regexp.MustCompile(`^ *(- +)?[A-Za-z]+:[^\s/]\S*\s*$`), "put a space after the colon"},
	{regexp.MustCompile(`^(cat|kubectl|oc) [^#:]*<<-? *['"]?[A-Z]+\b`), "remove the shell command round the text"},
}

var hints = []hint{
	{regexp.MustCompile(`^(<{7}|={7}|>{7})`), "resolve the merge conflict"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x1b\[`), "save the output without colour codes"},
	{regexp.MustCompile(`^ *\{%`), "{% starts a template that was not rendered; give the rendered file instead"},
	{regexp.MustCompile(`^(--|-{4,}|[–—]-?)\s*$|^---#`), "separate documents by a line of just ---"},
	{regexp.MustCompile(`^,\s*($|\{)`), "put no comma between JSON values, or put them all in [ ]"},
	{regexp.MustCompile(`[:\-\[,] *\*(\.|\s*$|\s*[,\]])`), "put quotes round a value that starts with *"},
	{regexp.MustCompile("^ *```"), "remove the Markdown fence"},
	{regexp.MustCompile(`^\s+---\s*$`), "--- must start its line"},
	{regexp.MustCompile(`^[^#"'{]*: [^#"'{]*: `), `put quotes round a value that holds ": "`},
}

// explain turns the YAML parser's error into one with the line and the cause.
func (p Part) explain(err error) error {
	if strings.Contains(err.Error(), "exceeded max depth") {
		return p.errorAt(1, errTooDeep.Error())
	}
	if jsonObject.Match(p.text) {
		var syntax *json.SyntaxError
		switch err := json.NewDecoder(bytes.NewReader(p.text)).Decode(new(jsonSize)); {
		case errors.As(err, &syntax):
			return p.errorAt(1+bytes.Count(p.text[:max(syntax.Offset-1, 0)], newline), "invalid JSON: "+err.Error())
		case errors.Is(err, io.ErrUnexpectedEOF):
			return p.errorAt(1+bytes.Count(bytes.TrimRight(p.text, " \t\n"), newline), "invalid JSON: it ends before its brackets are closed")
		}
	}

	lines := slices.Collect(bytes.Lines(p.text))
	line, message := p.locate(lines, err)
	if at := template.FindIndex(p.text); at != nil {
		// What follows a template is often what the parser stumbles on.
		if first := 1 + bytes.Count(p.text[:at[0]], newline); first <= line && line-first <= 2 {
			return p.errorAt(first, templateHint)
		}
	}
	if bytes.Contains(lines[line-1], []byte("{{")) {
		return p.errorAt(line, message+"; "+templateHint)
	}
	if strings.HasPrefix(message, "unknown anchor") {
		// The parser's message has the name, which may be a password.
		return p.errorAt(line, "unknown anchor; put quotes round a value that starts with *, or define the anchor with & above its use, in the same document")
	}
	if slices.ContainsFunc(lines[:line], func(l []byte) bool { return string(l) == "NOTES:\n" }) {
		return p.errorAt(line, message+"; Helm's NOTES are no YAML, so give the output of `helm template` or `helm get manifest` instead")
	}
	for at := max(line-1, 1); at <= line; at++ {
		// A list item such as "- host:80" is a good string unless a key follows.
		if text := hintFor(joiningHints, lines[at-1]); text != "" && (at == line || strings.HasPrefix(message, "mapping values")) {
			return p.errorAt(at, message+text)
		}
	}
	return p.errorAt(line, message+hintFor(hints, lines[line-1]))
}

func hintFor(hints []hint, line []byte) string {
	for _, h := range hints {
		if h.line.Match(line) {
			return "; " + h.text
		}
	}
	return ""
}

// locate finds an error's line. The parser names, at best, the line near which
// the enclosing value starts, so this looks for the shortest run of lines that
// fails in the same way.
func (p Part) locate(lines [][]byte, err error) (line int, message string) {
	const maxSearched = 2 << 20
	match := parserMessage.FindStringSubmatch(err.Error())
	named, _ := strconv.Atoi(match[1])
	line, message = min(max(named, 1), len(lines)), match[2]
	if len(p.text) > maxSearched {
		return line, message
	}
	// The first newline keeps the parser from taking line 0 for "unknown".
	failure := func(count int, suffix string) string {
		_, err := parseYAML(slices.Concat(newline, bytes.Join(lines[:count], nil), []byte(suffix)))
		return fmt.Sprint(err)
	}
	want, suffix := failure(len(lines), ""), ""
	inBrackets := strings.HasPrefix(message, "did not find expected ','")
	if inBrackets {
		suffix = "\n," // so that merely stopping early fails differently
	}
	found := 1 + sort.Search(len(lines), func(i int) bool { return failure(i+1, suffix) == want })
	if !inBrackets {
		return min(found, len(lines)), message
	}
	opened, _ := strconv.Atoi(parserMessage.FindStringSubmatch(want)[1])
	opened = min(max(opened, 1), len(lines))
	if found > len(lines) || found == opened {
		return opened, message
	}
	return found, fmt.Sprintf("%s for the bracket on line %d", message, p.line+opened-1)
}
