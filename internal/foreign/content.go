package foreign

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// Content is what an object says. Its values are Contents, []any and strings.
type Content = map[string]any

// ContentOf returns a copy of decoded JSON without what makes no difference: the types
// of scalars, nulls, and the order of a list of networks.
func ContentOf(decoded map[string]any) Content { return plain(decoded).(Content) }

func plain(value any) any {
	switch value := value.(type) {
	case map[string]any:
		content := make(Content, len(value))
		for key, v := range value {
			if v != nil {
				content[key] = plain(v)
			}
		}
		return content
	case []any:
		list, networks := make([]any, len(value)), true
		for i, v := range value {
			list[i] = plain(v)
			text, _ := list[i].(string)
			_, err := netip.ParsePrefix(text)
			networks = networks && err == nil
		}
		if networks {
			slices.SortFunc(list, func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
		}
		return list
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprint(value)
}

// Digest stands for what the object says, but for its targets.
func (o *Object) Digest() uint64 { return sum(o.Content) }

// Aim stands for its targets, in any order.
func (o *Object) Aim() (aim uint64) {
	for _, t := range o.Targets {
		t.Namespace = cmp.Or(t.Namespace, o.Namespace)
		aim += sum(t)
	}
	return aim
}

func sum(value any) uint64 {
	text, _ := json.Marshal(value) // it is plain data
	return xxhash.Sum64(text)
}

// walk calls visit with each mapping in a value.
func walk(value any, visit func(Content)) {
	switch value := value.(type) {
	case Content:
		visit(value)
		for _, v := range value {
			walk(v, visit)
		}
	case []any:
		for _, v := range value {
			walk(v, visit)
		}
	}
}

// SpeaksOfAccess reports whether anything in the content looks like a guard.
func SpeaksOfAccess(content Content) (speaks bool) {
	walk(content, func(c Content) {
		for key, value := range c {
			text, _ := value.(string)
			speaks = speaks || SuggestsGuard(key) && text != "false" || key == "scheme" && text == "internal" || key == "plugin" && SuggestsGuard(text)
		}
	})
	return speaks
}

// A Mention is a kind and a name in an object's content.
type Mention struct{ Kind, Name string }

// Mentions returns the objects that this one seems to refer to.
func (o *Object) Mentions() (all []Mention) {
	walk(o.Content, func(c Content) {
		kind, _ := c["kind"].(string)
		if name, _ := c["name"].(string); kind != "" && name != "" {
			all = append(all, Mention{kind, name})
		}
	})
	return all
}

// Changes returns the sorted paths of the fields in which two contents differ.
func Changes(a, b Content) (paths []string) {
	var compare func(path string, a, b any)
	compare = func(path string, a, b any) {
		x, xIsMap := a.(Content)
		y, yIsMap := b.(Content)
		listA, _ := a.([]any)
		listB, _ := b.([]any)
		switch {
		case (xIsMap || a == nil) && (yIsMap || b == nil) && len(x)+len(y) > 0:
			for _, key := range keysOf(x, y) {
				compare(child(path, key), x[key], y[key])
			}
		case len(listA) == len(listB) && len(listA) > 0:
			for i := range listA {
				compare(element(path, i), listA[i], listB[i])
			}
		case sum(a) != sum(b):
			paths = append(paths, path)
		}
	}
	compare("", a, b)
	return paths
}

func keysOf(a, b Content) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func child(path, key string) string     { return strings.TrimPrefix(path+"."+key, ".") }
func element(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

// ListenerOptions starts the key of a listener's TLS options in a Gateway's content.
const ListenerOptions = "the TLS options of "
