package gateway_test

import (
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestSSLPassthroughOfAnIngress(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses, routefeed.Resolve(nginx.New()))
	vault := func(annotations ...string) string {
		const prefix = "nginx.ingress.kubernetes.io/"
		text := strings.Replace(ingress("vault", 2001, "vault.test", "vault", ""), "number: 80", "number: 7", 1)
		return strings.Replace(text, "metadata: {", "metadata: {annotations: {"+prefix+strings.Join(annotations, ", "+prefix)+"}, ", 1)
	}
	const passthrough = `ssl-passthrough: "true"`
	hear := func() string { return connect(t, "tcp", addresses.Addr(), secure).inTLS("vault.test").hear() }
	r.apply(ingressClass, echo(t, "vault", testcert.New(t, "vault's own")), vault(passthrough, "limit-rps: '5'"),
		backend(t, "web"), secret(t, "web"), ingress("web", 2002, "web.test", "web", "{hosts: [web.test], secretName: web}"))
	for _, f := range r.Report(kinds.Ingress, "default", "vault").Findings {
		assert.NotContains(t, f.Field, "ssl-passthrough")
	}
	assert.Equal(t, "vault", hear())
	assert.Equal(t, "web", certificateFor(addresses.Addr(), "web.test"))
	assert.NotEqual(t, "421", dial(t, addresses.Addr(), &tls.Config{}).get("https", "web.test", secure))

	r.apply(vault(passthrough, "whitelist-source-range: 127.0.0.0/8"))
	assert.Equal(t, "vault", hear())
	for _, guard := range []string{"whitelist-source-range: 192.0.2.0/24", "whitelist-source-range: nonsense", "auth-url: 'http://login.test/'"} {
		r.apply(vault(passthrough, guard))
		assert.Contains(t, hear(), reset, guard)
	}
	r.apply(vault(`ssl-passthrough: "false"`))
	assert.NotEqual(t, "vault's own", certificateFor(addresses.Addr(), "vault.test"))
}

func TestSSLPassthroughTakesNoHostOfAnotherNamespace(t *testing.T) {
	for _, host := range []string{"shop.example.com", "*.example.com"} {
		addresses := loopback(32)
		r := start(t, addresses, routefeed.Resolve(nginx.New()))
		r.apply(ingressClass, backend(t, "old"), secret(t, "old", host),
			strings.Replace(ingress("old", 2001, host, "old", "{hosts: ['"+host+"'], secretName: old}"), "path: /,", "path: /api,", 1),
			ingress(`new, namespace: guest, annotations: {nginx.ingress.kubernetes.io/ssl-passthrough: "true"}`, 2002, "shop.example.com", "new", ""))
		assert.Equal(t, "old", certificateFor(addresses.Addr(), "shop.example.com"), host)
		assert.Equal(t, []string{"new"}, r.conflicts(), host)
	}
}

func TestAGatewayNeverWinsThePortOfATCPService(t *testing.T) {
	for range 8 { // the order once came from a map
		addresses := loopback(32)
		r := start(t, addresses, routefeed.Resolve(nginx.New(nginx.WithTCPServices("default", "tcp"))))
		r.apply(echo(t, "db"), fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: tcp}\ndata: {'%d': 'default/db:7'}", other),
			gatewayOf("edge", 2002, listeners(httpListener("web", other, ""))))
		require.Equal(t, "db", connect(t, "tcp", addresses.Addr(), other).say("GET / HTTP/1.0\r\n\r\n"))
	}
}

func TestTCPAndUDPServices(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses, routefeed.Resolve(nginx.New(nginx.WithTCPServices("default", "tcp"), nginx.WithUDPServices("default", "udp"))))
	ports := func(name, target, more string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {'%d': %q, %s}", name, other, target, more)
	}
	r.apply(echo(t, "db"), udpEcho(t, "dns"), ports("tcp", "default/db:echo", "http: 'default/db:7', '18082': 'db:7', '18083': 'default/db:8'"),
		ports("udp", "default/dns:7", ""), ports("unnamed", "default/dns:7", ""))
	assert.Equal(t, "db", connect(t, "tcp", addresses.Addr(), other).hear())
	assert.Regexp(t, `^dns 5 `, connect(t, "udp", addresses.Addr(), other).say("ping"))
	var faults []string
	for _, f := range r.Findings() {
		faults = append(faults, fmt.Sprint(f.Code, " ", f.Field))
	}
	assert.ElementsMatch(t, []string{"invalid data.http", "invalid data.18082", "missing-backend data.18083"}, faults)

	r.apply(ports("tcp", "default/db:7::PROXY", ""))
	c := connect(t, "tcp", addresses.Addr(), other)
	require.Equal(t, "db", c.hear())
	assert.Regexp(t, `^PROXY TCP4 127\.`, c.hear())
	r.Delete(kinds.ConfigMap, "default", "tcp")
	assert.Contains(t, connect(t, "tcp", addresses.Addr(), other).hear(), refused)
}
