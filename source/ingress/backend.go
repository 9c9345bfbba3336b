package ingress

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
)

// targets returns the targets of a route with this backend.
func (c *converter) targets(at *field.Path, b *networkingv1.IngressBackend) []source.Target {
	t := source.Target{Type: source.TargetService, Namespace: c.namespace, Weight: 1, Field: at.String()}
	before := len(c.d.Findings)
	if (b.Service == nil) == (b.Resource == nil) {
		c.check(at, errors.New("set either service or resource"))
	}
	switch {
	case b.Service != nil:
		t.Name, t.Port, t.PortName = b.Service.Name, b.Service.Port.Number, b.Service.Port.Name
		c.checkService(at, b.Service)
	case b.Resource != nil:
		t.Type, t.Name, t.Resource = source.TargetResource, b.Resource.Name, &source.Kind{Kind: b.Resource.Kind}
		if group := b.Resource.APIGroup; group != nil {
			t.Resource.Group = *group
		}
		c.checkResource(at.Child("resource"), b.Resource)
	}
	if c.named != nil {
		return c.named
	}
	if found := c.d.Findings[before:]; len(found) > 0 {
		t.Invalid = &source.Problem{Code: source.CodeInvalid, Message: found[0].Field + ": " + found[0].Message}
	}
	return []source.Target{t}
}

func (c *converter) checkService(backend *field.Path, s *networkingv1.IngressServiceBackend) {
	if err := validate.Label(s.Name); err != nil {
		c.check(backend.Child("service").Child("name"), err)
	}
	if err := checkPort(s.Port); err != nil {
		c.check(backend.Child("service").Child("port"), err)
	}
}

func checkPort(port networkingv1.ServiceBackendPort) error {
	switch {
	case (port.Name == "") == (port.Number == 0):
		return errors.New("set either the port's name or its number")
	case port.Name == "":
		return validate.Port(port.Number)
	}
	if problems := validation.IsValidPortName(port.Name); len(problems) > 0 {
		return fmt.Errorf("the port name %q %s", port.Name, problems[0])
	}
	return nil
}

func (c *converter) checkResource(at *field.Path, r *corev1.TypedLocalObjectReference) {
	if r.APIGroup != nil {
		c.checkChild(at, "apiGroup", validate.Name(*r.APIGroup))
	}
	if r.Kind == "" {
		c.checkChild(at, "kind", errors.New("set the resource's kind"))
	}
	if r.Name == "" {
		c.checkChild(at, "name", errors.New("set the resource's name"))
	}
}
