// Package adaptertest runs the standard adapters on specs written in YAML, and
// holds their verdicts against those of a real API server.
package adaptertest

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

// A Case is a spec and what an adapter must make of it.
type Case struct {
	Name, Spec string
	// Routes are as in "a.example/x (Exact) -> web:80 !broken:0".
	Routes []string
	// Findings are as in "error invalid spec.rules[0] UnsupportedValue".
	Findings []string
	// Admitted says that the API server takes the spec in spite of its findings.
	Admitted bool
}

// Run checks the adapter's routes and findings for each case.
func Run(t *testing.T, a source.Adapter, cases []Case) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			d := Adapt(t, a, c.Spec)
			assert.Equal(t, c.Routes, routes(d))
			assert.Equal(t, c.Findings, Findings(d))
		})
	}
}

// RunOnServer checks that an API server refuses just the cases that say so, and
// that the others mean the same after it has filled in its defaults.
func RunOnServer(t *testing.T, a source.Adapter, cases []Case) {
	cluster := testcluster.Shared(t)
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			// Unstructured, since the Go types would omit empty lists.
			var obj unstructured.Unstructured
			require.NoError(t, yaml.Unmarshal(manifest(a, c.Spec), &obj))
			err := cluster.Client.Create(t.Context(), &obj, testcluster.DryRun)
			if len(c.Findings) > 0 && !c.Admitted {
				require.True(t, apierrors.IsInvalid(err), "the server's answer: %v", err)
				return
			}
			require.NoError(t, err)
			var served source.Draft
			require.NoError(t, a.Adapt(&obj, &served))
			assert.Equal(t, Adapt(t, a, c.Spec), &served)
		})
	}
}

// Fuzz checks what [Adapt] checks, on specs grown from those of the cases.
func Fuzz(f *testing.F, a source.Adapter, cases []Case) {
	for _, c := range cases {
		f.Add(c.Spec)
	}
	f.Fuzz(func(t *testing.T, spec string) {
		if obj := a.Resource().New(); yaml.Unmarshal(manifest(a, spec), obj) == nil {
			adapt(t, a, obj)
		}
	})
}

// Object returns the object default/test with this spec.
func Object(t testing.TB, a source.Adapter, spec string) source.Object {
	t.Helper()
	obj := a.Resource().New()
	require.NoError(t, yaml.UnmarshalStrict(manifest(a, spec), obj))
	return obj
}

// Adapt returns the draft for a spec. It checks that the object is unchanged,
// that the draft shares no memory with it but strings, that the feed can take
// every route, and that every finding has a field and fits on one line.
func Adapt(t testing.TB, a source.Adapter, spec string) *source.Draft {
	t.Helper()
	return adapt(t, a, Object(t, a, spec))
}

func adapt(t testing.TB, a source.Adapter, obj source.Object) *source.Draft {
	t.Helper()
	var d source.Draft
	original := obj.DeepCopyObject()
	require.NoError(t, a.Adapt(obj, &d))
	require.Equal(t, original, obj, "the adapter changed its object")

	before, err := json.Marshal(d)
	require.NoError(t, err)
	wipe(reflect.ValueOf(obj))
	after, err := json.Marshal(d)
	require.NoError(t, err)
	require.Equal(t, string(before), string(after), "the draft points into its object")

	for i := range d.Routes {
		route := d.Routes[i].Clone()
		require.NoError(t, route.Normalize())
	}
	for _, f := range d.Findings {
		require.NotEmpty(t, f.Field)
		require.NotContains(t, f.Message, "\n")
	}
	return &d
}

// wipe zeroes all that can be reached from v.
func wipe(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		wipe(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			wipe(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			wipe(v.Field(i))
		}
	default:
	}
	if v.CanSet() {
		v.SetZero()
	}
}

func manifest(a source.Adapter, spec string) []byte {
	kind := a.Resource().Kind
	return fmt.Appendf(nil, "apiVersion: %s/v1\nkind: %s\nmetadata: {namespace: default, name: test}\nspec:\n  %s",
		kind.Group, kind.Kind, strings.ReplaceAll(spec, "\n", "\n  "))
}

func routes(d *source.Draft) []string {
	var lines []string
	for i := range d.Routes {
		parts := []string{d.Routes[i].String(), "->"}
		for _, t := range d.Routes[i].Targets {
			text := fmt.Sprintf("%s:%d", t.Name, t.Port)
			if t.Invalid != nil {
				text = "!" + text
			}
			parts = append(parts, text)
		}
		lines = append(lines, strings.Join(parts, " "))
	}
	return lines
}

// Findings returns the draft's findings in the form of [Case].
func Findings(d *source.Draft) []string {
	var lines []string
	for _, f := range d.Findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s %s", f.Severity, f.Code, f.Field, f.Reason)))
	}
	return lines
}

// List returns a YAML list of n items, in which # stands for the item's index.
func List(n int, item string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(item, "#", fmt.Sprint(i))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
