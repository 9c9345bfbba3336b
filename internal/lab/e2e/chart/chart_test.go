// Package chart installs examples/chart on a real API server, and runs its Pod from
// the image's own files.
package chart

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/routefeed/routefeed/internal/lab/netns"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

const (
	root  = "../../../.."
	chart = root + "/examples/chart"
	// balancer is the address that the Service is given.
	balancer = "192.0.2.10"
)

func TestMain(m *testing.M) {
	netns.Enter()
	m.Run()
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %q: %s", program, args, &stderr)
	return string(out)
}

const shop = `
{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}},
 addressType: IPv4, ports: [{port: 8080}], endpoints: [{addresses: [10.1.0.1]}]}`

func ingress(name, class, annotations string) string {
	return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s, annotations: {%s}}, spec: {ingressClassName: %s,
 rules: [{host: %[1]s.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`, name, annotations, class)
}

func TestTheChartServesTrafficFromTheImage(t *testing.T) {
	img, cluster := buildImage(t), testcluster.Start(t)
	helm := func(t *testing.T, args ...string) {
		run(t, "helm", append(args, "--kubeconfig", testcluster.Kubeconfig(t, cluster.Config()))...)
	}
	cluster.Apply(t, shop)
	startBackend(t)

	t.Run("as a Gateway controller", func(t *testing.T) {
		cluster.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: edge, labels: {pod-security.kubernetes.io/enforce: restricted}}}`)
		helm(t, "install", "routefeed", chart, "--namespace", "edge", "--set", "drainDelaySeconds=600")
		pod := podOf(t, cluster, "edge", "routefeed")
		process := img.start(t, cluster, pod)
		cluster.Apply(t, ingress("plain", "routefeed", "")+`
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: routefeed, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: shop},
 spec: {parentRefs: [{name: edge}], hostnames: [shop.test], rules: [{backendRefs: [{name: web, port: 80}]}]}}`)
		container := pod.Spec.Containers[0]
		admin := fmt.Sprint(":", container.Ports[0].ContainerPort)
		await(t, "localhost"+admin+container.LivenessProbe.HTTPGet.Path, "200")
		await(t, "localhost"+admin+container.ReadinessProbe.HTTPGet.Path, "200")
		await(t, "shop.test/cart", "200 the backend has /cart")
		await(t, "plain.test/", "200 the backend has /")
		writertest.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, fmt.Sprint(testcluster.Get[networkingv1.Ingress](c, cluster, "default", "plain").Status), balancer)
			assert.NotEmpty(c, testcluster.Get[coordinationv1.Lease](c, cluster, "edge", "routefeed").Spec.HolderIdentity)
		})

		t.Log("our CRD is installed, and guards")
		cluster.Apply(t, `{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: office},
 spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: HTTPRoute, name: shop}], addresses: {allow: [192.0.2.0/24]}}}`)
		await(t, "shop.test/cart", "403")

		t.Log("a replica that is told to stop is unready, and serves on")
		require.NoError(t, process.Signal(syscall.SIGTERM))
		await(t, "localhost"+admin+container.ReadinessProbe.HTTPGet.Path, "503")
		await(t, "plain.test/", "200")
	})

	t.Run("in place of ingress-nginx", func(t *testing.T) {
		const class = `{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: nginx}, spec: {controller: k8s.io/ingress-nginx}}`
		const settings = `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: ingress-nginx, name: ingress-nginx-controller}, data: {whitelist-source-range: 192.0.2.0/24}}`
		cluster.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: ingress-nginx}}\n---\n"+class+"\n---\n"+settings)
		release := []string{"next", chart, "--namespace", "ingress-nginx", "--set", "ingressNginx=true"}
		helm(t, append([]string{"install"}, release...)...)
		img.start(t, cluster, podOf(t, cluster, "ingress-nginx", "next-routefeed"))
		cluster.Apply(t, ingress("closed", "nginx", "")+"\n---\n"+ingress("open", "nginx",
			"nginx.ingress.kubernetes.io/whitelist-source-range: 127.0.0.0/8, nginx.ingress.kubernetes.io/rewrite-target: /new"))
		await(t, "open.test/old", "200 the backend has /new")
		await(t, "closed.test/", "403")

		t.Log("the class and the settings outlast ingress-nginx")
		cluster.Delete(t, class+"\n---\n"+settings)
		for range 2 {
			helm(t, append([]string{"upgrade"}, release...)...)
			testcluster.Get[networkingv1.IngressClass](t, cluster, "", "nginx")
			assert.Contains(t, testcluster.Get[corev1.ConfigMap](t, cluster, "ingress-nginx", "next-routefeed").Data, "whitelist-source-range")
		}
		await(t, "open.test/old", "200")
		await(t, "closed.test/", "403")
	})
}

// podOf returns the release's Pod once the server has admitted it, and gives the
// Service an address.
func podOf(t *testing.T, cluster *testcluster.Cluster, namespace, name string) *corev1.Pod {
	deployment := testcluster.Get[appsv1.Deployment](t, cluster, namespace, name)
	assert.EqualValues(t, 2, *deployment.Spec.Replicas)
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = namespace, "replica"
	require.NoError(t, cluster.Client.Create(t.Context(), pod.DeepCopy(), testcluster.DryRun))
	assert.Equal(t, pod.Labels, testcluster.Get[policyv1.PodDisruptionBudget](t, cluster, namespace, name).Spec.Selector.MatchLabels)

	service := testcluster.Get[corev1.Service](t, cluster, namespace, name)
	assert.Equal(t, pod.Labels, service.Spec.Selector)
	assert.Equal(t, 80, service.Spec.Ports[0].TargetPort.IntValue())
	service.Status.LoadBalancer.Ingress = []corev1.LoadBalancerIngress{{IP: balancer}}
	require.NoError(t, cluster.Client.Update(t.Context(), service, testcluster.Status))
	return pod
}

func startBackend(t *testing.T) {
	netns.AddLocal(t, netip.MustParsePrefix("10.1.0.0/16"))
	listener, err := net.Listen("tcp", "10.1.0.1:8080")
	require.NoError(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "the backend has ", r.URL.Path) })}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { server.Close() })
}

// await asks the Pod, on a new connection, until its status and body start with want.
func await(t *testing.T, url, want string) {
	t.Helper()
	writertest.Eventually(t, func(c *assert.CollectT) {
		r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+url, nil)
		require.NoError(c, err)
		r.URL.Host, r.Close = strings.TrimSuffix("127.0.0.1:"+r.URL.Port(), ":"), true
		resp, err := http.DefaultTransport.RoundTrip(r)
		require.NoError(c, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		assert.Regexp(c, "^"+want, fmt.Sprint(resp.StatusCode, " ", string(body)), url)
	})
}
