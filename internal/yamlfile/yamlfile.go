// Package yamlfile reads YAML and JSON files as people save them.
//
// [Documents] turns a file into trees of nodes, and [Decode] fills a Go value
// from a tree. [Text] and [Split] are for callers that parse a large file on
// many cores. The trees are plain: aliases and merge keys are already expanded,
// no node is shared, and lines count from the start of the file.
package yamlfile

import (
	"errors"
	"strconv"

	"github.com/hashicorp/go-multierror"
	"go.yaml.in/yaml/v3"
)

// The limits on input.
const (
	// MaxFileSize is the size of the largest file, in bytes.
	MaxFileSize = 1 << 30
	// MaxDocumentSize is the size of the largest [Part] that is parsed.
	MaxDocumentSize = 32 << 20
	// MaxValues is about how many values a Part may spell out, and how many its
	// aliases may add. Each takes some 200 bytes while the Part is parsed.
	MaxValues = 2_000_000
	// MaxErrors is how many broken documents end the reading of a file.
	MaxErrors = 50
	// MaxDepth is how deeply lists and mappings may nest.
	MaxDepth = 200

	// Aliases may add aliasBase values to a document, and aliasFactor more for
	// each value that it spells out. kubectl draws its line at the same ratio.
	aliasBase   = 1000
	aliasFactor = 100
	// In a large document that ratio would let 40 KB take 300 MB, so there a
	// flatter line holds. It too allows all that kubectl does.
	largeAliasBase   = 500_000
	largeAliasFactor = 4
)

// An Error says why a file, or a document in it, cannot be parsed.
type Error struct {
	File string
	// Line is zero if the error is about the whole file.
	Line    int
	Message string
}

// Error returns "file:line: message".
func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Message
	}
	return e.File + ":" + strconv.Itoa(e.Line) + ": " + e.Message
}

// Documents returns the top node of each document in a file, leaving out empty
// ones. The error holds an [*Error] for each document that does not parse, up
// to [MaxErrors].
func Documents(name string, data []byte) ([]*yaml.Node, error) {
	text, err := Text(name, data)
	if err != nil {
		return nil, err
	}
	parts, err := Split(name, text)
	if err != nil {
		return nil, err
	}
	var nodes []*yaml.Node
	var errs []error
	for _, part := range parts {
		if node, err := part.Parse(); err != nil {
			if errs = append(errs, err); len(errs) == MaxErrors {
				break
			}
		} else if node != nil {
			nodes = append(nodes, node)
		}
	}
	if len(errs) > 0 {
		return nil, Join(errs)
	}
	return nodes, nil
}

// Join returns an error that prints errs one to a line, or nil if there are none.
func Join(errs []error) error {
	all := &multierror.Error{Errors: errs, ErrorFormat: func(errs []error) string {
		return errors.Join(errs...).Error()
	}}
	return all.ErrorOrNil()
}

// Field returns the value of a key, or nil if node is nil or no mapping, or the
// value is absent or null.
func Field(node *yaml.Node, key string) *yaml.Node {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i+1 < len(node.Content); i += 2 {
		if node.Content[i].Value == key && !isNull(node.Content[i+1]) {
			return node.Content[i+1]
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool {
	return node.Kind == 0 || node.Kind == yaml.ScalarNode && node.Tag == "!!null"
}
