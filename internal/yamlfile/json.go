package yamlfile

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// JSON is read by encoding/json, because the YAML parser refuses some of it:
// streams, tabs, surrogate pairs and long keys.

// appendJSON appends the JSON values that p starts with, and the rest as YAML.
func appendJSON(parts []Part, p Part) []Part {
	if text := bytes.TrimLeft(p.text, " \t\n"); len(text) == 0 || text[0] != '{' && text[0] != '[' {
		return append(parts, p)
	}
	r := newJSONReader(p)
	for {
		end := r.offset()
		value, ok := r.value()
		if !ok {
			if len(bytes.TrimSpace(p.text[end:])) == 0 {
				return parts
			}
			return append(parts, Part{file: p.file, text: p.text[end:], line: r.lineAt(end)})
		}
		parts = append(parts, value)
	}
}

// jsonItems returns the elements of p if it is an array, or else of its array
// "items", and where they lie.
func (p Part) jsonItems() (items []Part, start, end int) {
	r := newJSONReader(p)
	if p.text[0] == '{' && r.next(json.Delim('{')) {
		for !r.next("items") {
			if _, ok := r.value(); !ok {
				return nil, 0, 0
			}
		}
	}
	if !r.next(json.Delim('[')) {
		return nil, 0, 0
	}
	start = r.offset()
	for r.decoder.More() {
		item, ok := r.value()
		if !ok {
			return nil, 0, 0
		}
		items, end = append(items, item), r.offset()
		if len(items) > MaxValues {
			return nil, 0, 0 // Parse refuses the whole
		}
	}
	return items, start, end
}

func (p Part) parseJSON() (*yaml.Node, error) {
	r := newJSONReader(p)
	r.line = 1
	node, err := r.node(0)
	if err != nil {
		return nil, p.errorAt(r.line, err.Error())
	}
	return node, nil
}

// A jsonReader is a decoder that keeps count of lines.
type jsonReader struct {
	part    Part
	decoder *json.Decoder
	counted int // the offset that line belongs to
	line    int
}

func newJSONReader(p Part) *jsonReader {
	decoder := json.NewDecoder(bytes.NewReader(p.text))
	decoder.UseNumber()
	return &jsonReader{part: p, decoder: decoder, line: p.line}
}

func (r *jsonReader) offset() int { return int(r.decoder.InputOffset()) }

// lineAt takes offsets in rising order.
func (r *jsonReader) lineAt(offset int) int {
	r.line += bytes.Count(r.part.text[r.counted:offset], newline)
	r.counted = offset
	return r.line
}

// next reads a token and reports whether it is want.
func (r *jsonReader) next(want json.Token) bool {
	token, err := r.decoder.Token()
	return err == nil && token == want
}

// value returns the text of the next value.
func (r *jsonReader) value() (Part, bool) {
	var size jsonSize
	if r.decoder.Decode(&size) != nil {
		return Part{}, false
	}
	start := r.offset() - int(size)
	return Part{file: r.part.file, text: r.part.text[start:r.offset()], line: r.lineAt(start), form: jsonValue}, true
}

// A jsonSize is the length of a value's text, which it spares copying.
type jsonSize int

func (s *jsonSize) UnmarshalJSON(text []byte) error {
	*s = jsonSize(len(text))
	return nil
}

func (r *jsonReader) node(depth int) (*yaml.Node, error) {
	if depth > MaxDepth {
		return nil, errTooDeep
	}
	token, err := r.decoder.Token()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: r.lineAt(r.offset())}
	switch token := token.(type) {
	case nil:
		node.Tag, node.Value = "!!null", "null"
	case bool:
		node.Tag, node.Value = "!!bool", strconv.FormatBool(token)
	case string:
		node.Tag, node.Value, node.Style = "!!str", token, yaml.DoubleQuotedStyle
	case json.Number:
		node.Tag, node.Value = "!!int", token.String()
		if strings.ContainsAny(node.Value, ".eE") {
			node.Tag = "!!float"
		}
	case json.Delim:
		node.Kind, node.Tag = yaml.SequenceNode, "!!seq"
		if token == '{' {
			node.Kind, node.Tag = yaml.MappingNode, "!!map"
		}
		for r.decoder.More() {
			child, err := r.node(depth + 1)
			if err != nil {
				return nil, err
			}
			node.Content = append(node.Content, child)
		}
		_, err = r.decoder.Token()
	}
	return node, err
}
