package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
)

// A PolicyType is a kind of policy whose values are of type T. Declare each once,
// as a package variable, with [NewGuard] or [NewTuning].
//
// A T is plain data that does not change. It travels as JSON, and two policies
// mean the same if their JSON does, so spell equal values alike. Its String
// method says in a few words what it does, for pages and logs. It may also be a
// [Validator], a [ServiceUser], a [SecretUser] and a [Judge].
type PolicyType[T fmt.Stringer] struct{ PolicyKind }

// A PolicyKind is a [PolicyType] without its Go type.
type PolicyKind struct {
	// Name is prefixed with a domain by third parties, as in "example.com/jwt".
	Name  string
	Guard bool
	Phase Phase
}

// NewGuard declares a policy that can refuse a request. Whoever cannot apply it
// must not forward.
func NewGuard[T fmt.Stringer](name string, phase Phase) PolicyType[T] {
	return PolicyType[T]{PolicyKind{name, true, phase}}
}

// NewTuning declares a policy that never refuses a request. Whoever cannot apply
// it may skip it, with a finding.
func NewTuning[T fmt.Stringer](name string, phase Phase) PolicyType[T] {
	return PolicyType[T]{PolicyKind{name, false, phase}}
}

// A Validator is a policy's value that can be wrong.
type Validator interface {
	// Validate returns an error that names the field and the cause.
	Validate() error
}

// A ServiceUser is a policy's value that sends requests to Services. The feed
// checks their grants and ports, and finds their endpoints.
type ServiceUser interface{ ServiceRefs() []Target }

// A SecretUser is a policy's value that needs Secrets. The feed checks their
// grants, and loads them where the policy is applied.
type SecretUser interface{ SecretRefs() []SecretRef }

// A Judge is a guard's value for which the request alone decides, so that the
// tools can give the answer.
type Judge interface {
	// Judge returns the status to refuse r with, or 0 to let it pass. It reports
	// false if r lacks what it takes, such as the client's address. It does no I/O.
	Judge(r *Request) (status int, known bool)
}

// Filter returns the policy as a filter for a route or a target. A value that
// fails its Validate gives an invalid one.
func (t PolicyType[T]) Filter(from Extension, value T) Filter {
	if v, ok := any(value).(Validator); ok {
		if err := v.Validate(); err != nil {
			return t.Invalid(from, &Problem{Code: CodeInvalid, Message: err.Error()})
		}
	}
	stored, err := json.Marshal(value)
	if err != nil {
		return t.Invalid(from, &Problem{Code: CodeInvalid, Message: err.Error()})
	}
	p := &Policy{Text: value.String(), Value: stored, typed: value}
	if user, ok := any(value).(ServiceUser); ok {
		p.Services = slices.Clone(user.ServiceRefs())
	}
	if user, ok := any(value).(SecretUser); ok {
		for _, ref := range user.SecretRefs() {
			p.Secrets = append(p.Secrets, PolicySecret{SecretRef: ref})
		}
	}
	return t.filter(from, p)
}

// Invalid returns a policy that is asked for and cannot be followed. As a guard
// it refuses every request.
func (k PolicyKind) Invalid(from Extension, why *Problem) Filter {
	return k.filter(from, &Policy{Text: k.Name, Invalid: why})
}

func (k PolicyKind) filter(from Extension, p *Policy) Filter {
	p.Type, p.Phase = k.Name, k.Phase
	if k.Guard {
		return Filter{Extension: &from, Policy: p}
	}
	return Filter{Policy: p}
}

// Get returns the value of a policy. It reports false if p is nil, invalid or of
// another type, or if another process has stored a value that a T cannot hold in
// full or that fails its Validate.
func (t PolicyType[T]) Get(p *Policy) (value T, ok bool) {
	if p == nil || p.Type != t.Name || p.Invalid != nil {
		return value, false
	}
	if value, ok = p.typed.(T); ok {
		return value, true
	}
	decoder := json.NewDecoder(bytes.NewReader(p.Value))
	decoder.DisallowUnknownFields() // a field of a later version may restrict
	err := decoder.Decode(&value)
	if v, ok := any(value).(Validator); ok && err == nil {
		err = v.Validate()
	}
	return value, err == nil
}

// A Policy is a value of some [PolicyType], with all that a consumer needs to
// show, compare and pass it on without knowing that type. Policies are shared:
// to change one, replace it.
type Policy struct {
	Type  string `json:"type"`
	Phase Phase  `json:"phase"`
	// Text says what the policy does.
	Text  string          `json:"text"`
	Value json.RawMessage `json:"value,omitempty"`
	// Services and Secrets are the value's references, in its order.
	Services []Target       `json:"services,omitempty"`
	Secrets  []PolicySecret `json:"secrets,omitempty"`
	// Namespace is where the policy is written, if it has references; see [Filter.In].
	Namespace string `json:"namespace,omitempty"`
	// Invalid says why the policy as written cannot be followed.
	Invalid *Problem `json:"invalid,omitempty"`
	// Default marks what a controller does unasked; see [Filter.AsDefault].
	Default bool `json:"default,omitempty"`

	typed fmt.Stringer // nil in a policy from another process
}

// Problem says why the policy cannot be followed: a fault of its own or of a
// reference. It is nil otherwise.
func (p *Policy) Problem() *Problem {
	problem := p.Invalid
	for i := range p.Services {
		problem = cmp.Or(problem, p.Services[i].Invalid)
	}
	for i := range p.Secrets {
		problem = cmp.Or(problem, p.Secrets[i].Invalid)
	}
	return problem
}

// Judge asks the value, if that is a [Judge] and was made in this process.
func (p *Policy) Judge(r *Request) (status int, known bool) {
	if judge, ok := p.typed.(Judge); ok {
		return judge.Judge(r)
	}
	return 0, false
}

// Meaning is equal for policies that do the same, wherever they are written.
func (p *Policy) Meaning() string {
	parts := []string{p.Type, string(p.Value)}
	if p.Problem() != nil {
		parts = append(parts, "invalid")
	}
	for _, t := range p.Services {
		parts = append(parts, "Service", t.Namespace, t.Name, fmt.Sprint(t.Port))
	}
	for _, s := range p.Secrets {
		parts = append(parts, "Secret", s.Namespace, s.Name)
	}
	return JoinID(parts...)
}

func (p *Policy) hasReferences() bool { return p != nil && len(p.Services)+len(p.Secrets) > 0 }

// AsDefault returns the policy as one that a controller gives all its routes unasked.
// It is no guard, whatever its type: it says nothing about who may use this route.
func (f Filter) AsDefault() Filter {
	p := *f.Policy
	p.Default = true
	return Filter{Policy: &p}
}

// IsDefault reports whether the filter comes from [Filter.AsDefault].
func (f Filter) IsDefault() bool { return f.Policy != nil && f.Policy.Default }

// In returns the filter as written in a namespace. That completes the references
// which name none, and those within it need no ReferenceGrant.
func (f Filter) In(namespace string) Filter {
	if !f.Policy.hasReferences() {
		return f
	}
	f = cloneReferences([]Filter{f})[0]
	f.Policy.Namespace = namespace
	for i := range f.Policy.Services {
		t := &f.Policy.Services[i]
		t.Namespace, t.Type = cmp.Or(t.Namespace, namespace), cmp.Or(t.Type, TargetService)
	}
	for i := range f.Policy.Secrets {
		s := &f.Policy.Secrets[i]
		s.Namespace = cmp.Or(s.Namespace, namespace)
	}
	return f
}
