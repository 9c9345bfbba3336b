package command_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
	"github.com/routefeed/routefeed/source"
)

// gatewayObjects serve shop.test by both a Gateway and an Ingress. $NS names the
// classes and their controller, and $PORT is that of a backend on this machine.
const gatewayObjects = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: $NS}, spec: {controllerName: example.com/$NS}}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: $NS}, spec: {controller: example.com/$NS}}
---
{apiVersion: v1, kind: Service, metadata: {name: shop}, spec: {ports: [{port: $PORT}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: $NS
  listeners: [{name: web, protocol: HTTPS, port: 18443, tls: {certificateRefs: [{name: cert}]}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop}
spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: shop, port: $PORT}]}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  ingressClassName: $NS
  tls: [{hosts: [shop.test], secretName: cert}]
  rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: shop, port: {number: $PORT}}}}]}}]
`

// gatewayEndpoint is for files alone, since a cluster takes no endpoint on loopback.
const gatewayEndpoint = `---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: shop, labels: {kubernetes.io/service-name: shop}},
 addressType: IPv4, ports: [{port: $PORT}], endpoints: [{addresses: [127.0.0.1]}]}
`

// gatewayScene returns the objects, the flags that serve them, and the address of Ingresses.
func gatewayScene(t *testing.T, ns, template string) (objects string, args []string, first string) {
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("X-Forwarded-Proto"))
	}))
	t.Cleanup(backend.Close)
	port := backend.Listener.Addr().(*net.TCPAddr).Port
	subnet := fmt.Sprintf("127.252.%d.", os.Getpid()%250)
	return strings.NewReplacer("$NS", ns, "$PORT", fmt.Sprint(port)).Replace(template), []string{
		"proxy", "--controller-name", "example.com/" + ns, "--address", subnet + "0/24", "--ingress-ports", "0,18443", "-v",
	}, subnet + "1"
}

// awaitShop waits until shop.test answers at an address with just this certificate.
func awaitShop(t *testing.T, address string, id testcert.Identity, want string) {
	t.Helper()
	dialer := tls.Dialer{Config: &tls.Config{ServerName: "shop.test", InsecureSkipVerify: true}}
	browser := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialTLSContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return dialer.DialContext(ctx, network, address+":18443")
	}}}
	writertest.Eventually(t, func(c *assert.CollectT) {
		res, err := browser.Get("https://shop.test/")
		require.NoError(c, err)
		defer res.Body.Close()
		body, _ := io.ReadAll(res.Body)
		assert.Equal(c, want, string(body))
		assert.True(c, res.TLS.PeerCertificates[0].Equal(id.Pair.Leaf), "another certificate")
	})
}

func TestTheProxyImplementsItsClassesInACluster(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	objects, args, first := gatewayScene(t, ns, gatewayObjects)
	old, renewed := testcert.New(t, "old"), testcert.New(t, "renewed")
	cluster.ApplyIn(t, ns, objects+old.Secret("cert"))
	t.Cleanup(func() { cluster.DeleteIn(t, ns, objects) })
	account := "system:serviceaccount:" + ns + ":" + ns
	t.Setenv("KUBECONFIG", testcluster.Kubeconfig(t, cluster.ConfigFor(t, account)))
	args = append(args, "-n", ns, "--lease", ns+"/proxy", "--admin", "127.0.0.1:0")
	assert.Contains(t, invoke(t, args...).stderr, "list, watch secrets")
	cluster.Apply(t, invoke(t, append(args, "--print-rbac", ns+"/"+ns)...).stdout)
	cluster.AwaitRights(t, account, source.Permission{Resource: "secrets", Verbs: []string{"list"}},
		source.Permission{Group: networkingv1.GroupName, Resource: "ingresses", Namespace: ns, Verbs: []string{"list"}})
	run := invokeInBackground(t, args...)

	var gateway *gatewayv1.Gateway
	awaitListener := func(reason string) {
		t.Helper()
		writertest.Eventually(t, func(c *assert.CollectT) {
			gateway = testcluster.Get[gatewayv1.Gateway](c, cluster, ns, "edge")
			require.Len(c, gateway.Status.Listeners, 1)
			assert.Equal(c, reason, meta.FindStatusCondition(gateway.Status.Listeners[0].Conditions, "Programmed").Reason)
		})
	}
	awaitListener("Programmed")
	writertest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []networkingv1.IngressLoadBalancerIngress{{IP: first}}, testcluster.Get[networkingv1.Ingress](c, cluster, ns, "shop").Status.LoadBalancer.Ingress)
		assert.Len(c, testcluster.Get[gatewayv1.HTTPRoute](c, cluster, ns, "shop").Status.Parents, 1)
		assert.NotEmpty(c, testcluster.Get[gatewayv1.GatewayClass](c, cluster, "", ns).Status.SupportedFeatures)
	})
	own := gateway.Status.Addresses[0].Value
	assert.NotEqual(t, first, own)
	for _, id := range []testcert.Identity{old, renewed} {
		cluster.ApplyIn(t, ns, id.Secret("cert"))
		const served = "the backend has no ready endpoint\n"
		awaitShop(t, own, id, served)
		awaitShop(t, first, id, served)
	}

	// A key in the certificate's place is the likeliest to be quoted.
	cluster.ApplyIn(t, ns, testcert.Identity{Certificate: renewed.Key, Key: renewed.Certificate}.Secret("cert"))
	awaitListener("Invalid")
	run.stderr.await(t, "no valid PEM certificate")
	var events corev1.EventList
	writertest.Eventually(t, func(c *assert.CollectT) {
		require.NoError(c, cluster.Client.List(t.Context(), ns, &events))
		assert.Contains(c, events.String(), "no valid PEM certificate")
	})
	shown := fmt.Sprint(&run.stdout, &run.stderr, &events, gateway.Status)
	admin := regexp.MustCompile(`admin.*(127\.0\.0\.1:\d+)`).FindStringSubmatch(run.stderr.String())
	require.NotNil(t, admin)
	for _, path := range []string{"/readyz", "/metrics", "/api/v1/status", "/api/v1/routes", "/api/v1/findings"} {
		res, err := http.Get("http://" + admin[1] + path)
		require.NoError(t, err)
		body, _ := io.ReadAll(res.Body)
		res.Body.Close()
		assert.Equal(t, http.StatusOK, res.StatusCode, path)
		shown += string(body)
	}
	for _, secret := range []string{"PRIVATE KEY", strings.Split(old.Key, "\n")[2], strings.Split(renewed.Key, "\n")[2]} {
		assert.NotContains(t, shown, secret)
	}
}

func TestTheProxyImplementsTheClassesInFiles(t *testing.T) {
	objects, args, first := gatewayScene(t, "edge", gatewayObjects+gatewayEndpoint)
	old, renewed := testcert.New(t, "old"), testcert.New(t, "renewed")
	path := tempFile(t, "all.yaml", objects+old.Secret("cert"))
	run := invokeInBackground(t, append(args, "-f", path)...)
	run.stderr.await(t, "serving the classes")
	own := regexp.MustCompile(`address=([\d.]+):18443.*Gateway default/edge`).FindStringSubmatch(run.stderr.String())
	require.NotNil(t, own, "the log is where a Gateway's address can be read:\n%s", &run.stderr)
	awaitShop(t, own[1], old, "https")
	require.NoError(t, os.WriteFile(path, []byte(objects+renewed.Secret("cert")), 0o600))
	awaitShop(t, own[1], renewed, "https")
	awaitShop(t, first, renewed, "https")
}

func TestIngressesBehindABalancerThatEndsTLS(t *testing.T) {
	const annotations = "annotations: {nginx.ingress.kubernetes.io/app-root: /home, nginx.ingress.kubernetes.io/force-ssl-redirect: 'true', " +
		"nginx.ingress.kubernetes.io/from-to-www-redirect: 'true'}"
	annotated := strings.Replace(gatewayObjects, "kind: Ingress\nmetadata: {name: shop", "kind: Ingress\nmetadata: {name: shop, "+annotations, 1)
	objects, _, first := gatewayScene(t, "edge", annotated+gatewayEndpoint)
	run := invokeInBackground(t, "proxy", "-f", tempFile(t, "all.yaml", objects+testcert.New(t, "shop").Secret("cert")), "--dialect", "nginx", "--admin", "127.0.0.1:0",
		"--controller-name", "example.com/edge", "--address", first, "--ingress-ports", "18080,18444", "--trusted-proxies", "127.0.0.0/8")
	run.stderr.await(t, "serving the classes")
	for _, c := range [][5]string{
		{"http", "/a", "308 https://shop.test/a"},
		{"https", "/", "302 https://shop.test/home"},
		{"https", "/a", "200 "},
		{"https", "/a", "308 https://shop.test:9443/a", "www.", "9443"},
	} {
		req, err := http.NewRequest(http.MethodGet, "http://"+first+":18080"+c[1], nil)
		require.NoError(t, err)
		req.Host, req.Close, req.Header = c[3]+"shop.test", true, http.Header{"X-Forwarded-Proto": {c[0]}, "X-Forwarded-Port": {c[4]}}
		res, err := new(http.Transport).RoundTrip(req)
		require.NoError(t, err)
		res.Body.Close()
		assert.Equal(t, c[2], fmt.Sprint(res.StatusCode, " ", res.Header.Get("Location")))
	}
	run.stderr.await(t, `admin=\S+\s`)
	admin := regexp.MustCompile(`admin=(\S+)\s`).FindStringSubmatch(run.stderr.String())
	require.NotNil(t, admin)
	assert.Contains(t, throughProxy(admin[1], admin[1], "/metrics"), `routefeed_proxy_certificate_expiry_timestamp_seconds{secret="cert",secret_namespace="default"`)
}

func TestTheProxySaysWhenNoClassIsItsOwn(t *testing.T) {
	run := invokeInBackground(t, "proxy", "-f", shopManifests, "--controller-name", "example.com/typo", "--address", "127.0.0.1")
	run.stderr.await(t, "nothing to serve yet.*example.com/typo")
}

func TestTheProxyRefusesBadGatewayFlags(t *testing.T) {
	const named = "--controller-name example.com/edge "
	const valid = named + "--address 127.0.0.1 "
	for args, want := range map[string]string{
		"--listen 127.0.0.1:0 --address 127.0.0.1": "--address needs --controller-name",
		named:                         "--address is missing",
		named + "--address localhost": `--address: "localhost" is neither`,
		named + "--address 127.0.0.0/24 --advertise a.test": "stand for a single address",
		valid + "--listen 127.0.0.1:0":                      "drop --listen",
		valid + "--without nothing":                         `--without: "nothing" is no standard plugin`,
		valid + "--services":                                "with -f nothing is written",
		valid + "--ingress-ports 8080":                      "give two ports",
		valid + "--ingress-ports 8080,70000":                "give two ports",
		valid + "--ingress-ports 8080,8080":                 "both HTTP and HTTPS",
	} {
		got := invoke(t, strings.Fields("proxy -f "+shopManifests+" "+args)...)
		assert.Equal(t, 2, got.code, args)
		assert.Contains(t, got.stderr, want, args)
	}
}
