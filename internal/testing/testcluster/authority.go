package testcluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"k8s.io/client-go/util/keyutil"
)

// An identity is a certificate with its key. The server's own also signs the
// certificates of its users, and its tokens.
type identity struct {
	certificate     *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

// newIdentity returns that of a user of the issuer, or without one a server's.
func newIdentity(issuer *identity, name string, groups ...string) (_ *identity, err error) {
	id := &identity{certificate: &x509.Certificate{
		Subject:   pkix.Name{CommonName: name, Organization: groups},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7),
	}}
	if issuer == nil {
		issuer = id
		id.certificate.IsCA, id.certificate.BasicConstraintsValid = true, true
		id.certificate.DNSNames, id.certificate.IPAddresses = []string{"localhost"}, []net.IP{net.IPv4(127, 0, 0, 1)}
	}
	if id.key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, id.certificate, issuer.certificate, id.key.Public(), issuer.key)
	if err != nil {
		return nil, err
	}
	id.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	id.keyPEM, err = keyutil.MarshalPrivateKeyToPEM(id.key)
	return id, err
}
