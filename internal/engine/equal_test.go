package engine

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/source"
)

func TestEqualItemsSeesEveryField(t *testing.T) {
	newRoute := func() *source.IngressValues {
		return &source.IngressValues{Origin: &source.Origin{UID: "1"}, Targets: []source.Target{{}}}
	}
	assert.True(t, equalItems(newRoute(), newRoute()))
	for _, part := range []func(*source.IngressValues) any{
		func(r *source.IngressValues) any { return r },
		func(r *source.IngressValues) any { return &r.Targets[0] },
	} {
		for field := range reflect.TypeOf(part(newRoute())).Elem().Fields() {
			changed := newRoute()
			alter(reflect.ValueOf(part(changed)).Elem().FieldByIndex(field.Index))
			assert.False(t, equalItems(newRoute(), changed), field.Name)
		}
	}
}

func alter(v reflect.Value) {
	if set, ok := v.Addr().Interface().(*source.Attachments); ok {
		source.NewAttachment[int]("example.com/x").Set(set, 1)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString("other")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
	case reflect.Struct:
		alter(v.Field(0))
	default:
		v.SetInt(1)
	}
}
