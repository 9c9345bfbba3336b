package openshift

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
	"github.com/routefeed/routefeed/source/reach"
)

// The ways to end TLS, and to treat plain HTTP beside it.
const (
	edge, reencrypt, passthrough = "edge", "reencrypt", "passthrough"
	allow, redirect              = "Allow", "Redirect"
)

type tlsSpec struct {
	Termination    string `json:"termination"`
	InsecurePolicy string `json:"insecureEdgeTerminationPolicy"`
	Certificate    string `json:"certificate"`
	Key            string `json:"key"`
	Chain          string `json:"caCertificate"`
	DestinationCA  string `json:"destinationCACertificate"`
	External       struct {
		Name string `json:"name"`
	} `json:"externalCertificate"`
}

// fault says why the router refuses the settings, and quotes none of them.
func (t *tlsSpec) fault(path string) (field, why string) {
	if t == nil {
		return "", ""
	}
	inline := t.Certificate+t.Key != ""
	switch {
	case !slices.Contains([]string{edge, reencrypt, passthrough}, t.Termination):
		return "spec.tls.termination", "use edge, reencrypt or passthrough"
	case !slices.Contains([]string{"", "None", redirect, allow}, t.InsecurePolicy), t.Termination == passthrough && t.InsecurePolicy == allow:
		return "spec.tls.insecureEdgeTerminationPolicy", "use None or Redirect or, unless TLS is passed through, Allow"
	case t.Termination == passthrough && (inline || path+t.Chain+t.DestinationCA+t.External.Name != ""):
		return "spec.tls", "with passthrough it can have no path and no certificate"
	case t.DestinationCA != "" && (t.Termination != reencrypt || certificatesIn(t.DestinationCA) == ""):
		return "spec.tls.destinationCACertificate", "this takes PEM certificates, and the termination reencrypt"
	case inline && t.External.Name != "":
		return "spec.tls.externalCertificate", "give this or certificate, not both"
	}
	if _, err := tls.X509KeyPair(t.pair()); inline && err != nil {
		return "spec.tls.certificate", "this takes a PEM certificate, and key its unencrypted private key"
	}
	return "", ""
}

// pair lets the key stand beside its certificate, as the router does.
func (t *tlsSpec) pair() (certificates, key []byte) {
	return []byte(certificatesIn(t.Certificate + "\n" + t.Chain)), []byte(t.Key + "\n" + t.Certificate)
}

// certificatesIn drops all else from PEM text, such as a key in the wrong field.
func certificatesIn(text string) (certificates string) {
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err == nil {
			certificates += string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes}))
		}
	}
	return certificates
}

// certificate names none for a Route that relies on the router's default.
func (t *tlsSpec) certificate(host string) source.TLS {
	entry := source.TLS{Hosts: []string{host}, Secret: t.External.Name}
	if t.Certificate != "" {
		certificates, key := t.pair()
		entry.Inline = source.NewSecretData(map[string][]byte{corev1.TLSCertKey: certificates, corev1.TLSPrivateKeyKey: key})
	}
	return entry
}

// reencrypt has the targets reached over TLS. With a CA of the Route's own the
// router checks no name, and with the cluster's that of the Service.
func (a *Adapter) reencrypt(d *source.Draft, t *tlsSpec, route *source.IngressValues) {
	const field = "spec.tls.destinationCACertificate"
	from, serviceCA := source.Extension{Group: group, Kind: "Field", Name: field}, certificatesIn(a.config.ServiceCA)
	route.AddFilters(policy.Forwarding.Filter(from, policy.Upstream{Scheme: reach.HTTPS}))
	switch {
	case t.DestinationCA != "":
		route.AddFilters(policy.BackendTLS.Filter(from, policy.Peer{Verify: true, CAs: certificatesIn(t.DestinationCA), AnyName: true}))
	case serviceCA == "":
		route.AddFilters(closed(d, field, "without this or the adapter's serviceCA the backend cannot be verified"))
	default:
		for i := range route.Targets {
			target := &route.Targets[i]
			target.AddFilters(policy.BackendTLS.Filter(from, policy.Peer{Verify: true, CAs: serviceCA, Name: target.Name + "." + target.Namespace + ".svc"}))
		}
	}
}
