// Package configkeys lists the keys of a config struct, for its documentation.
package configkeys

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Key is a field's name from its json tag, a word for its type, and its doc tag.
type Key struct{ Name, Type, Doc string }

// Of returns the keys of a struct type in the order of its fields, each
// followed by those nested in it.
func Of(t reflect.Type) []Key { return keys(t, "", nil) }

// keys stops at a type among parents, since a type may contain itself.
func keys(t reflect.Type, prefix string, parents []reflect.Type) []Key {
	if slices.Contains(parents, t) {
		return nil
	}
	parents = append(parents, t)
	var all []Key
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		word, path, nested := describe(field.Type)
		switch {
		case name == "-":
		case field.Anonymous && name == "" && nested != nil:
			all = append(all, keys(nested, prefix, parents)...)
		case field.IsExported():
			name = prefix + cmp.Or(name, field.Name)
			all = append(all, Key{name, word, field.Tag.Get("doc")})
			if nested != nil {
				all = append(all, keys(nested, name+path+".", parents)...)
			}
		}
	}
	return all
}

// describe returns the word for t, and the struct within it with the path there.
func describe(t reflect.Type) (word, path string, nested reflect.Type) {
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[time.Duration]() || t == reflect.TypeFor[metav1.Duration]():
		return "duration", "", nil
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return "string", "", nil
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return "value", "", nil
	}
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Pointer:
		return describe(t.Elem())
	case t.Kind() == reflect.Slice:
		word, path, nested = describe(t.Elem())
		return "[]" + word, "[]" + path, nested
	case t.Kind() == reflect.Map:
		word, path, nested = describe(t.Elem())
		return "map[string]" + word, ".*" + path, nested
	case t.Kind() == reflect.Struct:
		return "object", "", t
	case t.Kind() == reflect.String || t.Kind() == reflect.Bool:
		return t.Kind().String(), "", nil
	case zero.CanInt() || zero.CanUint():
		return "int", "", nil
	case zero.CanFloat():
		return "number", "", nil
	}
	return "value", "", nil
}
