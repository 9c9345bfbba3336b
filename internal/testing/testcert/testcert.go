// Package testcert makes certificates for tests, and the objects that hold them.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An Identity is a certificate with its key. Each may act as a CA.
type Identity struct {
	// Certificate and Key are PEM. The certificate is followed by those of its
	// issuers, without the root.
	Certificate, Key string
	Pair             tls.Certificate

	issued bool
}

// New returns a self-signed identity with a common name, and with alternative
// names that are hostnames or URIs.
func New(t testing.TB, name string, alternatives ...string) Identity {
	t.Helper()
	return Identity{}.Issue(t, name, alternatives...)
}

// Issue is [New] for an identity that id signs.
func (id Identity) Issue(t testing.TB, name string, alternatives ...string) Identity {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	for _, name := range alternatives {
		if uri, err := url.Parse(name); err == nil && uri.IsAbs() {
			template.URIs = append(template.URIs, uri)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	made, signer := Identity{issued: id.Pair.Leaf != nil}, id.Pair
	if !made.issued {
		signer = tls.Certificate{Leaf: template, PrivateKey: key}
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	made.Certificate = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}))
	made.Key = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	if id.issued {
		made.Certificate += id.Certificate
	}
	made.Pair, err = tls.X509KeyPair([]byte(made.Certificate), []byte(made.Key))
	require.NoError(t, err)
	return made
}

// Secret returns the manifest of a TLS Secret. The name may go on with more
// metadata after a comma.
func (id Identity) Secret(name string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}\n",
		name, id.Certificate, id.Key)
}

// ConfigMap returns the manifest of a ConfigMap with the certificate as its CA.
func (id Identity) ConfigMap(name string) string {
	return fmt.Sprintf("\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {ca.crt: %q}}\n", name, id.Certificate)
}
