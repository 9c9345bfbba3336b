package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"go.yaml.in/yaml/v3"
)

// A Part is the text of one document, or of one item of a list.
type Part struct {
	file string
	text []byte
	line int // of the first byte
	form form
}

type form uint8

const (
	yamlDocument form = iota
	yamlItem          // a block sequence with one item, which is the value
	jsonValue         // known to be valid JSON
)

// Split cuts the [Text] of a file into its documents without parsing them. The
// parts refer to text. The error is an [*Error].
func Split(name string, text []byte) ([]Part, error) {
	if len(text) > MaxFileSize {
		return nil, tooLarge(name)
	}
	var parts []Part
	start, startLine := -1, 0
	end := func(at int) {
		if start >= 0 {
			parts = appendJSON(parts, Part{file: name, text: text[start:at], line: startLine})
		}
		start = -1
	}
	at, number := 0, 1
	for line := range bytes.Lines(text) {
		// YAML allows these markers nowhere else, not even inside a string.
		skip := 0
		if startsWithWord(line, "---") || startsWithWord(line, "...") {
			end(at)
			skip = len("---")
		} else if startsWithWord(line, "%YAML") {
			end(at)
			skip = len(line)
		}
		if start < 0 && !isBlank(line[skip:]) {
			start, startLine = at+skip, number
		}
		at += len(line)
		number++
	}
	end(len(text))
	return parts, nil
}

// Size returns the length of the part's text in bytes.
func (p Part) Size() int { return len(p.text) }

// Parse returns the part's top node, or nil if the part is empty. Each call
// returns a new tree. The error is an [*Error].
func (p Part) Parse() (*yaml.Node, error) {
	switch {
	case len(p.text) > MaxDocumentSize:
		return nil, p.errorAt(1, fmt.Sprintf("the document is larger than the limit of %d MiB; split it with ---", MaxDocumentSize>>20))
	case len(p.text) > MaxValues && estimateValues(p.text) > MaxValues:
		return nil, p.errorAt(1, fmt.Sprintf("the document holds more than the limit of %d values; split it with ---", MaxValues))
	case bytes.HasPrefix(p.text, []byte("//")) || bytes.HasPrefix(p.text, []byte("/*")):
		// YAML would take the comment and the JSON below it for one string.
		return nil, p.errorAt(1, "neither JSON nor YAML has comments of this form; remove it, or start it with #")
	}
	var node *yaml.Node
	var err error
	if p.form == jsonValue {
		node, err = p.parseJSON()
	} else if node, err = parseYAML(p.text); err != nil {
		err = p.explain(err)
	}
	if err != nil || node == nil {
		return nil, err
	}
	if p.form == yamlItem && len(node.Content) == 1 {
		node = node.Content[0]
	}
	if node, err = p.flatten(node); err != nil || isNull(node) {
		return nil, err
	}
	return node, nil
}

// estimateValues counts the marks that can start a value, since the parser
// cannot be stopped once it builds too large a tree.
func estimateValues(text []byte) (count int) {
	for _, mark := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(text, []byte(mark))
	}
	return count
}

var errTrailing = errors.New("this does not belong to the document above; indent it like the rest, or put --- before it")

func parseYAML(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	// The parser stops where the top node ends, and would drop what follows.
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errTrailing
	}
	return document.Content[0], nil
}

// errorAt returns an error on a line that is counted from the part's start.
func (p Part) errorAt(line int, message string) error {
	return &Error{File: p.file, Line: p.line + line - 1, Message: message}
}

func startsWithWord(line []byte, word string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(word))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t' || rest[0] == '\n')
}

// isBlank reports whether a line holds at most a comment.
func isBlank(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\n")
	return len(line) == 0 || line[0] == '#'
}
