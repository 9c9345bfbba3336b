package valkeystore

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A storedRecord is an object with the items that it has won.
type storedRecord struct {
	Origin json.RawMessage                       `json:"origin"`
	Items  map[source.ItemType][]json.RawMessage `json:"items"`
	// TLS has the lists of certificates that routes name in place of their own.
	TLS map[string][]source.TLS `json:"tls,omitempty"`
}

// A storedRoute is a route as a record holds it.
type storedRoute struct {
	*source.IngressValues
	Origin  *struct{} `json:"origin,omitempty"` // the record has it
	TLSList string    `json:"tlsList,omitempty"`
}

// Types are the items that travel, each with the struct that it points to. It
// is a list of what may, since other plugins' items can hold private keys.
type Types map[source.ItemType]reflect.Type

// newTypes returns the standard types and those of the given items.
func newTypes(more ...source.Item) (Types, error) {
	types := Types{}
	for _, item := range append([]source.Item{&source.IngressValues{}, &source.Entry{}, &source.Backend{}, &addresses.Item{},
		&source.StreamRoute{}, &source.StreamEntry{}, &source.UDPBackend{}}, more...) {
		t := reflect.TypeOf(item)
		if t == nil || t.Kind() != reflect.Pointer || item.ItemType() == sink.ReportItem {
			return nil, fmt.Errorf("items: %T cannot travel; give a pointer to a plugin's item", item)
		}
		if other, ok := types[item.ItemType()]; ok && other != t.Elem() {
			return nil, fmt.Errorf("items: %v and %v are both of type %q", other, t.Elem(), item.ItemType())
		}
		types[item.ItemType()] = t.Elem()
	}
	return types, nil
}

// EncodeOrigin returns an origin as a record holds it.
func EncodeOrigin(origin *source.Origin) (json.RawMessage, error) {
	return encode(storedOrigin{origin, len(dialect.Guards(origin)) > 0})
}

// encodeItem returns an item as a record holds it.
func encodeItem(item source.Item) (json.RawMessage, error) {
	if route, ok := item.(*source.IngressValues); ok {
		return encode(storedRoute{IngressValues: markNeeds(route)})
	}
	if route, ok := item.(*source.StreamRoute); ok {
		return encode(struct {
			*source.StreamRoute
			Origin *struct{} `json:"origin,omitempty"`
		}{StreamRoute: route})
	}
	return encode(item)
}

func encode(value any) (json.RawMessage, error) {
	data, err := json.Marshal(value)
	// Only a bad byte becomes this escape, and a reader would get other text.
	if replaced := []byte(`\ufffd`); bytes.Contains(data, replaced) && bytes.Contains(bytes.ReplaceAll(data, []byte(`\\`), nil), replaced) {
		return nil, errors.New("it holds text that is not UTF-8")
	}
	return data, err
}

// A Record gathers the items of one object. The zero value is empty.
type Record struct {
	parts    map[source.Key]part
	lastList *tlsList
}

// A part is an encoded item.
type part struct {
	data json.RawMessage
	list *tlsList // that data names, if any
	// whole is the route, if the first release can serve it only with its whole list.
	whole *source.IngressValues
	// fence is the encoded [fenceOf] the route, if it needs one.
	fence string
}

// Put adds or replaces an item. After an error the record is as it was.
func (r *Record) Put(key source.Key, item source.Item) (err error) {
	var p part
	route, isRoute := item.(*source.IngressValues)
	if isRoute {
		if p.list, err = r.listOf(route.TLS); err != nil {
			return err
		}
		if fence := fenceOf(route); fence != nil {
			data, err := encodeItem(fence)
			if err != nil {
				return err
			}
			p.fence = string(data)
		}
	}
	if p.list == nil {
		p.data, err = encodeItem(item)
	} else {
		short, enough := p.list.shorten(route)
		if p.data, err = encode(storedRoute{IngressValues: markNeeds(short), TLSList: p.list.id}); !enough {
			p.whole = route
		}
	}
	if err != nil {
		return err
	}
	if r.parts == nil {
		r.parts = map[source.Key]part{}
	}
	r.parts[key] = p
	return nil
}

// Delete removes an item, and returns how many are left.
func (r *Record) Delete(key source.Key) int {
	delete(r.parts, key)
	return len(r.parts)
}

// Encode returns the record with an encoded origin. Equal items give equal bytes.
func (r *Record) Encode(origin json.RawMessage) (_ []byte, err error) {
	stored, repeated := storedRecord{Origin: origin, Items: map[source.ItemType][]json.RawMessage{}, TLS: map[string][]source.TLS{}}, 0
	var fences []string
	for _, key := range slices.SortedFunc(maps.Keys(r.parts), func(a, b source.Key) int { return cmp.Compare(a.ID, b.ID) }) {
		p := r.parts[key]
		if p.fence != "" {
			fences = append(fences, p.fence)
		}
		switch {
		case p.whole != nil && repeated < repeatBudget+p.list.weight:
			if p.data, err = encodeItem(p.whole); err != nil {
				return nil, err
			}
			repeated += p.list.weight
			stored.Items[key.Type] = append(stored.Items[key.Type], p.data)
		case p.list != nil:
			stored.TLS[p.list.id] = p.list.entries
			fallthrough
		default:
			stored.Items[key.Type] = append(stored.Items[key.Type], p.data)
		}
	}
	slices.Sort(fences)
	for _, fence := range slices.Compact(fences) {
		stored.Items[source.RouteItem] = append(stored.Items[source.RouteItem], json.RawMessage(fence))
	}
	return json.Marshal(stored)
}

// An Object is a decoded record.
type Object struct {
	Origin *source.Origin
	Items  []source.Item
	// Skipped are the types of the items that were not asked for.
	Skipped []source.ItemType
}

// Decode reads the record in a field. With nil Types it reads only the origin.
func (types Types) Decode(field string, data []byte) (Object, error) {
	var r storedRecord
	o := Object{Origin: &source.Origin{}}
	if err := json.Unmarshal(data, &r); err != nil {
		return Object{}, err
	}
	stored := storedOrigin{Origin: o.Origin}
	if err := json.Unmarshal(r.Origin, &stored); err != nil {
		return Object{}, fmt.Errorf("origin: %w", err)
	}
	if Field(o.Origin.Ref) != field {
		return Object{}, fmt.Errorf("origin: it is that of %s", o.Origin.Ref)
	}
	for _, itemType := range slices.Sorted(maps.Keys(r.Items)) {
		t, ok := types[itemType]
		if !ok {
			o.Skipped = append(o.Skipped, itemType)
			continue
		}
		for i, data := range r.Items[itemType] {
			item := reflect.New(t).Interface().(source.Item)
			var err error
			if route, ok := item.(*source.IngressValues); ok {
				s := storedRoute{IngressValues: route}
				if err = json.Unmarshal(data, &s); err == nil {
					err = r.restoreList(route, s.TLSList)
				}
			} else {
				err = json.Unmarshal(data, item)
			}
			if string(data) == "null" { // which as a route would take every request
				err = errors.New("it is null")
			}
			if err != nil {
				return Object{}, fmt.Errorf("items.%s[%d]: %w", itemType, i, err)
			}
			switch item := item.(type) {
			case *source.IngressValues:
				if isFence(item) {
					continue
				}
				stored.restore(item)
			case *source.StreamRoute:
				item.Origin = o.Origin
			case *source.StreamEntry:
				if item.Listener == nil {
					return Object{}, fmt.Errorf("items.%s[%d]: it has no listener", itemType, i)
				}
			}
			o.Items = append(o.Items, item)
		}
	}
	return o, nil
}
