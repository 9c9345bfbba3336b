package yamlfile

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

var errTooDeep = fmt.Errorf("values nest deeper than the limit of %d levels", MaxDepth)

// flatten expands the aliases and merge keys of a fresh tree, within the
// limits, and makes its lines count from the start of the file.
func (p Part) flatten(root *yaml.Node) (*yaml.Node, error) {
	f := flattener{file: p.file}
	written := shiftLines(root, p.line-1)
	f.limit = min(aliasBase+aliasFactor*written, largeAliasBase+largeAliasFactor*written, MaxValues)
	return f.expand(root, 0, nil)
}

// shiftLines returns the number of nodes.
func shiftLines(node *yaml.Node, by int) int {
	node.Line += by
	count := 1
	for _, child := range node.Content {
		count += shiftLines(child, by)
	}
	return count
}

type flattener struct {
	file         string
	added, limit int
}

// expand changes node in place, or returns a copy if it is reached via an alias.
func (f *flattener) expand(node *yaml.Node, depth int, via *yaml.Node) (*yaml.Node, error) {
	switch {
	case depth > MaxDepth && via != nil:
		return nil, f.errorf(via, "the alias contains itself, or %v", errTooDeep)
	case depth > MaxDepth:
		return nil, f.errorf(node, "%v", errTooDeep)
	case node.Kind == yaml.AliasNode:
		copied, err := f.expand(node.Alias, depth, node)
		if err == nil {
			copied.Line = node.Line
		}
		return copied, err
	case via != nil:
		// A long string is not copied here, but may be by whoever decodes it.
		const bytesPerValue = 128
		if f.added += 1 + len(node.Value)/bytesPerValue; f.added > f.limit {
			return nil, f.errorf(via, "aliases expand to more than %d values, the limit for a document of this size", f.limit)
		}
		copied := *node
		copied.Anchor, copied.Content = "", slices.Clone(node.Content)
		node = &copied
	}
	for i, child := range node.Content {
		expanded, err := f.expand(child, depth+1, via)
		if err != nil {
			return nil, err
		}
		node.Content[i] = expanded
	}
	if node.Kind == yaml.MappingNode {
		return node, f.merge(node)
	}
	return node, nil
}

// merge checks a mapping's keys and replaces each << with what it stands for.
// The mapping's own keys win, and then earlier merges.
func (f *flattener) merge(node *yaml.Node) error {
	var sources []*yaml.Node
	own := node.Content[:0]
	for pair := range slices.Chunk(node.Content, 2) {
		switch key, value := pair[0], pair[1]; {
		case key.Kind == yaml.MappingNode && key.Style&yaml.FlowStyle != 0:
			return f.errorf(key, "%s", templateHint) // {{ x }} is a mapping with the key { x }
		case key.Kind != yaml.ScalarNode:
			return f.errorf(key, "a key must be a string, not %s", shapeOf(key))
		case key.Tag != "!!merge":
			own = append(own, key, value)
		case value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		default:
			sources = append(sources, value)
		}
	}
	node.Content = own
	if len(sources) == 0 {
		return nil
	}
	taken := make(map[string]bool)
	for pair := range slices.Chunk(own, 2) {
		taken[pair[0].Value] = true
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			return f.errorf(source, "<< merges mappings, not %s", shapeOf(source))
		}
		first := len(node.Content)
		for pair := range slices.Chunk(source.Content, 2) {
			if !taken[pair[0].Value] {
				node.Content = append(node.Content, pair...)
			}
		}
		for pair := range slices.Chunk(node.Content[first:], 2) {
			taken[pair[0].Value] = true
		}
	}
	return nil
}

func (f *flattener) errorf(node *yaml.Node, format string, args ...any) error {
	return &Error{File: f.file, Line: node.Line, Message: fmt.Sprintf(format, args...)}
}
