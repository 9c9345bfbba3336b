// Package class resolves the ingress class of an Ingress, and of any other
// object that asks for one.
//
// The class is the ingressClassName field, else the kubernetes.io/ingress.class
// annotation, else the default IngressClass. An object with none of them is
// served without an entry. Every selected IngressClass is an entry item.
package class

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/intern"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const (
	annotationField = "metadata.annotations[" + source.ClassAnnotation + "]"
	classField      = "spec.ingressClassName"
)

var (
	classes = resolve.NewInput(kinds.IngressClass, func(c *networkingv1.IngressClass) (*source.Entry, bool) {
		return &source.Entry{Class: c.Name, Controller: c.Spec.Controller}, true
	})
	defaults = resolve.NewIndex(resolve.NewInput(kinds.IngressClass, func(c *networkingv1.IngressClass) (candidate, bool) {
		return candidate{c.Name, c.CreationTimestamp.UTC()}, c.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
	}), func(candidate) []string { return []string{""} })
)

// A candidate is an IngressClass that is marked as the default.
type candidate struct {
	name    string
	created time.Time
}

// An Option configures the resolver. With several filters, a class is served
// if any of them selects it.
type Option func(*resolver)

// WithClasses serves only the named classes, whether or not they have an
// IngressClass. The empty name stands for objects without any class.
func WithClasses(names ...string) Option {
	return func(r *resolver) { r.filter.Classes = append(r.filter.Classes, names...) }
}

// WithControllers serves only the IngressClasses with one of these controller names.
func WithControllers(names ...string) Option {
	return func(r *resolver) { r.filter.Controllers = append(r.filter.Controllers, names...) }
}

// WithDefault takes an Ingress without a class to be of this one, unless some
// IngressClass is marked as the default.
func WithDefault(name string) Option { return func(r *resolver) { r.fallback = name } }

type resolver struct {
	fallback string
	options  []Option
	filter   selection.Filter
	// bare holds the entries of classes without an IngressClass.
	bare intern.Table[string, *source.Entry]
}

// New returns the resolver named "class". Without options it serves all classes.
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	r.options = opts
	return r
}

func (r *resolver) Describe() resolve.Description {
	return resolve.Description{
		Name:     "class",
		Stage:    resolve.StageAttach,
		Inputs:   []resolve.Dependency{classes, defaults},
		Subjects: []source.Resource{kinds.IngressClass},
	}
}

// ForControllers implements [resolve.Narrower].
func (r *resolver) ForControllers(names []string) resolve.Resolver {
	options := slices.Clip(r.options)
	if r.filter.SelectsAll() {
		options = append(options, WithControllers(names...))
	}
	return New(options...)
}

func (r *resolver) Resolve(o *resolve.Object) error {
	switch {
	case o.Is(kinds.IngressClass):
		if entry, ok := classes.Get(o, "", o.Origin.Name); ok && r.filter.Selects(entry.Class, entry.Controller) {
			o.Items = append(o.Items, entry)
		}
	case o.Binding != nil && !o.Binding.Gateways:
		r.bind(o)
	}
	return nil
}

func (r *resolver) bind(o *resolve.Object) {
	name, field := className(o)
	name = cmp.Or(name, r.fallback)
	if name == "" {
		if !r.filter.Selects("", "") {
			exclude(o, classField, "it has no ingress class, and this feed serves only some classes")
		}
		return
	}
	entry, found := classes.Get(o, "", name)
	if !found {
		entry = r.bare.Get(name, func(name string) *source.Entry { return &source.Entry{Class: name} })
	}
	for i := range o.Routes {
		o.Routes[i].Entry = entry
	}
	selected := r.filter.Selects(name, entry.Controller)
	switch {
	case found, r.filter.Names(name), !r.filter.MaySelect(name), selected && field == annotationField:
		// The filter has the last word: no IngressClass could change it.
	case classes.Assumed(o):
		selected = true
		o.Findf(source.Note, source.CodeAssumed, field, "IngressClass %q is assumed to exist; add it to the files to check it", name)
	case field == classField:
		why := fmt.Sprintf("IngressClass %q does not exist", name)
		selection.Detach(o, why)
		o.Findf(source.Error, source.CodeNotAttached, field, "%s; create it or name another class", why)
		return
	}
	if !selected {
		exclude(o, field, fmt.Sprintf("this feed does not serve the ingress class %q", name))
	} else if old := o.Origin.Annotations.Get(source.ClassAnnotation); old != "" && old != name {
		o.Findf(source.Warning, source.CodeAmbiguous, annotationField,
			"the annotation names the class %q and ingressClassName %q, and controllers differ on which counts; remove the annotation", old, name)
	}
}

// className returns the object's class and the field that names it.
func className(o *resolve.Object) (name, field string) {
	if o.Binding.Class != "" {
		return o.Binding.Class, classField
	}
	if name := o.Origin.Annotations.Get(source.ClassAnnotation); name != "" {
		return name, annotationField
	}
	candidates := defaults.List(o, "")
	if len(candidates) == 0 {
		return "", ""
	}
	return slices.MinFunc(candidates, newestFirst).name, ""
}

// newestFirst orders default classes as the API server does. An undated one is
// from a manifest that has yet to be applied, and so the newest.
func newestFirst(a, b candidate) int {
	age := b.created.Compare(a.created)
	if a.created.IsZero() != b.created.IsZero() {
		age = -age
	}
	return cmp.Or(age, cmp.Compare(a.name, b.name))
}

func exclude(o *resolve.Object, field, why string) {
	selection.Exclude(o)
	selection.Detach(o, why)
	o.Findf(source.Note, source.CodeNotAttached, field, "%s", why)
}

// Named returns a resolver named "class" that takes each object's word for its
// class. It keeps classes apart without the right to read IngressClasses, and
// so knows no default class and no controller.
func Named() resolve.Resolver {
	return resolve.New(resolve.Description{Name: "class", Stage: resolve.StageAttach}, func(o *resolve.Object) error {
		if name := o.NamedClass(); o.Binding != nil && name != "" {
			entry := &source.Entry{Class: name}
			for i := range o.Routes {
				o.Routes[i].Entry = entry
			}
		}
		return nil
	})
}
