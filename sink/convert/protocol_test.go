package convert_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/openshift"
	"github.com/routefeed/routefeed/source/reach"
)

var twoPorts = object("v1", "Service", "web, namespace: a", "ports: [{name: secure, port: 80}, {name: plain, port: 81}]")

// trustOf returns how a Gateway that reads the output checks a port of that Service.
func trustOf(t *testing.T, result *convert.Result, port int32) (trust reach.Trust, found bool) {
	table := memory.New()
	load(t, string(result.YAML())+twoPorts, routefeed.To(table), routefeed.Resolve(backendtls.New()))
	for route := range table.Routes() {
		id := route.Backend(&source.Target{Type: source.TargetService, Namespace: "a", Name: "web", Port: port})
		if b, ok := table.Backend(id); ok {
			return reach.TrustAttachment.Get(b.Attachments)
		}
	}
	return trust, false
}

func TestAnHTTPSBackendGetsAPolicy(t *testing.T) {
	verified := annotations{"backend-protocol": "HTTPS", "proxy-ssl-secret": "a/ca", "proxy-ssl-verify": "on", "proxy-ssl-name": "web.internal"}
	for name, c := range map[string]struct {
		with       annotations
		host, todo string
	}{
		"that is not verified": {annotations{"backend-protocol": "HTTPS"}, "web.a.svc", "name its host, and its CA"},
		"that is":              {verified, "web.internal", "copy ca.crt from the Secret ca into a ConfigMap"},
	} {
		t.Run(name, func(t *testing.T) {
			result := converted(t, app("edge", c.with)+twoPorts, edge, asNginx())
			requireAccepted(t, result)
			assert.Empty(t, result.Proof.Differences)
			require.Len(t, result.Proof.Doubts, 1)
			assert.Contains(t, result.Proof.Doubts[0].Message, c.todo)
			assert.Equal(t, []string{"BackendTLSPolicy"}, result.Proof.Features, "the controller's usual timeout is not written")
			trust, _ := trustOf(t, result, 80)
			assert.Equal(t, c.host, trust.Hostname)
			assert.Nil(t, trust.Invalid)
			_, covered := trustOf(t, result, 81)
			assert.False(t, covered)
		})
	}

	sharing := func(with annotations) convert.Proof {
		return converted(t, app("edge", verified)+ingress("a/second", with, "ingressClassName: edge", "b.test / Prefix web"), edge, asNginx()).Proof
	}
	assert.Contains(t, fmt.Sprint(sharing(nil).Doubts), "in the clear", "a policy is for all routes to a port")
	assert.NotEmpty(t, sharing(annotations{"backend-protocol": "HTTPS"}).Differences, "and has one check")
	assert.Empty(t, sharing(verified).Differences)
}

func TestARoutesOwnCAIsWritten(t *testing.T) {
	ca := testcert.New(t, "ca").Certificate
	result := converted(t, twoPorts+object("route.openshift.io/v1", "Route", "app, namespace: a",
		fmt.Sprintf("host: a.test, to: {name: web}, port: {targetPort: secure}, tls: {termination: reencrypt, destinationCACertificate: %q}", ca)),
		edge, routefeed.Adapt(openshift.New(openshift.Config{})))
	requireAccepted(t, result)
	assert.Empty(t, result.Proof.Differences)
	assert.Equal(t, "a/web:80", outcome(t, tableOf(t, result), "https://a.test/"))
	trust, _ := trustOf(t, result, 80)
	assert.Equal(t, ca, trust.CAs)
}

func TestAGRPCBackendConvertsExactly(t *testing.T) {
	result := converted(t, app("edge", annotations{"backend-protocol": "GRPC"}), edge, asNginx())
	requireExact(t, result)
	assert.Equal(t, 1, kindsOf(result)["GRPCRoute"])
}

