package gateway_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// An identity is a self-signed certificate, and so its own CA.
type identity struct {
	certificate, key string
	pair             tls.Certificate
}

func newIdentity(t *testing.T, name string, hosts ...string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: hosts, IsCA: true, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	id := identity{
		certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER})),
		key:         string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	id.pair, err = tls.X509KeyPair([]byte(id.certificate), []byte(id.key))
	require.NoError(t, err)
	return id
}

func (id identity) secret(name string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Secret
metadata: {name: %s}
stringData: {tls.crt: %q, tls.key: %q}`, name, id.certificate, id.key)
}

func (id identity) configMap(name string) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: ConfigMap
metadata: {name: %s}
data: {ca.crt: %q}`, name, id.certificate)
}

// asClient shows the certificate whichever CAs the server names.
func (id identity) asClient() *tls.Config {
	return &tls.Config{
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &id.pair, nil },
		ClientSessionCache:   tls.NewLRUClientSessionCache(0),
	}
}

// secret returns a Secret whose certificate bears the Secret's name.
func secret(t *testing.T, name string, hosts ...string) string {
	return newIdentity(t, name, hosts...).secret(name)
}
