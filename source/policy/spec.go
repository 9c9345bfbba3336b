package policy

import (
	"fmt"

	"github.com/routefeed/routefeed/source"
)

// Resource is the kind RoutePolicy, whose spec is a [Spec] beside its targetRefs. Its
// definition is in examples/crds/routepolicy.yaml. It is not optional: where the kind
// is installed, a feed that could not read it would serve guarded routes as open.
var Resource = source.Resource{
	Kind: source.Kind{Group: "routefeed.dev", Kind: "RoutePolicy"}, Plural: "routepolicies", Versions: []string{"v1alpha1"},
}

// A Spec gives Gateway API routes the policies that the API lacks. A request must
// pass all that are set.
type Spec struct {
	Addresses     *Addresses `json:"addresses,omitempty"`
	BasicLogin    *Basic     `json:"basicLogin,omitempty"`
	ExternalLogin *External  `json:"externalLogin,omitempty"`
	AnyOf         *AnyOf     `json:"anyOf,omitempty"`
	// Rates may have several, such as one for a second and one for a minute.
	Rates       []Rate       `json:"rates,omitempty"`
	Connections *Connections `json:"connections,omitempty"`
	Body        *Body        `json:"body,omitempty"`
}

// SpecTypes returns the types of all policies that a [Spec] can have.
func SpecTypes() []source.PolicyKind {
	return []source.PolicyKind{
		AddressList.PolicyKind, BasicLogin.PolicyKind, ExternalLogin.PolicyKind, AnyLogin.PolicyKind,
		RateLimit.PolicyKind, ConnectionLimit.PolicyKind, BodyLimit.PolicyKind,
	}
}

// Filters returns the spec's policies, or an error that names the first bad field.
func (s Spec) Filters(from source.Extension) ([]source.Filter, error) {
	b := &builder{from: from}
	build(b, "addresses", AddressList, s.Addresses)
	build(b, "basicLogin", BasicLogin, s.BasicLogin)
	build(b, "externalLogin", ExternalLogin, s.ExternalLogin)
	build(b, "anyOf", AnyLogin, s.AnyOf)
	for i := range s.Rates {
		build(b, fmt.Sprintf("rates[%d]", i), RateLimit, &s.Rates[i])
	}
	build(b, "connections", ConnectionLimit, s.Connections)
	build(b, "body", BodyLimit, s.Body)
	return b.filters, b.err
}

type builder struct {
	from    source.Extension
	filters []source.Filter
	err     error
}

func build[T fmt.Stringer](b *builder, field string, t source.PolicyType[T], value *T) {
	if value == nil || b.err != nil {
		return
	}
	f := t.Filter(b.from, *value)
	if b.filters = append(b.filters, f); f.Policy.Invalid != nil {
		b.filters, b.err = nil, fmt.Errorf("%s.%s", field, f.Policy.Invalid.Message)
	}
}

// Add puts a policy into the spec. It reports false if a spec has no place for
// that type, or if the place is taken.
func (s *Spec) Add(p *source.Policy) bool {
	if rate, ok := RateLimit.Get(p); ok {
		s.Rates = append(s.Rates, rate)
		return true
	}
	return put(&s.Addresses, AddressList, p) || put(&s.BasicLogin, BasicLogin, p) || put(&s.ExternalLogin, ExternalLogin, p) ||
		put(&s.AnyOf, AnyLogin, p) || put(&s.Connections, ConnectionLimit, p) || put(&s.Body, BodyLimit, p)
}

func put[T fmt.Stringer](place **T, t source.PolicyType[T], p *source.Policy) bool {
	value, ok := t.Get(p)
	if ok = ok && *place == nil; ok {
		*place = &value
	}
	return ok
}
