package attach

import (
	"fmt"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// The attachments of a [source.Listener], from its Gateway's spec.tls. The
// listeners of a ListenerSet get them too.
var (
	// FrontendTLS is on a listener that ends TLS, and whose port validates clients.
	FrontendTLS = source.NewAttachment[ClientValidation]("frontendTLS")
	// BackendCertificate is the client certificate to show to backends.
	BackendCertificate = source.NewAttachment[source.SecretRef]("backendCertificate")
)

// ClientValidation says how a listener checks the certificates of clients.
type ClientValidation struct {
	// CAs has a valid element: a listener without one has no entry.
	CAs []CA `json:"cas"`
	// AllowInsecure lets in clients without a valid certificate too.
	AllowInsecure bool `json:"allowInsecure,omitempty"`
}

// A CA refers to a ConfigMap or a Secret with trust anchors under "ca.crt".
type CA struct {
	source.Ref
	// Invalid says why the object must not or cannot be used.
	Invalid *source.Problem `json:"invalid,omitempty"`
}

// A Reference leads from a Gateway or a ListenerSet to TLS material.
type Reference struct {
	// To is a Secret, or for a CA a ConfigMap or a Secret.
	To    source.Ref
	Use   Use
	Field string
}

// A Use says what a reference is for.
type Use int

// The uses.
const (
	ServerCertificate Use = iota + 1 // of a listener
	ClientCertificate                // of a Gateway, towards backends
	CACertificate                    // for validating clients
)

// CheckReferences calls check with each reference of a Gateway or a ListenerSet
// that is still valid, and does nothing for other objects. If check returns a
// problem, the reference is marked in the entries, a finding is added, and
// [GatewayFact] is brought up to date. The caller's stage must come after
// StageAttach.
func CheckReferences(o *resolve.Object, check func(Reference) *source.Problem) {
	g, ok := editable(o)
	if !ok {
		return
	}
	changed := false
	checked := func(refs []reference) []reference {
		refs = slices.Clone(refs)
		for i := range refs {
			if refs[i].invalid != nil {
				continue
			}
			if problem := check(refs[i].Reference); problem != nil {
				refs[i].fail(o, source.Error, problem)
				changed = true
			}
		}
		return refs
	}
	for i := range g.Listeners {
		g.Listeners[i].certificates = checked(g.Listeners[i].certificates)
	}
	if o.Is(kinds.Gateway) { // a ListenerSet inherits these, already checked
		g.tls.client = checked(g.tls.client)
		g.tls.frontends = slices.Clone(g.tls.frontends)
		for i := range g.tls.frontends {
			g.tls.frontends[i].cas = checked(g.tls.frontends[i].cas)
		}
	}
	if changed {
		g.publish(o)
	}
}

type reference struct {
	Reference
	invalid *source.Problem
}

func newReference(o *resolve.Object, use Use, kind source.Kind, namespace *gatewayv1.Namespace, name gatewayv1.ObjectName, field string) reference {
	ref := reference{Reference: Reference{Use: use, Field: field, To: source.Ref{
		Source: o.Origin.Source, Group: kind.Group, Kind: kind.Kind, Name: string(name),
		Namespace: string(ptr.Deref(namespace, gatewayv1.Namespace(o.Origin.Namespace))),
	}}}
	if !ref.supported() {
		advice := "a Secret"
		if use == CACertificate {
			advice = "a ConfigMap"
		}
		ref.fail(o, source.Warning, &source.Problem{Code: source.CodeUnsupported,
			Message: fmt.Sprintf("%q is of the kind %s, which is not supported; refer to %s", name, kind, advice)})
	}
	return ref
}

func secretReference(o *resolve.Object, use Use, ref gatewayv1.SecretObjectReference, field string) reference {
	kind := source.Kind{Group: string(ptr.Deref(ref.Group, "")), Kind: string(ptr.Deref(ref.Kind, "Secret"))}
	return newReference(o, use, kind, ref.Namespace, ref.Name, field)
}

func (r *reference) supported() bool {
	kind := r.To.GroupKind()
	return kind == kinds.Secret.Kind || r.Use == CACertificate && kind == kinds.ConfigMap.Kind
}

func (r *reference) fail(o *resolve.Object, severity source.Severity, problem *source.Problem) {
	r.invalid = problem
	o.Findf(severity, problem.Code, r.Field, "%s", problem.Message).Reason = r.reason()
}

func (r *reference) reason() string {
	switch {
	case r.invalid.Code == source.CodeNotPermitted:
		return string(gatewayv1.ListenerReasonRefNotPermitted)
	case r.Use == ServerCertificate:
		return string(gatewayv1.ListenerReasonInvalidCertificateRef)
	case r.Use == ClientCertificate:
		return string(gatewayv1.GatewayReasonInvalidClientCertificateRef)
	case r.supported():
		return string(gatewayv1.ListenerReasonInvalidCACertificateRef)
	}
	return string(gatewayv1.ListenerReasonInvalidCACertificateKind)
}

func (r *reference) secretRef() source.SecretRef {
	return source.SecretRef{Namespace: r.To.Namespace, Name: r.To.Name, Invalid: r.invalid, Field: r.Field}
}

func anyValid(refs []reference) bool {
	return slices.ContainsFunc(refs, func(r reference) bool { return r.invalid == nil })
}

// resolvedRefs returns the ResolvedRefs condition for some references.
func resolvedRefs(refs []reference) Condition {
	for i := range refs {
		if r := &refs[i]; r.invalid != nil {
			return fails(r.reason(), r.invalid.Message)
		}
	}
	return holds(gatewayv1.ListenerReasonResolvedRefs, "")
}

type gatewayTLS struct {
	// client has at most one element.
	client []reference
	// frontends ends with the default, whose port is 0.
	frontends []frontend
}

type frontend struct {
	port                     int32
	validates, allowInsecure bool
	cas                      []reference
}

func (g *Gateway) setTLS(o *resolve.Object, spec gatewayv1.GatewayTLSConfig) {
	if spec.Backend != nil && spec.Backend.ClientCertificateRef != nil {
		g.tls.client = []reference{secretReference(o, ClientCertificate, *spec.Backend.ClientCertificateRef, "spec.tls.backend.clientCertificateRef")}
	}
	if spec.Frontend == nil {
		return
	}
	add := func(port int32, v *gatewayv1.FrontendTLSValidation, field string) {
		f := frontend{port: port, validates: v != nil}
		if v != nil {
			f.allowInsecure = v.Mode == gatewayv1.AllowInsecureFallback
			if len(v.CACertificateRefs) == 0 {
				o.Findf(source.Error, source.CodeInvalid, field, "there is no CA to validate clients with; add caCertificateRefs").Reason = string(gatewayv1.ListenerReasonNoValidCACertificate)
			}
			for i, ref := range v.CACertificateRefs {
				kind := source.Kind{Group: string(ref.Group), Kind: string(ref.Kind)}
				f.cas = append(f.cas, newReference(o, CACertificate, kind, ref.Namespace, ref.Name, fmt.Sprintf("%s.caCertificateRefs[%d]", field, i)))
			}
		}
		g.InsecureFrontend = g.InsecureFrontend || f.allowInsecure
		g.tls.frontends = append(g.tls.frontends, f)
	}
	for i, p := range spec.Frontend.PerPort {
		add(p.Port, p.TLS.Validation, fmt.Sprintf("spec.tls.frontend.perPort[%d].tls.validation", i))
	}
	add(0, spec.Frontend.Default.Validation, "spec.tls.frontend.default.validation")
}

func (t *gatewayTLS) frontendOf(l *Listener) frontend {
	if !l.terminates() || len(t.frontends) == 0 {
		return frontend{}
	}
	if i := slices.IndexFunc(t.frontends, func(f frontend) bool { return f.port == l.Port }); i >= 0 {
		return t.frontends[i]
	}
	return t.frontends[len(t.frontends)-1]
}
