package foreign

import (
	"encoding/json"
	"slices"
)

// A Schema is the part of a kind's OpenAPI schema that says what a server fills in.
type Schema struct {
	Default    any                `json:"default"`
	Properties map[string]*Schema `json:"properties"`
	Items      *Schema            `json:"items"`
	Values     *Schema            `json:"additionalProperties"`
}

// UnmarshalJSON also takes the booleans that may stand for a schema.
func (s *Schema) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	type fields Schema
	return json.Unmarshal(text, (*fields)(s))
}

// Filled returns a copy of the object as a server with this schema would store it.
// The schema may be nil.
func (o *Object) Filled(s *Schema) *Object {
	filled := *o
	filled.Content = ContentOf(o.Content)
	if s != nil && o.Role != Setup {
		s.fill(filled.Content)
		delete(filled.Content, "status")
		delete(filled.Content, "metadata")
	}
	return &filled
}

func (s *Schema) fill(value any) {
	if s == nil {
		return
	}
	switch value := value.(type) {
	case Content:
		for key, property := range s.Properties {
			if _, ok := value[key]; !ok && property != nil && property.Default != nil && !slices.Contains(TargetKeys, key) {
				value[key] = plain(property.Default)
			}
		}
		for key, v := range value {
			if property, ok := s.Properties[key]; ok {
				property.fill(v)
			} else {
				s.Values.fill(v)
			}
		}
	case []any:
		for _, v := range value {
			s.Items.fill(v)
		}
	}
}

// usual has the defaults that the Gateway API's shared types give to many kinds.
var usual = map[string][]string{
	"group": {"", gatewayGroup}, "kind": {"Service", "Secret", "Gateway"}, "weight": {"1"},
	"type": {"IPAddress"}, "scope": {"Cluster"}, "failOpen": {"false"},
}

// Reconcile takes from two versions of an object, which it changes, the fields that
// only one has and that a server may have filled in. It is for kinds without a schema.
// It returns those that kubectl's record of the last apply lacks too, and those of which
// nothing is known. A whole block is never taken for a default.
func Reconcile(a, b *Object) (unapplied, unknown []string) {
	for _, pair := range [...][2]*Object{{a, b}, {b, a}} {
		own, other := pair[0], pair[1]
		var trim func(path string, has, lacks, applied any)
		trim = func(path string, has, lacks, applied any) {
			list, _ := has.([]any)
			if others, _ := lacks.([]any); len(others) == len(list) {
				records, _ := applied.([]any)
				for i := range list {
					var record any
					if len(records) == len(list) {
						record = records[i]
					}
					trim(element(path, i), list[i], others[i], record)
				}
			}
			fields, _ := has.(Content)
			others, isMap := lacks.(Content)
			record, recorded := applied.(Content)
			for _, key := range keysOf(fields, nil) {
				text, isScalar := fields[key].(string)
				switch {
				case !isMap:
				case others[key] != nil:
					trim(child(path, key), fields[key], others[key], record[key])
				case isScalar && slices.Contains(usual[key], text):
					delete(fields, key)
				case !isScalar || !own.Stored || other.Stored || record[key] != nil || SuggestsGuard(key):
				case recorded:
					unapplied = append(unapplied, child(path, key))
					delete(fields, key)
				default:
					unknown = append(unknown, child(path, key))
					delete(fields, key)
				}
			}
		}
		var applied any
		if own.Applied != nil {
			applied = own.Applied
		}
		trim("", own.Content, other.Content, applied)
	}
	return unapplied, unknown
}
