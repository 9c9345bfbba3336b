package reach_test

import (
	"crypto/tls"
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/source/reach"
)

func TestClientConfig(t *testing.T) {
	root := testcert.New(t, "root")
	backend := root.Issue(t, "intermediate").Issue(t, "backend", "cart.test", "*.cart.test", "spiffe://test/cart")
	server := httptest.NewUnstartedServer(nil)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{backend.Pair}}
	server.StartTLS()
	defer server.Close()
	connect := func(p reach.Trust) error {
		config, err := p.ClientConfig()
		if err != nil {
			return err
		}
		assert.Equal(t, p.Hostname, config.ServerName)
		conn, err := tls.Dial("tcp", server.Listener.Addr().String(), config)
		if err != nil {
			return err
		}
		return conn.Close()
	}

	for _, p := range []reach.Trust{
		{Hostname: "cart.test"},
		{Hostname: "sni.test", DNSNames: []string{"other.test", "eu.cart.test"}},
		{Hostname: "sni.test", DNSNames: []string{"*.cart.test"}},
		{Hostname: "sni.test", DNSNames: []string{"other.test"}, URIs: []string{"spiffe://test/cart"}},
	} {
		p.CAs = root.Certificate
		assert.NoError(t, connect(p), p.DNSNames)
		p.CAs = testcert.New(t, "root").Certificate
		assert.ErrorContains(t, connect(p), "unknown authority", p.DNSNames)
		p.CAs, p.SystemCAs = "", true
		assert.ErrorContains(t, connect(p), "x509", p.DNSNames)
	}
	assert.ErrorContains(t, connect(reach.Trust{CAs: root.Certificate, Hostname: "other.test"}), "not other.test")
	assert.ErrorContains(t, connect(reach.Trust{
		CAs: root.Certificate, Hostname: "cart.test", DNSNames: []string{"other.test"}, URIs: []string{"spiffe://test/cart/x"},
	}), "none of the subjectAltNames", "the hostname does not count beside them")
}
