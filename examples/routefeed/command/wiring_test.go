package command_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A backend that speaks in the clear is reached only if its BackendTLSPolicy is ignored.
func TestEveryWiringHonoursBackendTLSAndGuards(t *testing.T) {
	pod := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "in the clear") }))
	t.Cleanup(pod.Close)
	manifests := `
{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: tls},
 spec: {targetRefs: [{group: "", kind: Service, name: secure}], validation: {hostname: secure.test, wellKnownCACertificates: System}}}`
	for name, annotations := range map[string]string{"secure": "", "guarded": "nginx.ingress.kubernetes.io/auth-url: 'http://login'"} {
		manifests += fmt.Sprintf(`
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %[1]s, annotations: {%[2]s}},
 spec: {rules: [{http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: %[1]s, port: {number: 80}}}}]}}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: %[3]d}], endpoints: [{addresses: [127.0.0.1]}]}`, name, annotations, netip.MustParseAddrPort(pod.Listener.Addr().String()).Port())
	}
	file := tempFile(t, "app.yaml", manifests)
	config := func(more string) string {
		return tempFile(t, "feed.yaml", fmt.Sprintf("{version: 1, sources: [{type: manifest, config: {paths: [%q]}}], %s}", file, more))
	}
	const listen, sink = "proxy --listen 127.0.0.1:0 ", "type: proxy, config: {listen: '127.0.0.1:0'}"
	for args, want := range map[string][2]int{
		listen + "-f " + file:                                                   {502, 500},
		listen + "--kinds ingress -f " + file:                                   {502, 500},
		listen + "--config " + config(""):                                       {502, 500},
		"run --config " + config("sinks: [{"+sink+"}]"):                         {502, 500},
		listen + "--without backendtls -f " + file:                              {200, 500},
		"run --config " + config("without: [backendtls], sinks: [{"+sink+"}]"):  {200, 500},
		listen + "--behind-controller -f " + file:                               {502, 200},
		"run --config " + config("sinks: [{behindController: true, "+sink+"}]"): {502, 200},
	} {
		run := invokeInBackground(t, strings.Fields(args)...)
		run.stderr.await(t, `listen=\S+ routes`)
		_, address, _ := strings.Cut(run.stderr.String(), "listen=")
		for i, path := range []string{"/secure", "/guarded"} {
			res, err := http.Get("http://" + strings.Fields(address)[0] + path)
			require.NoError(t, err)
			require.NoError(t, res.Body.Close())
			assert.Equal(t, want[i], res.StatusCode, "%s of %s", path, args)
		}
		assert.Equal(t, want[1] == 500, strings.Contains(run.stderr.String(), "ERR unapplied"), args)
	}

	check := invoke(t, "check", "-f", file)
	assert.Equal(t, 1, check.code)
	assert.Contains(t, check.stdout, "restricts access")
	match := invoke(t, "match", "-f", file, "a.test/guarded")
	assert.Zero(t, match.code)
	assert.Contains(t, match.stdout, "-> guarded:80 behind annotation nginx.ingress.kubernetes.io/auth-url [unread]")
}

func TestFlagsAndConfigsTakeTheSameRights(t *testing.T) {
	for flags, sink := range map[string]string{
		"--listen :8080": "{type: proxy, config: {listen: ':8080'}}",
		"--controller-name example.com/edge --address 0.0.0.0 --services": "{type: gateway, config: {controllerName: example.com/edge, address: 0.0.0.0, services: true}}",
	} {
		byFlags := invoke(t, strings.Fields("proxy --print-rbac routefeed/routefeed "+flags)...)
		assert.Contains(t, byFlags.stdout, "backendtlspolicies", byFlags.stderr)
		assert.Equal(t, byFlags, invoke(t, "rbac", "--config", tempFile(t, "feed.yaml", "{version: 1, sources: [{type: kube}], sinks: ["+sink+"]}")))
	}
	publisher := tempFile(t, "feed.yaml", "{version: 1, sources: [{type: kube}], sinks: [{type: valkey, config: {url: 'valkey://127.0.0.1'}}]}")
	assert.Contains(t, invoke(t, "rbac", "--config", publisher).stdout, "backendtlspolicies")
}
