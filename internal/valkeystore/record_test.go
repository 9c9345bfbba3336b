package valkeystore

import (
	"encoding/json"
	"net/netip"
	"os"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

var opaque = map[reflect.Type]any{
	reflect.TypeFor[time.Time]():          time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC),
	reflect.TypeFor[netip.Addr]():         netip.MustParseAddr("2001:db8::1"),
	reflect.TypeFor[netip.AddrPort]():     netip.MustParseAddrPort("192.0.2.1:80"),
	reflect.TypeFor[source.Labels]():      source.NewLabels(map[string]string{"a": "<b>"}),
	reflect.TypeFor[source.Attachments](): source.Attachments{},
	reflect.TypeFor[json.RawMessage]():    json.RawMessage(`{"a":1}`),
}

// fill sets every field, so that a new one which does not travel fails a test.
func fill(v reflect.Value, depth int) {
	if value, ok := opaque[v.Type()]; ok {
		v.Set(reflect.ValueOf(value))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for about, field := range v.Fields() {
			if about.Tag.Get("json") != "-" && about.Name != "typed" { // these stay in their process
				fill(field, depth)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), depth)
	case reflect.Slice:
		if depth < 4 { // filters have targets, which have filters
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0), depth+1)
		}
	case reflect.String:
		v.SetString("a \"<\\ufffd\u2028>")
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.SetInt(7)
	}
}

func filled[T any]() (value T) {
	fill(reflect.ValueOf(&value).Elem(), 0)
	return value
}

func standardTypes(t testing.TB) Types {
	types, err := newTypes()
	require.NoError(t, err)
	return types
}

func recordOf(t testing.TB, origin *source.Origin, items ...source.Item) []byte {
	encodedOrigin, err := EncodeOrigin(origin)
	require.NoError(t, err)
	var r Record
	for _, item := range items {
		require.NoError(t, r.Put(source.KeyOf(item), item))
	}
	data, err := r.Encode(encodedOrigin)
	require.NoError(t, err)
	return data
}

func roundTrip(t *testing.T, origin *source.Origin, item source.Item) Object {
	o, err := standardTypes(t).Decode(Field(origin.Ref), recordOf(t, origin, item))
	require.NoError(t, err)
	return o
}

func TestEveryFieldOfEveryItemTravels(t *testing.T) {
	origin := filled[*source.Origin]()
	for _, itemType := range standardTypes(t) {
		item := reflect.New(itemType)
		fill(item.Elem(), 0)
		want := Object{Origin: origin, Items: []source.Item{item.Interface().(source.Item)}}
		assert.Equal(t, want, roundTrip(t, origin, want.Items[0]))
	}
}

func travels[T any](t *testing.T, slot source.Attachment[T]) {
	backend := &source.Backend{}
	slot.Set(&backend.Attachments, filled[T]())
	got, ok := slot.Get(roundTrip(t, &source.Origin{}, backend).Items[0].(*source.Backend).Attachments)
	assert.True(t, ok)
	assert.Equal(t, filled[T](), got)
}

func TestEveryFieldOfEveryAttachmentTravels(t *testing.T) {
	travels(t, reach.Attachment)
	travels(t, backendtls.Attachment)
	travels(t, attach.FrontendTLS)
	travels(t, attach.BackendCertificate)
}

func frozenState(t testing.TB) (state map[string]json.RawMessage) {
	text, err := os.ReadFile("testdata/state-v1.json")
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &state))
	return state
}

func TestFrozenStateIsReadAndWrittenAlike(t *testing.T) {
	state := frozenState(t)
	head, err := parseHead(state[headField])
	require.NoError(t, err)
	assert.Equal(t, len(state)-1, head.Objects)
	again, err := json.Marshal(head)
	require.NoError(t, err)
	assert.JSONEq(t, string(state[headField]), string(again))

	delete(state, headField)
	seen := map[source.ItemType]bool{}
	for field, data := range state {
		o, err := standardTypes(t).Decode(field, data)
		require.NoError(t, err)
		assert.JSONEq(t, string(data), string(recordOf(t, o.Origin, o.Items...)))
		for _, item := range o.Items {
			seen[item.ItemType()] = true
		}
	}
	assert.Len(t, seen, 4)
}

func TestDecodeNamesWhatIsWrong(t *testing.T) {
	const origin = `{"origin":{"kind":"K","name":"a"},`
	field := Field(source.Ref{Kind: "K", Name: "a"})
	for data, message := range map[string]string{
		origin:                                  "unexpected end",
		`{}`:                                    "origin: ",
		`{"origin":{"kind":"K","name":"b"}}`:    "origin: it is that of K b",
		origin + `"items":{"route":[{},null]}}`: "items.route[1]: it is null",
		origin + `"items":{"route":[{"host":1}]}}`: "items.route[0]: ",
	} {
		_, err := standardTypes(t).Decode(field, []byte(data))
		assert.ErrorContains(t, err, message)
	}

	o, err := standardTypes(t).Decode(field, []byte(origin+`"later":1,"items":{"entry":[{"class":"c","later":1}],"report":[{}]}}`))
	require.NoError(t, err)
	assert.Equal(t, []source.Item{&source.Entry{Class: "c"}}, o.Items)
	assert.Equal(t, []source.ItemType{sink.ReportItem}, o.Skipped)
}

func FuzzDecode(f *testing.F) {
	for field, data := range frozenState(f) {
		f.Add(field, []byte(data))
	}
	types := standardTypes(f)
	f.Fuzz(func(t *testing.T, field string, data []byte) {
		if head, err := parseHead(data); err == nil && head != nil {
			assert.Equal(t, Format, head.Format)
		}
		o, _ := types.Decode(field, data)
		for _, item := range o.Items {
			assert.Contains(t, types, source.KeyOf(item).Type)
		}
	})
}
