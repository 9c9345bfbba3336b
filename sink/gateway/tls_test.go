package gateway_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// secret returns a Secret whose certificate bears the Secret's name.
func secret(t *testing.T, name string, hosts ...string) string {
	return testcert.New(t, name, hosts...).Secret(name)
}

// asClient shows the certificate whichever CAs the server names.
func asClient(id testcert.Identity) *tls.Config {
	return &tls.Config{
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &id.Pair, nil },
		ClientSessionCache:   tls.NewLRUClientSessionCache(0),
	}
}

func TestTheServerNamePicksTheCertificate(t *testing.T) {
	r := start(t, loopback(24))
	named := []string{
		httpsListener("exact", secure, "shop.example.com", "exact"),
		httpsListener("wide", secure, "*.example.com", "wide"),
		httpsListener("narrow", secure, "*.eu.example.com", "narrow"),
		httpsListener("several", secure, "*.example.org", "a", "b"),
	}
	r.apply(secret(t, "exact"), secret(t, "wide"), secret(t, "narrow"), secret(t, "any"),
		secret(t, "a", "a.example.org"), secret(t, "b", "b.example.org"), gatewayOf("edge", 2001, listeners(named...)))
	address := r.address("edge")
	for name, want := range map[string]string{
		"shop.example.com": "exact", "SHOP.example.com": "exact", "x.example.com": "wide", "x.y.example.com": "wide",
		"eu.example.com": "wide", "x.eu.example.com": "narrow", "a.example.org": "a", "b.example.org": "b", "c.example.org": "a",
	} {
		assert.Equal(t, want, certificateFor(address, name), name)
	}
	assert.Contains(t, certificateFor(address, "example.com"), unknownName)
	assert.Contains(t, certificateFor(address, ""), unknownName)

	r.apply(gatewayOf("edge", 2001, listeners(append(named, httpsListener("any", secure, "", "any"))...)))
	assert.Equal(t, "any", certificateFor(address, "example.com"))
	assert.Equal(t, "any", certificateFor(address, ""))
}

func TestSecretsReloadAndAreChecked(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(backend(t, "shop"), route("shop", "name: edge", "shop"), secret(t, "cert"), secret(t, "any"),
		gatewayOf("edge", 2001, listeners(httpsListener("shop", secure, "example.com", "cert"), httpsListener("any", secure, "", "any"))))
	address := r.address("edge")
	steady := dial(t, address, &tls.Config{})
	require.Equal(t, "shop", steady.get("https", "example.com", secure))

	renewed := testcert.New(t, "renewed")
	r.apply(renewed.Secret("cert"))
	assert.Equal(t, "renewed", certificateFor(address, "example.com"))
	assert.Equal(t, "shop", steady.get("https", "example.com", secure))
	assert.EqualValues(t, 1, steady.dials.Load())

	broken := func(want string) {
		t.Helper()
		l := r.state("edge").Listeners[0]
		assert.Equal(t, "InvalidCertificateRef", l.ResolvedRefs.Reason)
		assert.Contains(t, l.ResolvedRefs.Message, "Secret default/cert "+want)
		assert.False(t, l.Usable)
		assert.Contains(t, certificateFor(address, "example.com"), unknownName, "the broader listener does not step in")
		assert.Equal(t, "any", certificateFor(address, "example.org"))
	}
	r.apply(testcert.Identity{Certificate: "hello", Key: renewed.Key}.Secret("cert"))
	broken("has no valid PEM certificate under tls.crt")
	assert.Equal(t, "421", steady.get("https", "example.com", secure))
	r.apply(testcert.Identity{Certificate: renewed.Certificate, Key: testcert.New(t, "stranger").Key}.Secret("cert"))
	broken("does not have the first certificate's private key")
	r.Delete(kinds.Secret, "default", "cert")
	broken("does not exist")

	r.Delete(kinds.Secret, "default", "any")
	assert.Contains(t, certificateFor(address, "example.org"), refused)
	r.apply(renewed.Secret("cert"))
	assert.Equal(t, "shop", steady.get("https", "example.com", secure))
}

