package proxy_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// issue returns a certificate for the name and for spiffe://name, or without a
// signer a CA.
func issue(t *testing.T, name string, signer *tls.Certificate) *tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, URIs: []*url.URL{{Scheme: "spiffe", Host: name}},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), BasicConstraintsValid: true, IsCA: signer == nil,
	}
	if signer == nil {
		signer = &tls.Certificate{Leaf: template, PrivateKey: private}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, public, signer.PrivateKey)
	require.NoError(t, err)
	leaf, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}
}

// securePod answers with the SNI name, the protocol and the client's name.
func (r *rig) securePod(certificate *tls.Certificate) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, req.TLS.ServerName, " ", req.Proto)
		for _, c := range req.TLS.PeerCertificates {
			fmt.Fprint(w, " ", c.Subject.CommonName)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{*certificate}, ClientAuth: tls.RequestClientCert, NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	return r.adopt(server)
}

func (r *rig) trust(ca *tls.Certificate) {
	r.Apply(fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: ca}, data: {ca.crt: %q}}",
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Leaf.Raw})))
}

func (r *rig) secure(validation string) {
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: web}, spec: {
 targetRefs: [{group: "", kind: Service, name: web}], validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}], ` + validation + "}}}")
}

func TestBackendTLSPolicy(t *testing.T) {
	r := newRig(t)
	ca, otherCA := issue(t, "ca", nil), issue(t, "ca", nil)
	r.service("web", r.securePod(issue(t, "web.example.com", ca)))
	r.route(toWeb)
	for validation, sni := range map[string]string{
		"hostname: web.example.com":   "web.example.com",
		"hostname: other.example.com": "",
		"hostname: sni.example.com, subjectAltNames: [{type: Hostname, hostname: web.example.com}]":                                             "sni.example.com",
		"hostname: sni.example.com, subjectAltNames: [{type: Hostname, hostname: x.example.com}, {type: URI, uri: 'spiffe://web.example.com'}]": "sni.example.com",
		"hostname: web.example.com, subjectAltNames: [{type: Hostname, hostname: x.example.com}, {type: URI, uri: 'spiffe://x.example.com'}]":   "",
	} {
		r.secure(validation)
		r.trust(ca)
		if a := r.get("/"); sni == "" {
			assert.Equal(t, 502, a.status, validation)
		} else {
			assert.Equal(t, sni+" HTTP/1.1", a.text, validation)
		}
		r.trust(otherCA)
		assert.Equal(t, 502, r.get("/").status, "no connection outlives the CA that let it in: %s", validation)
	}
}

func TestAnInvalidPolicySendsNothingInTheClear(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.route(toWeb)
	r.secure("hostname: web.example.com")
	assert.Equal(t, 500, r.get("/").status)
	r.Delete(kinds.BackendTLSPolicy, "default", "web")
	assert.Equal(t, 200, r.get("/").status)
}

func TestSchemesWithTLS(t *testing.T) {
	for scheme, proto := range map[upstream.Scheme]string{upstream.HTTPS: "HTTP/1.1", upstream.GRPCS: "HTTP/2.0"} {
		r := newRig(t)
		r.governed(upstream.Policy{Scheme: scheme}, r.securePod(issue(t, "any", nil)))
		assert.Equal(t, "web.default.svc "+proto, r.get("/").text)
	}
}

func TestClientCertificateRotates(t *testing.T) {
	var current atomic.Pointer[tls.Certificate]
	r := newRig(t, proxy.WithClientCertificate(func(*source.IngressValues) (*tls.Certificate, error) {
		if c := current.Load(); c != nil {
			return c, nil
		}
		return nil, errors.New("the Secret is missing")
	}))
	r.governed(upstream.Policy{Scheme: upstream.HTTPS}, r.securePod(issue(t, "any", nil)))
	assert.Equal(t, 500, r.get("/").status)
	for _, name := range []string{"first", "second"} {
		current.Store(issue(t, name, nil))
		assert.Equal(t, "web.default.svc HTTP/1.1 "+name, r.get("/").text)
	}
}

func TestServerSpeaksTLS(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: app}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	certificate, roots := issue(t, "example.com", nil), x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	address, _ := serve(t, &proxy.Server{Handler: r.proxy, TLSConfig: &tls.Config{Certificates: []tls.Certificate{*certificate}}})
	client := http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "example.com"}}}
	defer client.CloseIdleConnections()
	res, err := client.Get("https://" + address)
	require.NoError(t, err)
	assert.Equal(t, "HTTP/2.0", res.Proto)
	assert.Equal(t, "https", read(t, res).seen.Header.Get("X-Forwarded-Proto"))
}
