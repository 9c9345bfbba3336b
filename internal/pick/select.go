package pick

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"
)

// A Node is a part of an object, and where it is.
type Node struct {
	Value any
	path  spec.NormalizedPath
	root  any
}

// Root returns the node of a whole object.
func Root(object map[string]any) Node { return Node{Value: object, root: object} }

// Field locates the node as findings do, as in "spec.hosts[1]".
func (n Node) Field() string {
	var field strings.Builder
	for _, step := range n.path {
		switch step := step.(type) {
		case spec.Name:
			field.WriteString("." + string(step))
		case spec.Index:
			field.WriteString("[" + strconv.Itoa(int(step)) + "]")
		}
	}
	return strings.TrimPrefix(field.String(), ".")
}

func (n Node) child(step spec.NormalSelector, value any) Node {
	return Node{value, append(slices.Clip(n.path), step), n.root}
}

// A Text is a value, and the field that it was read from, if any.
type Text struct{ Value, Field string }

// An Error says that a field does not hold what an expression needs.
type Error struct{ Field, Message string }

func (e *Error) Error() string { return e.Field + ": " + e.Message }

// Nodes returns what a query selects, in the order of lists and of map keys. A
// list stands for its elements, unless the query ends in a wildcard or a filter
// and so has picked elements itself. Null stands for nothing.
func (e Expr) Nodes(at Node) []Node {
	for _, parts := range e.alternatives {
		if nodes := parts[0].nodes(at); len(nodes) > 0 {
			return nodes
		}
	}
	return nil
}

func (p part) nodes(at Node) (nodes []Node) {
	switch {
	case p.isText():
		return []Node{{Value: p.text}}
	case p.key:
		return at.key()
	}
	found := jsonpath.LocatedNodeList(p.query.SelectLocated(at.Value, at.root, at.path))
	found.Sort()
	for _, f := range found {
		node := Node{f.Node, f.Path, at.root}
		list, isList := f.Node.([]any)
		if !isList || p.picksElements {
			nodes = append(nodes, node)
			continue
		}
		for i, element := range list {
			nodes = append(nodes, node.child(spec.Index(i), element))
		}
	}
	return slices.DeleteFunc(nodes, func(n Node) bool { return n.Value == nil })
}

func (n Node) key() []Node {
	if len(n.path) > 0 {
		if name, ok := n.path[len(n.path)-1].(spec.Name); ok {
			return []Node{{string(name), n.path, n.root}}
		}
	}
	return nil
}

// Texts returns the values of the first alternative that has any, other than a
// lone "" or 0. An alternative has none if one of its queries selects nothing,
// and several if one selects several.
func (e Expr) Texts(at Node) (texts []Text, err *Error) {
	for _, parts := range e.alternatives {
		texts, err = join(parts, at)
		if err != nil || len(texts) > 1 || len(texts) == 1 && texts[0].Value != "" && texts[0].Value != "0" {
			break
		}
	}
	return texts, err
}

func join(parts []part, at Node) ([]Text, *Error) {
	texts := []Text{{}}
	for _, p := range parts {
		nodes := p.nodes(at)
		if len(nodes) > 1 && len(texts) > 1 {
			return nil, &Error{nodes[1].Field(), "only one query of an expression may select several values"}
		}
		longer := make([]Text, 0, len(nodes)*len(texts))
		for _, node := range nodes {
			value, err := node.text()
			if err != nil {
				return nil, err
			}
			field := node.Field()
			for _, t := range texts {
				longer = append(longer, Text{t.Value + value, cmp.Or(t.Field, field)})
			}
		}
		texts = longer
	}
	return texts, nil
}

// Text is [Expr.Texts] for at most one value.
func (e Expr) Text(at Node) (Text, *Error) {
	texts, err := e.Texts(at)
	switch {
	case len(texts) == 0:
		return Text{}, err
	case len(texts) > 1:
		return Text{}, &Error{texts[1].Field, fmt.Sprintf("there are %d values where one is expected", len(texts))}
	}
	return texts[0], nil
}

// Map merges the maps of strings that a query selects, and locates the last.
func (e Expr) Map(at Node) (merged map[string]string, field string, _ *Error) {
	for _, node := range e.Nodes(at) {
		members, ok := node.Value.(map[string]any)
		if field = node.Field(); !ok {
			return nil, "", &Error{field, "a map of strings is expected"}
		}
		for _, key := range slices.Sorted(maps.Keys(members)) {
			if members[key] == nil {
				continue
			}
			value, err := node.child(spec.Name(key), members[key]).text()
			if err != nil {
				return nil, "", err
			}
			if merged == nil {
				merged = map[string]string{}
			}
			merged[key] = value
		}
	}
	return merged, field, nil
}

// text refuses a fraction, whose spelling is lost: 1.10 would become "1.1".
func (n Node) text() (string, *Error) {
	problem := "a single value is expected, not a map or a list"
	switch value := n.Value.(type) {
	case string:
		return value, nil
	case bool, int, int32, int64:
		return fmt.Sprint(value), nil
	case float64:
		if value == float64(int64(value)) {
			return strconv.FormatInt(int64(value), 10), nil
		}
		problem = fmt.Sprintf("%v is neither text nor a whole number; put it in quotes", value)
	}
	return "", &Error{n.Field(), problem}
}
