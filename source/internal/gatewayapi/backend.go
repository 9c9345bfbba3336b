package gatewayapi

import (
	"errors"
	"fmt"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

const maxWeight = 1_000_000

// Targets converts the rule's backendRefs.
func (r *Rule) Targets(refs []gatewayv1.HTTPBackendRef) []source.Target {
	list := r.At.Child("backendRefs")
	if !r.Limit(list, len(refs)) {
		return nil
	}
	targets := make([]source.Target, len(refs))
	for i := range refs {
		at, ref, t := list.Index(i), &refs[i], &targets[i]
		*t = r.target(at, &ref.BackendObjectReference)
		if ref.Weight != nil {
			t.Weight = *ref.Weight
			r.Check(at.Child("weight"), validate.Range(int(t.Weight), 0, maxWeight))
		}
		t.Filters = r.Filters(at, ref.Filters)
	}
	return targets
}

// target converts a reference. A bad one does not drop the rule, whose requests
// would then go elsewhere: it stays, as an invalid target.
func (r *Rule) target(at *field.Path, ref *gatewayv1.BackendObjectReference) source.Target {
	t := source.ServiceTarget(r.route.namespace, string(ref.Name), ptr.Deref(ref.Port, 0))
	t.Field = at.String()
	fail := func(at *field.Path, code source.Code, reason gatewayv1.RouteConditionReason, err error) {
		if err == nil {
			return
		}
		r.route.d.Findf(source.Error, code, at.String(), "%v", err).Reason = string(reason)
		if t.Invalid == nil {
			t.Invalid = &source.Problem{Code: code, Message: err.Error()}
		}
	}
	check := func(name string, err error) {
		if err != nil {
			fail(at.Child(name), source.CodeInvalid, gatewayv1.RouteReasonBackendNotFound, err)
		}
	}

	kind := source.Kind{Group: string(ptr.Deref(ref.Group, "")), Kind: string(ptr.Deref(ref.Kind, "Service"))}
	if kind != (source.Kind{Kind: "Service"}) {
		t.Type, t.Resource = source.TargetResource, new(kind)
		fail(at, source.CodeUnsupported, gatewayv1.RouteReasonInvalidKind,
			fmt.Errorf("a backend of the kind %q is not supported; refer to a Service", kind))
	}
	if t.Name == "" {
		check("name", errors.New("set the backend's name"))
	}
	if ref.Namespace != nil {
		t.Namespace = string(*ref.Namespace)
		check("namespace", validate.Label(t.Namespace))
	}
	switch {
	case ref.Port != nil:
		check("port", validate.Port(t.Port))
	case t.Type == source.TargetService:
		check("port", errors.New("a reference to a Service needs a port; set the number of one of its ports"))
	}
	return t
}

func (r *Rule) mirror(at *field.Path, f *gatewayv1.HTTPRequestMirrorFilter) *source.Mirror {
	const whole = 100
	m := &source.Mirror{Target: r.target(at.Child("backendRef"), &f.BackendRef), Numerator: whole, Denominator: whole}
	switch {
	case f.Percent != nil && f.Fraction != nil:
		r.Check(at, errors.New("set percent or fraction, not both"))
	case f.Percent != nil:
		m.Numerator = *f.Percent
		r.Check(at.Child("percent"), validate.Range(int(m.Numerator), 0, whole))
	case f.Fraction != nil:
		m.Numerator, m.Denominator = f.Fraction.Numerator, ptr.Deref(f.Fraction.Denominator, whole)
		if m.Denominator < 1 || m.Numerator < 0 || m.Numerator > m.Denominator {
			r.Check(at.Child("fraction"), fmt.Errorf("%d/%d is no share; use a fraction from 0 to 1", m.Numerator, m.Denominator))
		}
	}
	return m
}
