package nginx_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/gateway/controller"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/builtin"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/policy"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const clusterObjects = `
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: stand-in}, spec: {controller: k8s.io/ingress-nginx}}
---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a, labels: {kubernetes.io/service-name: a}},
 addressType: IPv4, ports: [{name: "", port: 9001}], endpoints: [{addresses: [198.51.100.1]}]}
---
{apiVersion: v1, kind: Secret, metadata: {name: ca}, stringData: {ca.crt: %q}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: vault, annotations: {nginx.ingress.kubernetes.io/auth-tls-secret: ca}}
spec:
  ingressClassName: stand-in
  tls: [{hosts: [vault.test], secretName: cert}]
  rules: [{host: vault.test, http: {paths: [{path: /v, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
---
apiVersion: routefeed.dev/v1alpha1
kind: RoutePolicy
metadata: {name: small}
spec: {targetRefs: [{group: networking.k8s.io, kind: Ingress, name: vault}], body: {maxBytes: 10}}
`

const guardedApp = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: app
  annotations:
    nginx.ingress.kubernetes.io/allowlist-source-range: %s
    nginx.ingress.kubernetes.io/auth-url: http://198.51.100.1:9009/check
    nginx.ingress.kubernetes.io/auth-signin: https://login.test/start
    nginx.ingress.kubernetes.io/auth-response-headers: X-User
spec:
  ingressClassName: stand-in
  tls: [{hosts: [app.test], secretName: cert}]
  rules: [{host: app.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
`

func TestStandingInOnARealCluster(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns, ca := cluster.Namespace(t), testcert.New(t, "ca")
	cluster.Apply(t, read(t, "../../examples/crds/routepolicy.yaml"))
	cluster.ApplyIn(t, ns, fmt.Sprintf(clusterObjects, ca.Certificate)+ca.Issue(t, "server", "app.test", "vault.test").Secret("cert")+"---"+fmt.Sprintf(guardedApp, "127.0.0.2"))

	dial, address := pods(t), netip.MustParsePrefix(fmt.Sprintf("127.251.%d.1/32", os.Getpid()%250))
	server, err := gateway.New(memory.New(), address, gateway.WithIngressPorts(0, 18444),
		gateway.WithProxy(proxy.WithDialer(dial), proxy.WithHandlers(builtin.Handlers(externallogin.Client{Dial: dial})...)))
	require.NoError(t, err)
	whole, err := controller.New(server, controller.Config{Name: "k8s.io/ingress-nginx", Cluster: cluster.Config(), Policies: []source.Resource{policy.Resource}})
	require.NoError(t, err)
	feedtest.Run(t, routefeed.From(kube.New(cluster.Config(), kube.WithNamespaces(ns))), routefeed.Resolve(nginx.New(nginx.WithDefaultServer()), routepolicy.New()), routefeed.To(whole))

	browser := func(from string, certificates ...tls.Certificate) *http.Transport {
		transport := &http.Transport{
			TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: certificates}, MaxIdleConnsPerHost: 8,
			DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
				return (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext(ctx, network, address.Addr().String()+":18444")
			},
		}
		t.Cleanup(transport.CloseIdleConnections)
		return transport
	}
	get := func(via *http.Transport, url, loginStatus string) string {
		r, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
		r.Header = http.Header{"X-Auth-Status": {loginStatus}, "X-Auth-Reply": {"X-User: ann"}, "X-User": {"root"}}
		res, err := via.RoundTrip(r)
		if err != nil {
			return err.Error()
		}
		defer res.Body.Close()
		var got echo
		_ = json.NewDecoder(res.Body).Decode(&got) // a refusal has no echo
		return fmt.Sprint(res.StatusCode, " ", res.Header.Get("Location"), got.Headers.Get("X-User"))
	}
	staff, guest := browser("127.0.0.2"), browser("127.0.0.3")
	await := func(via *http.Transport, want string) {
		writertest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, want, get(via, "https://app.test/", "200")) })
	}
	await(staff, "200 ann")
	assert.Equal(t, "302 https://login.test/start?rd=https://app.test%2Fx", get(staff, "https://app.test/x", "401"))
	assert.Equal(t, "400 ", get(staff, "https://vault.test/v", "200"))
	assert.Equal(t, "200 root", get(browser("127.0.0.2", ca.Issue(t, "ann").Pair), "https://vault.test/v", "200"))

	var done atomic.Bool
	var load sync.WaitGroup
	defer load.Wait()
	defer done.Store(true)
	for range 4 {
		load.Go(func() {
			for !done.Load() && assert.Equal(t, "200 ann", get(staff, "https://app.test/", "200")) {
				continue
			}
		})
	}
	for range 5 {
		cluster.ApplyIn(t, ns, fmt.Sprintf(guardedApp, "127.0.0.2,127.0.0.3"))
		await(guest, "200 ann")
		cluster.ApplyIn(t, ns, fmt.Sprintf(guardedApp, "127.0.0.2"))
		await(guest, "403 ")
	}

	done.Store(true)
	writertest.Eventually(t, func(c *assert.CollectT) {
		small := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "routefeed.dev/v1alpha1", "kind": "RoutePolicy"}}
		require.NoError(c, cluster.Client.Get(t.Context(), ns, "small", small))
		assert.Contains(c, fmt.Sprint(small.Object["status"]), "reason:Accepted")
	})
}
