package policies

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	strictjson "sigs.k8s.io/json"

	"github.com/routefeed/routefeed/source"
)

// A definition is what one object says by itself.
type definition struct {
	origin  source.Origin // only what settles a conflict
	targets []target
	filters []source.Filter
	// invalid has made all filters invalid.
	invalid *source.Problem
}

// A target is one of spec.targetRefs.
type target struct {
	Group       string `json:"group"`
	Kind        string `json:"kind"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName"`
}

func (t target) in(namespace string) source.Ref {
	return source.Ref{Group: t.Group, Kind: t.Kind, Namespace: namespace, Name: t.Name}
}

// anyTarget is a key of every definition with a target. While there is none, a
// route has to read nothing else.
const anyTarget = ""

func keyOf(ref source.Ref) string {
	ref.Source = ""
	return ref.ID()
}

func (d *definition) keys() (keys []string) {
	for _, t := range d.targets {
		keys = append(keys, anyTarget, keyOf(t.in(d.origin.Namespace)))
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

func (d *definition) extension() source.Extension {
	return source.Extension{Group: d.origin.Group, Kind: d.origin.Kind, Name: d.origin.Name}
}

func (k Kind[S]) define(obj *unstructured.Unstructured) (*definition, bool) {
	d := &definition{origin: source.Origin{
		Ref:     source.Ref{Group: k.Resource.Kind.Group, Kind: k.Resource.Kind.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()},
		Created: obj.GetCreationTimestamp().UTC(),
	}}
	if err := k.read(obj, d); err != nil {
		d.invalid = &source.Problem{Code: source.CodeInvalid, Message: err.Error()}
		d.filters = invalid(k.Types, d.extension(), d.invalid)
	}
	return d, true
}

func (k Kind[S]) read(obj *unstructured.Unstructured, d *definition) (err error) {
	fields, _ := obj.Object["spec"].(map[string]any)
	fields = maps.Clone(fields)
	targetsErr := d.readTargets(fields)
	var spec S
	if err := cmp.Or(targetsErr, decode(fields, &spec)); err != nil {
		return err
	}
	if d.filters, err = k.Filters(spec, d.extension()); err != nil {
		return err
	}
	for i, f := range d.filters {
		if f.Policy != nil && f.Policy.Invalid != nil {
			return errors.New(f.Policy.Invalid.Message)
		}
		d.filters[i] = f.In(d.origin.Namespace)
	}
	if len(d.filters) == 0 {
		return errors.New("it asks for nothing")
	}
	return nil
}

// readTargets takes them out of fields. It keeps all that it can read, so that a
// slip closes them. That includes the single targetRef of older policy kinds.
func (d *definition) readTargets(fields map[string]any) (err error) {
	for _, name := range [...]string{"targetRefs", "targetRef"} {
		refs, isList := fields[name].([]any)
		if !isList && fields[name] != nil {
			refs = []any{fields[name]}
		}
		delete(fields, name)
		for i, ref := range refs {
			var t target
			if problem := decode(ref, &t); problem != nil {
				err = cmp.Or(err, fmt.Errorf("%s[%d]: %w", name, i, problem))
			}
			d.targets = append(d.targets, t)
		}
	}
	return err
}

func decode(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	unknown, err := strictjson.UnmarshalStrict(data, into)
	return cmp.Or(append(unknown, err)...)
}

// invalid returns a policy of each type that cannot be followed. One guard is
// enough to refuse.
func invalid(types []source.PolicyKind, from source.Extension, why *source.Problem) (filters []source.Filter) {
	for _, t := range types {
		if t.Guard {
			return []source.Filter{t.Invalid(from, why)}
		}
		filters = append(filters, t.Invalid(from, why))
	}
	return filters
}

// rival returns the oldest of the policies that take a filter's place on a
// target, or nil. An invalid guard is of no known type, so it neither wins nor yields.
func (d *definition) rival(all []*definition, t target, f source.Filter) (winner *definition) {
	sameType := func(other source.Filter) bool { return other.Policy != nil && other.Policy.Type == f.Policy.Type }
	for _, other := range all {
		if f.Policy != nil && d.invalid == nil && other.invalid == nil && other.origin.Compare(&cmp.Or(winner, d).origin) < 0 &&
			slices.Contains(other.targets, t) && slices.ContainsFunc(other.filters, sameType) {
			winner = other
		}
	}
	return winner
}
