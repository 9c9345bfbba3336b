package yamlfile

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

func (d *decoder) scalar(node *yaml.Node, v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		if d.is(node, yaml.ScalarNode, "a string") {
			v.SetString(node.Value)
		}
	case v.Kind() == reflect.Bool:
		if value, ok := parseBool(strings.TrimSpace(node.Value)); ok {
			v.SetBool(value)
		} else {
			d.mismatch(node, "true or false")
		}
	case v.CanInt(), v.CanUint():
		d.integer(node, v)
	case v.CanFloat():
		if value, ok := parseFloat(node.Value); ok && !v.OverflowFloat(value) {
			v.SetFloat(value)
		} else {
			d.mismatch(node, "a number")
		}
	case v.Kind() == reflect.Slice:
		// The value may be a secret, so the message does not show it.
		if data, err := base64.StdEncoding.DecodeString(node.Value); err == nil && node.Kind == yaml.ScalarNode {
			v.SetBytes(data)
		} else {
			d.problemf(node, "must be a string in base64")
		}
	default:
		d.problemf(node, "cannot be set from a file, because its type is %s", v.Type())
	}
}

func (d *decoder) integer(node *yaml.Node, v reflect.Value) {
	text := strings.TrimSpace(node.Value)
	value, err := strconv.ParseInt(text, 0, 64) // as YAML 1.1, where 010 is 8
	if decimal, notDecimal := strconv.ParseInt(text, 10, 64); err == nil && notDecimal == nil && decimal != value && !d.atFileMode() {
		d.problemf(node, "%s is %d to kubectl, which reads a leading zero as octal; write %[2]d or %d", quote(text), value, decimal)
		return
	}
	if err != nil && !errors.Is(err, strconv.ErrRange) {
		const exact = 1 << 53
		float, ok := parseFloat(text)
		if !ok || float != math.Trunc(float) || math.Abs(float) > exact {
			d.mismatch(node, "a whole number")
			return
		}
		value, err = int64(float), nil
	}
	switch {
	case err == nil && v.CanInt() && !v.OverflowInt(value):
		v.SetInt(value)
	case err == nil && v.CanUint() && value >= 0 && !v.OverflowUint(uint64(value)):
		v.SetUint(uint64(value))
	default:
		d.problemf(node, "%s is out of range for %s", quote(text), v.Kind())
	}
}

// atFileMode reports whether the field is one in which octal is the custom.
func (d *decoder) atFileMode() bool {
	return len(d.path) > 0 && strings.HasSuffix(strings.ToLower(d.path[len(d.path)-1].key), "mode")
}

func (d *decoder) duration(node *yaml.Node, v reflect.Value) {
	if value, err := time.ParseDuration(strings.TrimSpace(node.Value)); err == nil {
		v.SetInt(int64(value))
	} else {
		d.mismatch(node, "a duration with a unit, such as 30s or 1h30m")
	}
}

// viaJSON offers a scalar as YAML reads it and then, since only the type knows
// what it takes, as if it had quotes or had none.
func (d *decoder) viaJSON(node *yaml.Node, into json.Unmarshaler) {
	try := func(value any) error {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		return into.UnmarshalJSON(text)
	}
	err := try(d.untyped(node))
	if err != nil && node.Kind == yaml.ScalarNode && (try(node.Value) == nil || node.Value != "null" && try(json.RawMessage(node.Value)) == nil) {
		return
	}
	if _, isTime := errors.AsType[*time.ParseError](err); isTime {
		d.mismatch(node, "a time such as 2006-01-02T15:04:05Z")
	} else if err != nil {
		d.problemf(node, "%v", err)
	}
}

func (d *decoder) untyped(node *yaml.Node) any {
	switch {
	case isNull(node):
		return nil
	case node.Kind == yaml.MappingNode:
		values := make(map[string]any, len(node.Content)/2)
		d.pairs(node, func(key, value *yaml.Node) { values[key.Value] = d.untyped(value) })
		return values
	case node.Kind == yaml.SequenceNode:
		values := make([]any, len(node.Content))
		for i, element := range node.Content {
			d.push("", i)
			values[i] = d.untyped(element)
			d.pop()
		}
		return values
	case node.Tag == "!!int" || node.Tag == "!!float":
		if value, err := strconv.ParseInt(node.Value, 0, 64); err == nil {
			return value
		}
		if value, ok := parseFloat(node.Value); ok {
			return value
		}
	case node.Tag == "!!bool" || node.Style == 0:
		if value, ok := parseBool(node.Value); ok {
			return value
		}
	}
	return node.Value
}

func parseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "y":
		return true, true
	case "false", "no", "off", "n":
		return false, true
	}
	return false, false
}

func parseFloat(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return value, err == nil && !math.IsInf(value, 0) && !math.IsNaN(value)
}
