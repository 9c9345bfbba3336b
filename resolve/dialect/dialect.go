// Package dialect is the kit for resolvers that read Ingresses as one controller
// does, and knows the annotations of the controllers that have no dialect.
//
// A dialect declares its [Vocabulary] and reads annotations through an [Ingress],
// which records what it has read. Whatever it leaves unread is dealt with by
// [Unread], so a dialect that lacks a guard refuses requests rather than let them in.
package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Dialect is one controller's way to read an Ingress.
type Dialect struct {
	// Name is that of the resolver.
	Name string
	Vocabulary
	// Stage and Inputs are as in a [resolve.Description]. Before StageCheck, the
	// feed checks the targets and policies that Read adds.
	Stage  resolve.Stage
	Inputs []resolve.Dependency
	// Read changes the routes of an Ingress that the feed serves, under the
	// contract of [resolve.Resolver].
	Read func(*Ingress) error
	// Pathless also has Read called for an Ingress whose rules name only hosts. That
	// comes with one default route, which has no targets and is for Read to replace.
	Pathless bool
	// Brings are further resolvers that the dialect needs.
	Brings []resolve.Resolver
}

// Classes narrows a dialect to the Ingresses of some classes, by their own name
// or by their controller's. The zero value selects all.
type Classes struct {
	Names       []string `json:"classes" doc:"read only the Ingresses of these classes this way; by default all but those of another known proxy"`
	Controllers []string `json:"controllers" doc:"read only, or also, those of classes with these controller names"`
}

var specs = resolve.NewInput(kinds.Ingress, func(ing *networkingv1.Ingress) (*networkingv1.IngressSpec, bool) {
	return new(ing.Spec), true // a copy, which keeps none of the metadata alive
})

// Resolver returns the resolver that reads the Ingresses of these classes.
func (d Dialect) Resolver(classes Classes) resolve.Resolver {
	filter := selection.Filter{Classes: classes.Names, Controllers: classes.Controllers}
	description := resolve.Description{Name: d.Name, Stage: d.Stage, Inputs: append(slices.Clip(d.Inputs), specs)}
	if d.Pathless {
		d.Brings = append(slices.Clip(d.Brings), standIns(d.Name))
	}
	return resolver{&d.Vocabulary, d.Brings, resolve.New(description, func(o *resolve.Object) error {
		defer dropStandIn(o, d.Name)
		if !o.Is(kinds.Ingress) || len(o.Routes) == 0 || o.Routes[0].Unattached != "" {
			return nil
		}
		entry := cmp.Or(o.Routes[0].Entry, &source.Entry{})
		spec, ok := specs.Get(o, o.Origin.Namespace, o.Origin.Name)
		if !ok || !filter.Selects(entry.Class, entry.Controller) || len(classes.Names)+len(classes.Controllers) == 0 && d.isForOthers(entry) {
			return nil
		}
		ing := &Ingress{Object: o, Spec: spec, prefix: d.Prefix}
		err := d.Read(ing)
		markRead(o, []*Vocabulary{&d.Vocabulary}, ing.read)
		return err
	})}
}

// isForOthers reports whether the dialect and a class's controller are known to be of two proxies.
func (d Dialect) isForOthers(entry *source.Entry) bool {
	own, serving := controller.VendorIn(d.Prefix), controller.VendorIn(entry.Controller)
	return own != "" && serving != "" && own != serving
}

type resolver struct {
	vocabulary *Vocabulary
	brings     []resolve.Resolver
	resolve.Resolver
}

func (r resolver) Resolvers() []resolve.Resolver { return r.brings }

// VocabularyOf returns the vocabulary of a resolver that is a dialect.
func VocabularyOf(r resolve.Resolver) (Vocabulary, bool) {
	if d, ok := r.(resolver); ok {
		return *d.vocabulary, true
	}
	return Vocabulary{}, false
}

// An Ingress is one Ingress while a dialect reads it. Its methods take the names
// of annotations without the dialect's prefix.
type Ingress struct {
	*resolve.Object
	// Spec is as written. It must not be changed.
	Spec *networkingv1.IngressSpec

	prefix string
	read   []string
}

// Annotation returns a value without surrounding space, or "" if it is not set.
// The annotation then counts as read: apply it, or [Ingress.Refuse] it.
func (ing *Ingress) Annotation(name string) string {
	value, ok := ing.Origin.Annotations.Lookup(ing.prefix + name)
	if ok && !slices.Contains(ing.read, ing.prefix+name) {
		ing.read = append(ing.read, ing.prefix+name)
	}
	return strings.TrimSpace(value)
}

// Modelled returns the sorted keys of the annotations that have been read so far.
func (ing *Ingress) Modelled() []string { return slices.Sorted(slices.Values(ing.read)) }

// Field returns the field of an annotation, for a finding.
func (ing *Ingress) Field(name string) string { return source.AnnotationField(ing.prefix + name) }

// From returns the place of an annotation, for [source.PolicyType.Filter].
func (ing *Ingress) From(name string) source.Extension {
	return source.AnnotationExtension(ing.prefix + name)
}

// Add puts the filter that an annotation asks for on every route. An invalid
// policy also becomes a finding.
func (ing *Ingress) Add(name string, f source.Filter) {
	if f.Policy != nil && f.Policy.Invalid != nil {
		ing.Findf(source.Error, f.Policy.Invalid.Code, ing.Field(name), "%s", f.Policy.Invalid.Message)
	}
	for i := range ing.Routes {
		ing.Routes[i].AddFilters(f.In(ing.Origin.Namespace))
	}
}

// Refuse reports an annotation whose value cannot be followed, and has every
// request for the Ingress fail rather than go where it should not.
func (ing *Ingress) Refuse(name, format string, args ...any) {
	ing.Findf(source.Error, source.CodeInvalid, ing.Field(name), "%s; requests for this Ingress fail until that is corrected", fmt.Sprintf(format, args...))
	ing.Add(name, unreadGuard(ing.Origin, ing.prefix+name, ing.Annotation(name)))
}

// Path returns the path that a route comes from, as written. It is nil for a
// default backend, and for a route that a resolver has added.
func (ing *Ingress) Path(route *source.IngressValues) *networkingv1.HTTPIngressPath {
	var rule, path uint
	if _, err := fmt.Sscanf(route.Field, "spec.rules[%d].http.paths[%d]", &rule, &path); err != nil || rule >= uint(len(ing.Spec.Rules)) {
		return nil
	}
	if http := ing.Spec.Rules[rule].HTTP; http != nil && path < uint(len(http.Paths)) {
		return &http.Paths[path]
	}
	return nil
}
