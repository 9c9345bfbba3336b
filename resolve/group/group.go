// Package group gathers Ingresses into groups, across namespaces, as the AWS
// load balancer controller does.
//
// Each group is an entry of its own within the ingress class, so only its
// members conflict, and their order comes before host and path. An Ingress that
// names no group is alone in the implicit group "namespace/name".
//
// A member reads no other member: a change or a mistake affects one Ingress.
package group

import (
	"cmp"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// The annotations that place an Ingress.
const (
	NameAnnotation  = "alb.ingress.kubernetes.io/group.name"
	OrderAnnotation = "alb.ingress.kubernetes.io/group.order"
)

// ReasonFailedLoad is the [source.Finding.Reason] on an Ingress that cannot
// join its group.
const ReasonFailedLoad = "FailedLoadGroupID"

// Fact is set on each Ingress that the resolver has worked on.
var Fact = source.NewAttachment[Membership]("group")

// A Membership is an Ingress's place. It is zero if the Ingress cannot join.
type Membership struct {
	Group string `json:"group,omitempty"`
	Order int    `json:"order,omitempty"`
}

// An Option configures the resolver. With several filters, a class is grouped
// if any of them selects it.
type Option func(*resolver)

// WithClasses groups only the Ingresses of these classes. The empty name stands for
// those without a class.
func WithClasses(names ...string) Option {
	return func(r *resolver) { r.filter.Classes = append(r.filter.Classes, names...) }
}

// WithControllers groups only the Ingresses whose IngressClass has one of these
// controller names, such as "ingress.k8s.aws/alb".
func WithControllers(names ...string) Option {
	return func(r *resolver) { r.filter.Controllers = append(r.filter.Controllers, names...) }
}

// WithoutParams goes by annotations alone, and so needs no right to read
// IngressClassParams and Namespaces.
func WithoutParams() Option { return func(r *resolver) { r.noParams = true } }

// WithEnforcedParams applies a class's IngressClassParams also to Ingresses that name
// the class in the kubernetes.io/ingress.class annotation. Otherwise those
// bypass them, and with them the namespace selector.
func WithEnforcedParams() Option { return func(r *resolver) { r.enforceParams = true } }

type resolver struct {
	filter                  selection.Filter
	noParams, enforceParams bool
}

// New returns the resolver named "group", which must run after "class". Without
// options it groups every Ingress that the feed serves.
func New(opts ...Option) resolve.Resolver {
	r := &resolver{}
	for _, opt := range opts {
		opt(r)
	}
	inputs := []resolve.Dependency{written.Input}
	if !r.noParams {
		inputs = append(inputs, paramsNames, allParams, selection.Namespaces)
	}
	return resolve.New(resolve.Description{Name: "group", Stage: resolve.StageAttach, Inputs: inputs}, r.resolve)
}

func (r *resolver) resolve(o *resolve.Object) error {
	if !o.Is(kinds.Ingress) || len(o.Routes) == 0 || selection.Excluded(o) {
		return nil
	}
	entry := *cmp.Or(o.Routes[0].Entry, &source.Entry{})
	if o.Routes[0].Unattached != "" {
		// Its IngressClass is missing, as the class resolver has said.
		o.Hold = o.Hold || r.filter.MaySelect(entry.Class)
		return nil
	}
	if !r.filter.Selects(entry.Class, entry.Controller) {
		return nil
	}
	m, ok := r.membership(o, entry.Class)
	Fact.Set(&o.Facts, m)
	dialect.MarkRead(o, NameAnnotation, OrderAnnotation)
	if ok {
		entry.Group = m.Group
		join(o, &entry, m.Order)
	}
	return nil
}

func (r *resolver) membership(o *resolve.Object, class string) (Membership, bool) {
	name, classOK := r.groupOfClass(o, class)
	if !classOK {
		o.Hold = true
		return Membership{}, false
	}
	name, nameOK := nameOf(o, name)
	order, orderOK := orderOf(o)
	if !nameOK || !orderOK {
		// With a bad name it has left its group. With a bad order it has not.
		o.Hold = o.Hold || nameOK
		return Membership{}, false
	}
	return Membership{name, order}, true
}

const nameRule = `use 1 to 63 lower-case letters, digits, "-" and ".", with a letter or digit at both ends`

func nameOf(o *resolve.Object, ofClass string) (string, bool) {
	name, named := o.Origin.Annotations.Lookup(NameAnnotation)
	switch {
	case ofClass != "":
		if named && name != ofClass {
			o.Findf(source.Note, source.CodeAmbiguous, source.AnnotationField(NameAnnotation),
				"the annotation has no effect, since the class puts its Ingresses into the group %q", ofClass)
		}
		return ofClass, true
	case !named:
		return o.Origin.Namespace + "/" + o.Origin.Name, true
	case !written.IsGroupName(name):
		reject(o, source.CodeInvalid, source.AnnotationField(NameAnnotation), "%q is no group name; %s", name, nameRule)
		return "", false
	}
	return name, true
}

func orderOf(o *resolve.Object) (int, bool) {
	text, ok := o.Origin.Annotations.Lookup(OrderAnnotation)
	if !ok {
		return 0, true
	}
	order, ok := written.GroupOrder(text)
	if !ok {
		reject(o, source.CodeInvalid, source.AnnotationField(OrderAnnotation),
			"%q is no group order; use a whole number from %d to %d", text, -written.MaxOrder, written.MaxOrder)
		return 0, false
	}
	return order, true
}

// reject takes the Ingress out of service, and says why.
func reject(o *resolve.Object, code source.Code, field, format string, args ...any) {
	f := o.Findf(source.Error, code, field, format, args...)
	f.Reason = ReasonFailedLoad
	selection.Detach(o, "it cannot join its group: "+f.Message)
}
