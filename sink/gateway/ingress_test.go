package gateway_test

import (
	"crypto/tls"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func ingress(name string, year int, host, service, tls string) string {
	return fmt.Sprintf(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %[1]s, creationTimestamp: "%[2]d-01-01T00:00:00Z"}
spec:
  ingressClassName: test
  tls: [%[5]s]
  rules:
  - host: %[3]q
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %[4]s, port: {number: 80}}}}]}`, name, year, host, service, tls)
}

func TestIngresses(t *testing.T) {
	addresses := loopback(24)
	address := addresses.Addr().Next()
	r := start(t, addresses)
	assert.Equal(t, []string{address.String()}, r.server.IngressAddresses())
	r.apply(backend(t, "shop"), secret(t, "shop"), secret(t, "wide"), secret(t, "bare"), secret(t, "rival"),
		ingress("shop", 2001, "shop.example.com", "shop", "{hosts: [shop.example.com], secretName: shop}"),
		ingress("wide", 2001, "*.example.com", "shop", "{hosts: ['*.example.com'], secretName: wide}"),
		ingress("bare", 2001, "example.org", "shop", "{secretName: bare}"))
	assert.Contains(t, get(t, address, "shop.example.com", plain), refused, "there is no IngressClass yet")

	r.apply(ingressClass)
	assert.Empty(t, r.Findings())
	assert.Equal(t, "shop", get(t, address, "shop.example.com", plain))
	assert.Equal(t, "shop", dial(t, address, &tls.Config{}).get("https", "shop.example.com", secure))
	for name, want := range map[string]string{"shop.example.com": "shop", "a.example.com": "wide", "example.org": "bare"} {
		assert.Equal(t, want, certificateFor(address, name))
	}
	assert.Contains(t, certificateFor(address, "a.b.example.com"), unknownName)

	r.apply(ingress("rival", 2002, "", "shop", "{hosts: [shop.example.com], secretName: rival}, {secretName: rival}"))
	assert.Equal(t, "rival", certificateFor(address, "a.b.example.com"), "an entry without hosts, for a rule without one")
	assert.Equal(t, "shop", certificateFor(address, "shop.example.com"))
	findings := r.Findings()
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].String(), "Ingress default/rival: certificate for shop.example.com is also claimed by Ingress default/shop")

	r.apply(testcert.New(t, "renewed").Secret("shop"))
	assert.Equal(t, "renewed", certificateFor(address, "shop.example.com"))
	r.Delete(kinds.Secret, "default", "shop")
	assert.Equal(t, "rival", certificateFor(address, "shop.example.com"))
	findings = r.Findings()
	require.Len(t, findings, 1)
	assert.Equal(t, source.CodeMissingSecret, findings[0].Code)
	assert.Equal(t, "spec.tls[0].secretName", findings[0].Field)

	r.Delete(kinds.IngressClass, "", "test")
	assert.Contains(t, get(t, address, "shop.example.com", plain), refused)
}

func TestIngressesAndGatewaysKeepToTheirOwnAddresses(t *testing.T) {
	addresses := loopback(24)
	r := start(t, addresses)
	r.apply(ingressClass, backend(t, "ingress"), backend(t, "gateway"), ingress("a", 2001, "example.com", "ingress", ""),
		gatewayOf("edge", 2001, anyHost), route("a", "name: edge", "gateway"))
	assert.Equal(t, "gateway", get(t, r.address("edge"), "example.com", plain))
	assert.Equal(t, "404", get(t, addresses.Addr().Next(), "example.org", plain))
}

func TestIngressesShareAnAddressWithAGateway(t *testing.T) {
	addresses := loopback(32)
	address := addresses.Addr()
	r := start(t, addresses)
	r.apply(ingressClass, backend(t, "ingress"), backend(t, "gateway"), secret(t, "ingress"), secret(t, "gateway"),
		ingress("own", 2001, "example.org", "ingress", "{secretName: ingress}"),
		ingress("intruder", 2003, "example.com", "ingress", "{secretName: ingress}"),
		route("all", "name: edge", "gateway"), gatewayOf("edge", 2002, listeners(
			httpListener("named", plain, "example.com"), httpListener("any", plain, ""),
			httpsListener("named-tls", secure, "example.com", "gateway"), httpsListener("any-tls", secure, "", "gateway"))))
	for host, want := range map[string]string{"example.com": "gateway", "example.org": "ingress", "example.net": "gateway"} {
		assert.Equal(t, want, get(t, address, host, plain), host)
		assert.Equal(t, want, certificateFor(address, host), host)
		assert.Equal(t, want, dial(t, address, &tls.Config{}).get("https", host, secure), host)
	}
	assert.Equal(t, "421", dial(t, address, &tls.Config{ServerName: "example.org"}).get("https", "example.net", secure))
}
