package source

import (
	"cmp"
	"fmt"
	"iter"
)

// An Adapter says what the objects of one kind mean.
type Adapter interface {
	// Resource describes the kind. A feed has one adapter for each kind.
	Resource() Resource
	// Adapt fills d from obj. It must be a pure function, safe for concurrent
	// use, and must not change obj.
	//
	// Bad input is a finding on d. An error means that the adapter itself could
	// not work: the object then keeps the routes that it had, with invalid
	// targets, so that no rival inherits them.
	Adapt(obj Object, d *Draft) error
}

// NewAdapter returns an adapter that calls adapt with objects of type O.
func NewAdapter[O Object](r Resource, adapt func(O, *Draft) error) Adapter {
	return funcAdapter[O]{r, adapt}
}

type funcAdapter[O Object] struct {
	resource Resource
	adapt    func(O, *Draft) error
}

func (a funcAdapter[O]) Resource() Resource { return a.resource }

func (a funcAdapter[O]) Adapt(obj Object, d *Draft) error {
	typed, err := As[O](obj)
	if err != nil {
		return err
	}
	return a.adapt(typed, d)
}

// A Draft is what one object contributes to the feed, while the adapter and
// the resolvers work on it.
type Draft struct {
	// Origin is set by the feed and must not be changed.
	Origin *Origin
	// Routes are in the order of the object's rules. The feed normalises them
	// after the adapter and again after the resolvers.
	Routes []IngressValues
	// Items are all other items. Replace one to change it.
	Items []Item
	// Findings may hold duplicates, which the feed removes.
	Findings []Finding
	// Binding says which entries the routes ask for. Without one they are
	// served as they are. Objects may share it: replace it to change it.
	Binding *Binding
	// Annotations are those that an object asks to have on its routes, apart from
	// its own, as a custom resource does for the Ingress that it stands for.
	Annotations Labels
	// Facts describe the object as a whole, for later resolvers and for reports.
	Facts Attachments
}

// A Binding is an object's request to be served through some entries.
//
// An adapter whose objects attach to Gateways makes its routes for each of the
// Hostnames, with AnyDepth set. Listeners admit a kind that is not the Gateway
// API's own only if the resolver "attach" lists it among its route kinds.
type Binding struct {
	// Gateways is true if the object attaches to Parents, and false if it is
	// served by an ingress class.
	Gateways bool
	// Class is the ingressClassName field, which may be empty.
	Class   string
	Parents []ParentRef
	// Hostnames are the object's own, before any listener narrows them.
	Hostnames []string
}

// ClassAnnotation names an ingress class in the way that came before the field
// ingressClassName.
const ClassAnnotation = "kubernetes.io/ingress.class"

// NamedClass returns the ingress class that the object itself asks for: by its
// field, or else by [ClassAnnotation].
func (d *Draft) NamedClass() string {
	return cmp.Or(orZero(d.Binding).Class, d.Origin.Annotations.Get(ClassAnnotation))
}

// A ParentRef names a Gateway or ListenerSet, and optionally some of its
// listeners. Group and Kind are always set. An empty Namespace is the route's.
type ParentRef struct {
	Group       string `json:"group"`
	Kind        string `json:"kind"`
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName,omitempty"`
	Port        int32  `json:"port,omitempty"`
}

// Findf adds a finding, with a message formatted as by fmt.Sprintf. The result
// is for setting further fields, and valid until the next finding is added.
func (d *Draft) Findf(severity Severity, code Code, field, format string, args ...any) *Finding {
	d.Findings = append(d.Findings, Finding{Code: code, Severity: severity, Field: field, Message: fmt.Sprintf(format, args...)})
	return &d.Findings[len(d.Findings)-1]
}

// AnnotationField returns the field of an annotation, for a finding.
func AnnotationField(key string) string { return "metadata.annotations[" + key + "]" }

// Targets yields every target of every route, those of mirrors and policies
// too, for the caller to read or change.
func (d *Draft) Targets() iter.Seq[*Target] {
	return func(yield func(*Target) bool) {
		within := func(filters []Filter) bool {
			for _, f := range filters {
				if f.Mirror != nil && !yield(&f.Mirror.Target) {
					return false
				}
				for i := 0; f.Policy != nil && i < len(f.Policy.Services); i++ {
					if !yield(&f.Policy.Services[i]) {
						return false
					}
				}
			}
			return true
		}
		for i := range d.Routes {
			route := &d.Routes[i]
			for j := range route.Targets {
				if !yield(&route.Targets[j]) || !within(route.Targets[j].Filters) {
					return
				}
			}
			if !within(route.Filters) {
				return
			}
		}
	}
}

// Secrets yields every Secret that a policy refers to, with that policy. The
// caller may change the former.
func (d *Draft) Secrets() iter.Seq2[*PolicySecret, *Policy] {
	return func(yield func(*PolicySecret, *Policy) bool) {
		for i := range d.Routes {
			for f := range d.Routes[i].AllFilters() {
				for j := 0; f.Policy != nil && j < len(f.Policy.Secrets); j++ {
					if !yield(&f.Policy.Secrets[j], f.Policy) {
						return
					}
				}
			}
		}
	}
}