func TestTheStreamsOfNginxConvert(t *testing.T) {
	passing := func(with annotations) string {
		with["ssl-passthrough"] = "true"
		return ingress("a/app", with, "tls: [{hosts: [a.test]}]", "a.test / Prefix web")
	}
	ports := `
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: tcp}, data: {'5432': 'a/db:5432'}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: a, name: udp}, data: {'53': 'b/dns:53'}}`
	result := converted(t, passing(annotations{})+ports, edge, routefeed.Resolve(nginx.New(nginx.WithTCPServices("a", "tcp"), nginx.WithUDPServices("a", "udp"))))
	requireExact(t, result)
	assert.Equal(t, map[string]int{"Gateway": 1, "HTTPRoute": 1, "TLSRoute": 1, "TCPRoute": 1, "UDPRoute": 1, "ReferenceGrant": 1}, kindsOf(result))
	table := tableOf(t, result)
	for url, want := range map[string]string{"tls://a.test": "a/web:80", "tcp://a.test:5432": "a/db:5432", "udp://a.test:53": "b/dns:53"} {
		assert.Equal(t, want, outcome(t, table, url))
	}

	for _, text := range []string{passing(annotations{"whitelist-source-range": "10.0.0.0/8"}), passing(annotations{alb + "scheme": "internal"})} {
		result = converted(t, text, edge, asNginx())
		assert.Zero(t, kindsOf(result)["TLSRoute"], "no filter could close it")
		assert.NotEmpty(t, result.Proof.Differences)
	}
}

func TestRedirectsKeepTheirStatusUnlessAsked(t *testing.T) {
	text := ingress("a/web", nil, "tls: [{hosts: [a.test], secretName: key}]", "a.test / Prefix web")
	result := converted(t, text, convert.Options{GatewayClass: "edge", Portable: true}, asNginx())
	requireExact(t, result)
	assert.Contains(t, result.Proof.Features, "HTTPRoute308RedirectStatusCode")

	result = converted(t, text, convert.Options{GatewayClass: "edge", CoreRedirects: true}, asNginx())
	assert.Equal(t, "redirect 301 to https://a.test/x", outcome(t, tableOf(t, result), "http://a.test/x"))
	assert.Equal(t, []string{"HTTPRouteSchemeRedirect"}, result.Proof.Features)
	assert.Len(t, result.Proof.Differences, 1)
}

func TestAGRPCServiceIsMatchedByItsName(t *testing.T) {
	calls := func(more annotations) string {
		more["backend-protocol"] = "GRPC"
		return ingress("a/calls", more, "ingressClassName: edge", "a.test /shop.Cart Prefix cart")
	}
	result := converted(t, calls(annotations{}), edge, asNginx())
	assert.Contains(t, string(result.YAML()), "method: {service: shop.Cart}")
	assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/shop.Cart/Add"), "a/cart:80")

	result = converted(t, calls(annotations{"whitelist-source-range": "10.0.0.0/8"}), edge, asNginx())
	assert.Zero(t, kindsOf(result)["GRPCRoute"], "the guard would lose /shop.Cart/a/b")

	for protocol, exact := range map[string]bool{"kubernetes.io/h2c": true, "http": false} {
		services := object("v1", "Service", "cart, namespace: a", "ports: [{port: 80, appProtocol: "+protocol+"}]") + object("v1", "Service", "web, namespace: a", "ports: [{port: 80}]")
		result = converted(t, calls(annotations{})+app("edge", nil)+services, edge, asNginx())
		assert.Equal(t, exact, result.Proof.Exact(), protocol)
		assert.Equal(t, exact, slices.Contains(result.Proof.Features, "HTTPRouteBackendProtocolH2C"), protocol)
	}
}

func TestAGRPCRouteSharesNoListenerWithAnHTTPRouteForItsHost(t *testing.T) {
	grpc := annotations{"backend-protocol": "GRPC"}
	for _, with := range [][2]annotations{{grpc, nil}, {nil, grpc}} {
		result := converted(t, app("edge", with[0])+ingress("a/all", with[1], "ingressClassName: edge", "- / Prefix rest"), edge, asNginx())
		requireExact(t, result)
		assert.Contains(t, outcome(t, tableOf(t, result), "http://a.test/shop.Cart/Add"), "a/web:80")
		assert.Contains(t, outcome(t, tableOf(t, result), "http://b.test/shop.Cart/Add"), "a/rest:80")
	}
}
