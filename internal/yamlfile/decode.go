package yamlfile

import (
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Decode fills the value that into points to from a node of this package's
// making, and returns all problems. Fields are named by their json tags. What
// the node lacks, or has as null, stays as it was.
//
// The Go type says how a scalar is read: a string takes no, on and 1.10 as they
// are written, and a number or bool may be quoted. A time.Duration takes "30s",
// a []byte takes base64, and a yaml.Node keeps the node. Types may implement
// json.Unmarshaler or encoding.TextUnmarshaler. An interface gets what kubectl
// would send: maps, slices, strings, bools, int64 and float64.
func Decode(node *yaml.Node, into any) []Problem {
	if node == nil {
		return nil
	}
	d := decoder{path: make([]step, 0, 12)}
	d.value(node, reflect.ValueOf(into).Elem())
	return d.problems
}

type decoder struct {
	path     []step
	problems []Problem
}

// A step is a key, or an index if that is not negative.
type step struct {
	key   string
	index int
}

func (d *decoder) push(key string, index int) { d.path = append(d.path, step{key, index}) }
func (d *decoder) pop()                       { d.path = d.path[:len(d.path)-1] }

func (d *decoder) value(node *yaml.Node, v reflect.Value) {
	info := infoOf(v.Type())
	switch {
	case info.method == asNode:
		v.Set(reflect.ValueOf(*node))
	case isNull(node):
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		d.problemf(node, "this is read as a YAML tag; put quotes round a value that starts with !")
	case info.method == asDuration:
		d.duration(node, v)
	case info.method == asJSON:
		d.viaJSON(node, v.Addr().Interface().(json.Unmarshaler))
	case info.method == asText:
		if d.is(node, yaml.ScalarNode, "a string") {
			if err := v.Addr().Interface().(encoding.TextUnmarshaler).UnmarshalText([]byte(node.Value)); err != nil {
				d.problemf(node, "%v", err)
			}
		}
	default:
		d.byKind(node, v, info)
	}
}

func (d *decoder) byKind(node *yaml.Node, v reflect.Value, info *typeInfo) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		if v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		d.value(node, v.Elem())
	case kind == reflect.Struct:
		d.structure(node, v, info)
	case kind == reflect.Map:
		d.mapping(node, v)
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		d.list(node, v)
	case kind == reflect.Interface && v.NumMethod() == 0:
		v.Set(reflect.ValueOf(d.untyped(node)))
	default:
		d.scalar(node, v)
	}
}

func (d *decoder) structure(node *yaml.Node, v reflect.Value, info *typeInfo) {
	d.pairs(node, func(key, value *yaml.Node) {
		index, ok := info.fields[key.Value]
		if !ok {
			d.problemf(key, "%s", unknownField(key.Value, info.names))
			d.problems[len(d.problems)-1].Unknown = true
			return
		}
		field := v
		for _, i := range index {
			if field.Kind() == reflect.Pointer { // an embedded one
				if field.IsNil() {
					field.Set(reflect.New(field.Type().Elem()))
				}
				field = field.Elem()
			}
			field = field.Field(i)
		}
		d.value(value, field)
	})
}

func (d *decoder) mapping(node *yaml.Node, v reflect.Value) {
	if v.IsNil() {
		v.Set(reflect.MakeMapWithSize(v.Type(), len(node.Content)/2))
	}
	k, e := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	d.pairs(node, func(key, value *yaml.Node) {
		if key.Style == 0 && isNull(value) && value.Value == "" && strings.Contains(key.Value, ":") {
			d.problemf(key, "is read as a key without a value; put a space after the colon")
			return
		}
		k.SetZero()
		e.SetZero()
		if isNull(key) && k.Kind() == reflect.String {
			k.SetString(key.Value)
		}
		d.value(key, k)
		d.value(value, e)
		v.SetMapIndex(k, e)
	})
}

func (d *decoder) list(node *yaml.Node, v reflect.Value) {
	if !d.is(node, yaml.SequenceNode, "a list") {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(node.Content), len(node.Content)))
	for i, element := range node.Content {
		d.push("", i)
		d.value(element, v.Index(i))
		d.pop()
	}
}

// pairs visits each key of a mapping once. A key may be repeated only with an
// equal value.
func (d *decoder) pairs(node *yaml.Node, visit func(key, value *yaml.Node)) {
	if !d.is(node, yaml.MappingNode, "a mapping of keys to values") {
		return
	}
	seen := make(map[string]int) // stays on the stack while it is small
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		d.push(key.Value, -1)
		if first, repeated := seen[key.Value]; !repeated {
			seen[key.Value] = i
			visit(key, value)
		} else if !equal(node.Content[first+1], value) {
			d.problemf(key, "is also set on line %d, to another value; remove one of the two", node.Content[first].Line)
		}
		d.pop()
	}
}

func equal(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && isNull(a) == isNull(b) && slices.EqualFunc(a.Content, b.Content, equal)
}
