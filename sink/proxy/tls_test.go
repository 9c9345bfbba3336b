package proxy_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/reach"
)

// securePod answers with the SNI name, the protocol and the client's name.
func (r *rig) securePod(id testcert.Identity) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprint(w, req.TLS.ServerName, " ", req.Proto)
		for _, c := range req.TLS.PeerCertificates {
			fmt.Fprint(w, " ", c.Subject.CommonName)
		}
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{id.Pair}, ClientAuth: tls.RequestClientCert, NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	return r.adopt(server)
}

func (r *rig) secure(validation string) {
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: web}, spec: {
 targetRefs: [{group: "", kind: Service, name: web}], validation: {caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}], ` + validation + "}}}")
}

func TestBackendTLSPolicy(t *testing.T) {
	r := newRig(t)
	ca, otherCA := testcert.New(t, "ca"), testcert.New(t, "ca")
	r.service("web", r.securePod(ca.Issue(t, "web", "web.example.com", "spiffe://web.example.com")))
	r.route(toWeb)
	for validation, sni := range map[string]string{
		"hostname: web.example.com":   "web.example.com",
		"hostname: other.example.com": "",
		"hostname: sni.example.com, subjectAltNames: [{type: Hostname, hostname: web.example.com}]":                                             "sni.example.com",
		"hostname: sni.example.com, subjectAltNames: [{type: Hostname, hostname: x.example.com}, {type: URI, uri: 'spiffe://web.example.com'}]": "sni.example.com",
		"hostname: web.example.com, subjectAltNames: [{type: Hostname, hostname: x.example.com}, {type: URI, uri: 'spiffe://x.example.com'}]":   "",
	} {
		r.secure(validation)
		r.Apply(ca.ConfigMap("ca"))
		if a := r.get("/"); sni == "" {
			assert.Equal(t, 502, a.status, validation)
		} else {
			assert.Equal(t, sni+" HTTP/1.1", a.text, validation)
		}
		r.Apply(otherCA.ConfigMap("ca"))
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
	for scheme, proto := range map[reach.Scheme]string{reach.HTTPS: "HTTP/1.1", reach.GRPCS: "HTTP/2.0"} {
		r := newRig(t)
		r.governed(reach.Policy{Scheme: scheme}, r.securePod(testcert.New(t, "any")))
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
	r.governed(reach.Policy{Scheme: reach.HTTPS}, r.securePod(testcert.New(t, "any")))
	assert.Equal(t, 500, r.get("/").status)
	for _, name := range []string{"first", "second"} {
		current.Store(new(testcert.New(t, name).Pair))
		assert.Equal(t, "web.default.svc HTTP/1.1 "+name, r.get("/").text)
	}
}

func TestServerSpeaksTLS(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("web")))
	r.Apply(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: app}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`)
	certificate, roots := testcert.New(t, "proxy", "example.com").Pair, x509.NewCertPool()
	roots.AddCert(certificate.Leaf)
	address, _ := serve(t, &proxy.Server{Handler: r.proxy, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}})
	client := http.Client{Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "example.com"}}}
	defer client.CloseIdleConnections()
	res, err := client.Get("https://" + address)
	require.NoError(t, err)
	assert.Equal(t, "HTTP/2.0", res.Proto)
	assert.Equal(t, "https", read(t, res).seen.Header.Get("X-Forwarded-Proto"))
}
