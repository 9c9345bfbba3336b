package gateway_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kinds"
)

func rsaIdentity(t *testing.T, host string) testcert.Identity {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "rsa"}, DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	return testcert.Identity{
		Certificate: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		Key:         string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
	}
}

func TestTheCertificatesOfIngresses(t *testing.T) {
	addresses := loopback(32)
	server, err := gateway.New(memory.New(), addresses, gateway.WithIngressPorts(plain, secure), gateway.WithDefaultCertificate("default", "fallback"))
	require.NoError(t, err)
	r := startWith(t, server)
	r.apply(ingressClass, backend(t, "web"), testcert.New(t, "ec", "a.test").Secret("ec"), rsaIdentity(t, "a.test").Secret("rsa"), `
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {ingressClassName: test, defaultBackend: {service: {name: web, port: {number: 80}}},
 tls: [{hosts: [a.test], secretName: ec}, {hosts: [a.test], secretName: rsa}, {hosts: [b.test]}]}}`)
	assert.Contains(t, fmt.Sprint(r.Findings()), "the default certificate: Secret default/fallback does not exist")
	r.apply(testcert.New(t, "fallback").Secret("fallback"))
	for _, host := range []string{"b.test", ""} {
		assert.Equal(t, "fallback", certificateFor(addresses.Addr(), host))
	}
	assertBothKinds(t, addresses.Addr())
	assert.Len(t, server.Traffic().Expiries, 3)

	r.apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {ingressClassName: test, tls: [{secretName: ec}, {secretName: rsa}],
 rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`)
	assertBothKinds(t, addresses.Addr())
}

func TestOnlyTheSameNamespaceAddsAKindOfKey(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	id := rsaIdentity(t, "a.test")
	offer := func(name string, year int, secret string) string {
		return ingress(name, year, "", "web", "{hosts: [a.test], secretName: "+secret+"}")
	}
	rsaFails := func() bool {
		conn, err := tls.Dial("tcp", netip.AddrPortFrom(addresses.Addr(), secure).String(), &tls.Config{ServerName: "a.test",
			InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256}})
		return err != nil || conn.Close() != nil
	}
	r.apply(ingressClass, backend(t, "web"), secret(t, "ec", "a.test"), id.Secret("rsa"), id.Secret("rsa, namespace: guest"),
		offer("old", 2001, "ec"), offer("guest, namespace: guest", 2002, "rsa"))
	assert.True(t, rsaFails())
	r.apply(offer("new", 2003, "rsa"))
	assertBothKinds(t, addresses.Addr())
	assert.Equal(t, "ec", certificateFor(addresses.Addr(), "a.test"))
	r.Delete(kinds.Ingress, "default", "new")
	assert.True(t, rsaFails())
}

// assertBothKinds checks that a client of a.test gets the kind of key that it can use.
func assertBothKinds(t *testing.T, address netip.Addr) {
	t.Helper()
	for suite, name := range map[uint16]string{tls.TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256: "ec", tls.TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256: "rsa"} {
		conn, err := tls.Dial("tcp", netip.AddrPortFrom(address, secure).String(),
			&tls.Config{ServerName: "a.test", InsecureSkipVerify: true, MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{suite}})
		require.NoError(t, err)
		assert.Equal(t, name, conn.ConnectionState().PeerCertificates[0].Subject.CommonName)
		conn.Close()
	}
}