func TestASecretInAnotherNamespaceNeedsAGrant(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(testcert.New(t, "foreign").Secret("cert, namespace: vault"),
		gatewayOf("edge", 2001, listeners(httpsListener("web", secure, "", "cert, namespace: vault"))))
	assert.Contains(t, certificateFor(r.address("edge"), "example.com"), refused)
	r.apply(`
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: grant, namespace: vault}
spec:
  from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: default}]
  to: [{group: "", kind: Secret}]`)
	assert.Equal(t, "foreign", certificateFor(r.address("edge"), "example.com"))
	r.Delete(kinds.ReferenceGrant, "vault", "grant")
	assert.Contains(t, certificateFor(r.address("edge"), "example.com"), refused)
}

func TestAnHTTPSListenerWithoutCertificatesIsRejected(t *testing.T) {
	r := plan(t, "10.0.0.0/24")
	r.apply(gatewayOf("edge", 2001, listeners("{name: web, protocol: HTTPS, port: 443, tls: {options: {example.com/cert: ours}}}")))
	l := r.state("edge").Listeners[0]
	assert.Equal(t, "UnsupportedValue", l.Accepted.Reason)
	assert.False(t, l.Usable)
	assert.Empty(t, slices.Collect(r.Table.Entries()))
}

func TestMisdirectedRequests(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(backend(t, "shop"), route("shop", "name: edge", "shop"), secret(t, "cert"), gatewayOf("edge", 2001, listeners(
		httpsListener("exact", secure, "shop.example.com", "cert"), httpsListener("wide", secure, "*.example.com", "cert"))))
	for _, c := range []struct{ serverName, host, want string }{
		{"a.example.com", "b.example.com", "shop"},
		{"a.example.com", "shop.example.com", "421"},
		{"a.example.com", "SHOP.example.com.", "421"},
		{"shop.example.com", "a.example.com", "421"},
		{"shop.example.com", "Shop.Example.com.", "shop"},
		{"shop.example.com", "example.org", "404"},
	} {
		assert.Equal(t, c.want, dial(t, r.address("edge"), &tls.Config{ServerName: c.serverName}).get("https", c.host, secure), c)
	}
}

func TestClientValidation(t *testing.T) {
	r := start(t, loopback(24))
	alice, bob := testcert.New(t, "alice"), testcert.New(t, "bob")
	both := listeners(httpsListener("web", secure, "", "cert"), httpsListener("other", other, "", "cert"))
	validate := func(mode string) {
		r.apply(gatewayOf("edge", 2001, both+fmt.Sprintf(`, tls: {frontend: {
  default: {validation: {mode: %s, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}, perPort: [{port: %d, tls: {}}]}}`, mode, other)))
	}
	r.apply(backend(t, "shop"), route("shop", "name: edge", "shop"), secret(t, "cert"), alice.ConfigMap("ca"), gatewayOf("edge", 2001, both))
	address := r.address("edge")
	nobody, asAlice, asBob := dial(t, address, &tls.Config{}), dial(t, address, asClient(alice)), dial(t, address, asClient(bob))
	ask := func(c *client) string { return c.get("https", "example.com", secure) }
	shutOut := func(c *client) {
		t.Helper()
		answer, resp := c.exchange("https", "example.com", secure)
		assert.Nil(t, resp, answer)
	}
	require.Equal(t, "shop", ask(nobody))

	validate("AllowValidOnly")
	assert.Equal(t, "421", ask(nobody), "a connection from before is no way in")
	shutOut(nobody)
	shutOut(asBob)
	assert.Equal(t, "shop", ask(asAlice))
	assert.Equal(t, "shop", nobody.get("https", "example.com", other))

	r.apply(bob.ConfigMap("ca"))
	assert.Equal(t, "421", ask(asAlice))
	shutOut(asAlice)
	assert.Equal(t, "shop", ask(asBob))

	validate("AllowInsecureFallback")
	for _, c := range []*client{nobody, asAlice, asBob} {
		assert.Equal(t, "shop", ask(c))
	}

	r.apply(testcert.Identity{Certificate: "hello"}.ConfigMap("ca"))
	l := r.state("edge").Listeners[0]
	assert.Equal(t, "InvalidCACertificateRef", l.ResolvedRefs.Reason)
	assert.Equal(t, "NoValidCACertificate", l.Accepted.Reason)
	assert.Contains(t, certificateFor(address, "example.com"), refused)
}

