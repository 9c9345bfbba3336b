package gateway

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const caKey = "ca.crt"

// Objects are parsed once, however many refer to them, and nothing else of them is kept.
var (
	secrets = resolve.NewInput(kinds.Secret, func(s *corev1.Secret) (material, bool) {
		m := material{cas: parseCertificates(s.Data[caKey])}
		if m.pair, m.flaw = parsePair(s.Data[corev1.TLSCertKey], s.Data[corev1.TLSPrivateKeyKey]); m.pair != nil {
			m.pair.secret = source.Ref{Kind: kinds.Secret.Kind.Kind, Namespace: s.Namespace, Name: s.Name}
		}
		return m, true
	})
	configMaps = resolve.NewInput(kinds.ConfigMap, func(c *corev1.ConfigMap) (material, bool) {
		return material{cas: parseCertificates([]byte(c.Data[caKey]))}, true
	})
)

// material is what a Secret or a ConfigMap offers.
type material struct {
	// pair is nil if flaw says why.
	pair *keyPair
	flaw string
	cas  []*x509.Certificate
}

// A keyPair is a certificate with its private key. Items hold it by pointer in
// unexported fields, where fmt prints an address and JSON nothing.
type keyPair struct {
	certificate *tls.Certificate
	secret      source.Ref
	// alternative is for the same host, with another kind of key.
	alternative *keyPair
}

// with returns p with other as its alternative, unless it has a key of that kind.
func (p *keyPair) with(other *keyPair) *keyPair {
	if p == nil {
		return other
	}
	if p.certificate.Leaf.PublicKeyAlgorithm == other.certificate.Leaf.PublicKeyAlgorithm {
		return p
	}
	both := *p
	both.alternative = p.alternative.with(other)
	return &both
}

// parsePair has messages of its own, since those of crypto/tls quote the input.
func parsePair(certificate, key []byte) (_ *keyPair, flaw string) {
	if parseCertificates(certificate) == nil {
		return nil, "has no valid PEM certificate under " + corev1.TLSCertKey
	}
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return nil, "does not have the first certificate's private key, as unencrypted PEM, under " + corev1.TLSPrivateKeyKey
	}
	return &keyPair{certificate: &pair}, ""
}

// parseCertificates returns nil unless all certificates are valid.
func parseCertificates(text []byte) (certificates []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		certificates = append(certificates, certificate)
	}
	return certificates
}

func readPair(o *resolve.Object, namespace, name string) (*keyPair, *source.Problem) {
	ref := source.Ref{Kind: kinds.Secret.Kind.Kind, Namespace: namespace, Name: name}
	m, problem := read(o, ref)
	if problem == nil && m.pair == nil {
		problem = unusable(ref, m.flaw+"; correct it")
	}
	return m.pair, problem
}

func readCAs(o *resolve.Object, ref source.Ref) ([]*x509.Certificate, *source.Problem) {
	m, problem := read(o, ref)
	if problem == nil && m.cas == nil {
		problem = unusable(ref, "has no valid PEM certificate under "+caKey+"; correct it")
	}
	return m.cas, problem
}

func read(o *resolve.Object, ref source.Ref) (material, *source.Problem) {
	from := secrets
	if ref.GroupKind() == kinds.ConfigMap.Kind {
		from = configMaps
	}
	m, found := from.Get(o, ref.Namespace, ref.Name)
	if !found {
		return m, unusable(ref, "does not exist; create it or correct the name")
	}
	return m, nil
}

func unusable(ref source.Ref, why string) *source.Problem {
	return &source.Problem{Code: source.CodeMissingSecret, Message: fmt.Sprintf("%s %s", ref, why)}
}
