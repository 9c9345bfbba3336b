package backendtls

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/spelling"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

var (
	definitions = resolve.NewInput(kinds.BackendTLSPolicy, define)
	byService   = resolve.NewIndex(definitions, func(d *definition) (keys []string) {
		for _, t := range d.targets {
			keys = append(keys, serviceKey(d.origin.Namespace, t.service))
		}
		return distinct(keys)
	})
)

func serviceKey(namespace, name string) string { return namespace + "/" + name }

// A definition is what a BackendTLSPolicy says by itself.
type definition struct {
	origin  source.Origin // only what settles a conflict
	targets []target
	policy  reach.Trust // without its origin and its CAs
	caRefs  []gatewayv1.LocalObjectReference
	// mistakes make the policy invalid. What ignored lists does not.
	mistakes, ignored []source.Finding
}

type target struct{ service, port, field string }

func define(p *gatewayv1.BackendTLSPolicy) (*definition, bool) {
	d := &definition{caRefs: p.Spec.Validation.CACertificateRefs, origin: source.Origin{
		Ref:     source.Ref{Group: gatewayv1.GroupName, Kind: kinds.BackendTLSPolicy.Kind.Kind, Namespace: p.Namespace, Name: p.Name},
		Created: p.CreationTimestamp.UTC(),
	}}
	for i, ref := range p.Spec.TargetRefs {
		field := fmt.Sprintf("spec.targetRefs[%d]", i)
		if kind := (source.Kind{Group: string(ref.Group), Kind: string(ref.Kind)}); kind != kinds.Service.Kind && meansService(kind) {
			d.check(field, fmt.Errorf(`there is no kind %q; write group: "" and kind: Service`, kind))
		} else if kind != kinds.Service.Kind {
			d.ignore(field, fmt.Sprintf("a target of the kind %q is not supported; refer to a Service", kind))
			continue
		}
		d.targets = append(d.targets, target{string(ref.Name), string(ptr.Deref(ref.SectionName, "")), field})
	}
	if len(d.targets) == 0 {
		d.check("spec.targetRefs", errors.New("the policy targets no Service; add one"))
	}
	if len(p.Spec.Options) > 0 {
		d.ignore("spec.options", "no TLS options are supported; remove them")
	}
	d.readValidation(&p.Spec.Validation)
	return d, true
}

// meansService reports whether a kind is a slip for Service, which must not leave that in the clear.
func meansService(kind source.Kind) bool {
	builtIn := !strings.Contains(kind.Group, ".") || kind.Group == gatewayv1.GroupName
	return builtIn && (kind.Kind == "" || spelling.Near(kind.Kind, kinds.Service.Kind.Kind, 2))
}

func (d *definition) readValidation(v *gatewayv1.BackendTLSPolicyValidation) {
	d.policy.Hostname = string(v.Hostname)
	d.check("spec.validation.hostname", validate.Name(d.policy.Hostname))
	switch set := ptr.Deref(v.WellKnownCACertificates, ""); {
	case (set == "") == (len(v.CACertificateRefs) == 0):
		d.check("spec.validation", errors.New("set either caCertificateRefs or wellKnownCACertificates"))
	case set == gatewayv1.WellKnownCACertificatesSystem:
		d.policy.SystemCAs = true
	case set != "":
		d.check("spec.validation.wellKnownCACertificates", fmt.Errorf("%q is not supported; use System", set))
	}
	for i, san := range v.SubjectAltNames {
		field := fmt.Sprintf("spec.validation.subjectAltNames[%d]", i)
		switch san.Type {
		case gatewayv1.HostnameSubjectAltNameType:
			d.policy.DNSNames = append(d.policy.DNSNames, string(san.Hostname))
			d.check(field+".hostname", validate.Host(string(san.Hostname)))
		case gatewayv1.URISubjectAltNameType:
			d.policy.URIs = append(d.policy.URIs, string(san.URI))
			if u, err := url.Parse(string(san.URI)); err != nil || !u.IsAbs() {
				d.check(field+".uri", fmt.Errorf("%q is no absolute URI; use one such as spiffe://example.com/cart", san.URI))
			}
		default:
			d.check(field+".type", fmt.Errorf("%q is not supported; use Hostname or URI", san.Type))
		}
	}
}

func (d *definition) check(field string, err error) {
	if err != nil {
		d.mistakes = append(d.mistakes, failure(source.CodeInvalid, gatewayv1.PolicyReasonInvalid, field, err.Error()))
	}
}

func (d *definition) ignore(field, message string) {
	d.ignored = append(d.ignored, source.Finding{Severity: source.Warning, Code: source.CodeUnsupported, Field: field, Message: message})
}

func failure(code source.Code, reason gatewayv1.PolicyConditionReason, field, message string) source.Finding {
	return source.Finding{Severity: source.Error, Code: code, Reason: string(reason), Field: field, Message: message}
}