func TestTheGatewayShowsItsCertificateToBackends(t *testing.T) {
	own := testcert.New(t, "backend", "backend.test")
	upstream := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := "nobody"
		if len(r.TLS.PeerCertificates) > 0 {
			name = r.TLS.PeerCertificates[0].Subject.CommonName
		}
		_, _ = io.WriteString(w, name)
	}))
	upstream.TLS = &tls.Config{Certificates: []tls.Certificate{own.Pair}, ClientAuth: tls.RequestClientCert}
	upstream.StartTLS()
	r := start(t, loopback(24), routefeed.Resolve(backendtls.New()))
	r.apply(serviceFor(t, "shop", upstream), own.ConfigMap("ca"), secret(t, "client"), `
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: shop}]
  validation: {hostname: backend.test, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}`,
		gatewayOf("with", 2001, anyHost+", tls: {backend: {clientCertificateRef: {name: client}}}"), route("with", "name: with", "shop"),
		gatewayOf("without", 2002, anyHost), route("without", "name: without", "shop"))
	ask := func(name string) string { return get(t, r.address(name), "example.com", plain) }
	assert.Equal(t, "client", ask("with"))
	assert.Equal(t, "nobody", ask("without"))

	r.apply(testcert.New(t, "renewed").Secret("client"))
	assert.Equal(t, "renewed", ask("with"))
	r.Delete(kinds.Secret, "default", "client")
	assert.Equal(t, "500", ask("with"))
	assert.Equal(t, "InvalidClientCertificateRef", r.state("with").ResolvedRefs.Reason)
}

func TestKeysReachNoLogAndNoOtherSink(t *testing.T) {
	id := testcert.New(t, "cert")
	scalar, err := id.Pair.PrivateKey.(*ecdsa.PrivateKey).Bytes()
	require.NoError(t, err)
	keyLine := strings.Split(id.Key, "\n")[2]
	var log bytes.Buffer
	var seen strings.Builder
	t.Run("feed", func(t *testing.T) {
		server, err := gateway.New(memory.New(), loopback(24), gateway.WithIngressPorts(plain, secure))
		require.NoError(t, err)
		nosy := feedtest.NewRecorder(sink.Needs{Items: append(server.Needs().Items, sink.ReportItem), AllClaims: true})
		r := startWith(t, server, routefeed.To(nosy),
			routefeed.WithLogger(slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		mangled := testcert.Identity{Certificate: id.Certificate, Key: "-----BEGIN " + keyLine + "-----\n-----END " + keyLine + "-----\n"}
		r.apply(id.Secret("cert"), mangled.Secret("mangled"), testcert.Identity{Certificate: id.Key, Key: id.Certificate}.Secret("swapped"),
			ingressClass, ingress("shop", 2001, "example.com", "shop", "{secretName: cert}"),
			gatewayOf("edge", 2001, listeners(httpsListener("web", secure, "", "cert", "mangled", "swapped"))+", tls: {backend: {clientCertificateRef: {name: cert}}}"))
		require.Equal(t, "cert", certificateFor(r.address("edge"), "example.com"))

		types := map[source.ItemType]bool{}
		for _, change := range nosy.Changes() {
			text, err := json.Marshal(change.New)
			require.NoError(t, err)
			fmt.Fprintf(&seen, "%s %+v %#[2]v %[2]s %[2]x\n", text, change.New)
			types[change.Key.Type] = true
		}
		require.Len(t, types, len(server.Needs().Items)-3, "all types but those of backends and streams, and reports")
	})
	require.Contains(t, log.String(), "default/mangled")
	number := new(big.Int).SetBytes(scalar)
	for _, form := range []string{"PRIVATE KEY", "PrivateKey", keyLine, number.String(), number.Text(16), fmt.Sprint(number.Bits()[0])} {
		assert.NotContains(t, log.String()+seen.String(), form)
	}
}
