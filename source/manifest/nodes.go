package manifest

import (
	"slices"
	"strconv"
	"unique"

	"github.com/cespare/xxhash/v2"
	"go.yaml.in/yaml/v3"

	"github.com/routefeed/routefeed/internal/yamlfile"
	"github.com/routefeed/routefeed/source"
)

// Conversions and defaults edit nodes rather than Go values, so that they hold
// for whatever type a plugin asks for. These helpers ignore a nil node or one
// of the wrong shape, which is for the decoder to report.

func text(node *yaml.Node, key string) string {
	if value := yamlfile.Field(node, key); value != nil {
		return value.Value
	}
	return ""
}

func elements(node *yaml.Node, key string) []*yaml.Node {
	if list := yamlfile.Field(node, key); list != nil && list.Kind == yaml.SequenceNode {
		return list.Content
	}
	return nil
}

func isMapping(node *yaml.Node) bool { return node != nil && node.Kind == yaml.MappingNode }

// index returns the position of a key in a mapping's content, or -1.
func index(node *yaml.Node, key string) int {
	for i := 0; isMapping(node) && i < len(node.Content); i += 2 {
		if node.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func lineOf(node *yaml.Node, key string) int {
	if i := index(node, key); i >= 0 {
		return node.Content[i].Line
	}
	return node.Line
}

func set(node *yaml.Node, key string, value *yaml.Node) {
	if i := index(node, key); i >= 0 {
		node.Content[i+1] = value
	} else {
		add(node, key, value)
	}
}

// add appends a key even if it is there, so that the decoder sees both.
func add(node *yaml.Node, key string, value *yaml.Node) {
	if isMapping(node) {
		node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key, Line: value.Line}, value)
	}
}

// pairs returns the keys and values that a mapping has now.
func pairs(node *yaml.Node) [][]*yaml.Node {
	if !isMapping(node) {
		return nil
	}
	return slices.Collect(slices.Chunk(node.Content, 2))
}

// take removes a key and returns its value.
func take(node *yaml.Node, key string) *yaml.Node {
	value := yamlfile.Field(node, key)
	if index(node, key) >= 0 {
		node.Content = except(node, key).Content
	}
	return value
}

func rename(node *yaml.Node, from, to string) {
	for _, pair := range pairs(node) {
		if pair[0].Value == from {
			pair[0].Value = to
		}
	}
}

// ensure returns the value of a key, which it first sets to an empty mapping if
// there is none.
func ensure(node *yaml.Node, key string) *yaml.Node {
	if isMapping(node) && yamlfile.Field(node, key) == nil {
		set(node, key, &yaml.Node{Kind: yaml.MappingNode})
	}
	return yamlfile.Field(node, key)
}

func stringNode(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}
}

func only(node *yaml.Node, key string) *yaml.Node   { return filter(node, key, true) }
func except(node *yaml.Node, key string) *yaml.Node { return filter(node, key, false) }

func filter(node *yaml.Node, key string, keep bool) *yaml.Node {
	result := &yaml.Node{Kind: yaml.MappingNode, Line: node.Line}
	for pair := range slices.Chunk(node.Content, 2) {
		if matches := pair[0].Value == key; matches == keep {
			result.Content = append(result.Content, pair...)
		}
	}
	return result
}

// linesOf returns the lines of the list elements under spec, and of the blocks
// directly in it, where those differ from their parent's.
func linesOf(object *yaml.Node) []source.FieldLine {
	var buffer [16]source.FieldLine
	lines := buffer[:0]
	var walk func(node *yaml.Node, field []byte, line, parent int, note bool)
	walk = func(node *yaml.Node, field []byte, line, parent int, note bool) {
		if note && line > 0 && line != parent {
			lines, parent = append(lines, source.FieldLine{Field: unique.Make(string(field)).Value(), Line: line}), line
		}
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode {
				walk(child, append(strconv.AppendInt(append(field, '['), int64(i), 10), ']'), child.Line, parent, true)
			} else if i%2 == 1 && len(child.Content) > 0 {
				key := node.Content[i-1]
				block := len(field) == len("spec") && child.Kind == yaml.MappingNode
				walk(child, append(append(field, '.'), key.Value...), key.Line, parent, block)
			}
		}
	}
	if spec := yamlfile.Field(object, "spec"); spec != nil {
		walk(spec, append(make([]byte, 0, 128), "spec"...), 0, object.Line, false)
	}
	if len(lines) == 0 {
		return nil
	}
	return slices.Clone(lines)
}

// contentSum hashes what a tree says, however it is quoted or its keys ordered.
func contentSum(node *yaml.Node) uint64 {
	if node.Kind == yaml.ScalarNode {
		return xxhash.Sum64String(node.Value)
	}
	sum := uint64(node.Kind)
	for i, child := range node.Content {
		if node.Kind == yaml.SequenceNode {
			sum = mix(sum, contentSum(child))
		} else if i%2 == 1 {
			sum += mix(contentSum(node.Content[i-1]), contentSum(child))
		}
	}
	return sum
}

// layoutSum hashes the rest that can show in an event: lines and implied types.
func layoutSum(node *yaml.Node) uint64 {
	sum := mix(mix(uint64(node.Line), uint64(node.Style)), xxhash.Sum64String(node.Tag))
	for _, child := range node.Content {
		sum = mix(sum, layoutSum(child))
	}
	return sum
}

func mix(a, b uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	a = (a*odd ^ b) * odd
	return a ^ a>>32
}
