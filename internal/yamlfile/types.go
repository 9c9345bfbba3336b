package yamlfile

import (
	"cmp"
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

// A typeInfo says how to decode one Go type.
type typeInfo struct {
	method method
	fields map[string][]int // of a struct, as for reflect.Value.FieldByIndex
	names  []string
}

type method int

const (
	asKind method = iota
	asNode
	asDuration
	asJSON
	asText
)

var typeInfos sync.Map // of reflect.Type to *typeInfo

func infoOf(t reflect.Type) *typeInfo {
	if info, ok := typeInfos.Load(t); ok {
		return info.(*typeInfo)
	}
	info := &typeInfo{}
	switch pointer := reflect.PointerTo(t); {
	case t == reflect.TypeFor[yaml.Node]():
		info.method = asNode
	case t == reflect.TypeFor[time.Duration]():
		info.method = asDuration
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		info.method = asJSON
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		info.method = asText
	case t.Kind() == reflect.Struct:
		info.fields = make(map[string][]int)
		info.addFields(t, nil)
		info.names = slices.Sorted(maps.Keys(info.fields))
	}
	typeInfos.Store(t, info)
	return info
}

// addFields inlines embedded structs as encoding/json does: the shallowest
// field of a name wins.
func (info *typeInfo) addFields(t reflect.Type, parent []int) {
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		name, _, _ := strings.Cut(tag, ",")
		index := slices.Concat(parent, field.Index)
		inner := field.Type
		if inner.Kind() == reflect.Pointer && field.IsExported() {
			inner = inner.Elem()
		}
		switch {
		case tag == "-":
		case field.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			info.addFields(inner, index)
		case field.IsExported():
			name = cmp.Or(name, field.Name)
			if other, ok := info.fields[name]; !ok || len(index) < len(other) {
				info.fields[name] = index
			}
		}
	}
}
