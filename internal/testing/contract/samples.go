package contract

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
)

// Samples returns a put for each watched object of a manifest, as a cluster
// would send it: with a UID, and from no file.
func Samples(t *testing.T, watches []source.Watch, manifests string) ([]source.Event, error) {
	t.Helper()
	var puts []source.Event
	for _, ev := range feedtest.Events(t, watches, manifests) {
		if ev.Object == nil {
			return nil, fmt.Errorf("the sample %s cannot be read: %v", ev.Ref, ev.Findings)
		}
		if ev.Object.GetUID() == "" {
			ev.Object.SetUID(types.UID(ev.Ref.String()))
		}
		puts = append(puts, source.Put(ev.Ref.GroupKind(), ev.Object))
	}
	slices.SortFunc(puts, func(a, b source.Event) int { return strings.Compare(a.Ref.ID(), b.Ref.ID()) })
	return puts, nil
}

// Fresh returns a put of a copy of the event's object.
func Fresh(put source.Event) source.Event {
	put.Object = put.Object.DeepCopyObject().(source.Object)
	return put
}

// Unstructured returns a copy of obj without its Go type.
func Unstructured(obj source.Object) (*unstructured.Unstructured, error) {
	return source.As[*unstructured.Unstructured](obj.DeepCopyObject().(source.Object))
}

// Damaged yields copies of obj in which one field is missing, empty or garbled,
// each with what was done to it. It leaves out those that no source would
// deliver, since they lack their identity or do not decode.
func Damaged(obj source.Object) iter.Seq2[string, source.Object] {
	return func(yield func(string, source.Object) bool) {
		whole, err := Unstructured(obj)
		if err != nil {
			panic(err) // it was decoded from JSON
		}
		more := true
		damage(whole.Object, "", func(what string) {
			next := whole.DeepCopy()
			if !more || next.GetName() != obj.GetName() || next.GetNamespace() != obj.GetNamespace() || next.GroupVersionKind() != whole.GroupVersionKind() {
				return
			}
			if _, untyped := obj.(*unstructured.Unstructured); untyped {
				more = yield(what, next)
				return
			}
			typed := reflect.New(reflect.TypeOf(obj).Elem()).Interface().(source.Object)
			if runtime.DefaultUnstructuredConverter.FromUnstructured(next.Object, typed) == nil {
				more = yield(what, typed)
			}
		})
	}
}

// damage calls visit with each damage to a part of value in place, and undoes it.
func damage(value any, path string, visit func(what string)) {
	each := func(part any, path string, set func(any)) {
		for _, bad := range badValues(part) {
			set(bad)
			visit(fmt.Sprintf("with %s set to %#v", path, bad))
		}
		set(part)
		damage(part, path, visit)
	}
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			part, path := value[key], strings.TrimPrefix(path+"."+key, ".")
			delete(value, key)
			visit("without " + path)
			each(part, path, func(v any) { value[key] = v })
		}
	case []any:
		for i, part := range value {
			each(part, fmt.Sprintf("%s[%d]", path, i), func(v any) { value[i] = v })
		}
	}
}

func badValues(good any) []any {
	switch good.(type) {
	case string:
		return []any{"", "(*%"}
	case int64:
		return []any{int64(0), int64(-1)}
	case []any:
		return []any{[]any{}}
	case map[string]any:
		return []any{map[string]any{}}
	}
	return nil
}
