package gateway

import (
	"crypto/tls"
	"crypto/x509"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/keypair"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const caKey = "ca.crt"

// Objects are parsed once, however many refer to them, and nothing else of them is kept.
var (
	secrets = resolve.NewInput(kinds.Secret, func(s *corev1.Secret) (material, bool) {
		m := material{cas: keypair.Certificates(s.Data[caKey])}
		m.pair, m.flaw = parsePair(s.Data, keypair.Secret(s.Namespace, s.Name))
		return m, true
	})
	configMaps = resolve.NewInput(kinds.ConfigMap, func(c *corev1.ConfigMap) (material, bool) {
		return material{cas: keypair.Certificates([]byte(c.Data[caKey]))}, true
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
	if p.hasKindOf(other) {
		return p
	}
	both := *p
	both.alternative = p.alternative.with(other)
	return &both
}

func (p *keyPair) hasKindOf(other *keyPair) bool {
	return p != nil && (p.certificate.Leaf.PublicKeyAlgorithm == other.certificate.Leaf.PublicKeyAlgorithm || p.alternative.hasKindOf(other))
}

func parsePair(data map[string][]byte, secret source.Ref) (_ *keyPair, flaw string) {
	certificate, flaw := keypair.Parse(data)
	if certificate == nil {
		return nil, flaw
	}
	return &keyPair{certificate: certificate, secret: secret}, ""
}

func readPair(o *resolve.Object, namespace, name string) (*keyPair, *source.Problem) {
	ref := keypair.Secret(namespace, name)
	m, problem := read(o, ref)
	if problem == nil && m.pair == nil {
		problem = keypair.Flawed(ref, m.flaw)
	}
	return m.pair, problem
}

func readCAs(o *resolve.Object, ref source.Ref) ([]*x509.Certificate, *source.Problem) {
	m, problem := read(o, ref)
	if problem == nil && m.cas == nil {
		problem = keypair.Flawed(ref, "has no valid PEM certificate under "+caKey)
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
		return m, keypair.Missing(ref)
	}
	return m, nil
}
