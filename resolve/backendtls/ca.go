package backendtls

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// CodeMissingCA says that a CA certificate which a policy names does not
// exist or is unusable.
const CodeMissingCA source.Code = "missing-ca"

const caKey = "ca.crt"

// bundles holds the certificates of each ConfigMap that has the key. They are
// encoded anew, so that a private key pasted beside them reaches no sink.
var bundles = resolve.NewInput(kinds.ConfigMap, func(m *corev1.ConfigMap) (string, bool) {
	text, inData := m.Data[caKey]
	rest, inBinary := m.BinaryData[caKey]
	if inData {
		rest = []byte(text)
	}
	var bundle []byte
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return string(bundle), inData || inBinary
		}
		if _, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
		}
	}
})

// complete returns the policy with its CAs, and what there is to say about the
// references to them.
func (d *definition) complete(o *resolve.Object) (reach.Trust, []source.Finding) {
	policy := d.policy
	policy.Origin = d.origin.Ref
	policy.Origin.Source = o.Origin.Source
	var findings []source.Finding
	var assumed bool
	for i, ref := range d.caRefs {
		field := fmt.Sprintf("spec.validation.caCertificateRefs[%d]", i)
		if kind := (source.Kind{Group: string(ref.Group), Kind: string(ref.Kind)}); kind != kinds.ConfigMap.Kind {
			findings = append(findings, failure(source.CodeUnsupported, gatewayv1.BackendTLSPolicyReasonInvalidKind, field,
				fmt.Sprintf("a CA certificate of the kind %q is not supported; refer to a ConfigMap", kind)))
			continue
		}
		name := fmt.Sprintf("ConfigMap %s/%s", d.origin.Namespace, ref.Name)
		switch bundle, found := bundles.Get(o, d.origin.Namespace, string(ref.Name)); {
		case bundle != "":
			policy.CAs += bundle
		case found:
			findings = append(findings, failure(CodeMissingCA, gatewayv1.BackendTLSPolicyReasonInvalidCACertificateRef, field,
				name+" has no certificate under the key "+caKey+"; put one there in PEM form"))
		case bundles.Assumed(o):
			assumed = true
			findings = append(findings, source.Finding{Severity: source.Note, Code: source.CodeAssumed, Field: field,
				Message: name + " is assumed to exist; add it to the files to check it"})
		default:
			findings = append(findings, failure(CodeMissingCA, gatewayv1.BackendTLSPolicyReasonInvalidCACertificateRef, field,
				name+" does not exist or lacks the key "+caKey+"; create it or correct the name"))
		}
	}
	switch {
	case len(d.mistakes) > 0:
		policy.Invalid = problemOf(d.mistakes[0])
	case policy.CAs == "" && !policy.SystemCAs && !assumed:
		policy.Invalid = problemOf(findings[0])
	}
	return policy, findings
}

func problemOf(f source.Finding) *source.Problem {
	return &source.Problem{Code: f.Code, Message: f.Field + ": " + f.Message}
}
