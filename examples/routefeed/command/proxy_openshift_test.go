package command_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/internal/testing/writertest"
)

func TestGatewayModeServesEachTerminationOfARoute(t *testing.T) {
	ca, front := testcert.New(t, "ca"), testcert.New(t, "front", "*.apps.test")
	pod := ca.Issue(t, "pod", "any.name")
	objects := "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: example.com/edge}}"
	for _, name := range []string{"plain", "secure"} {
		backend := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, name) }))
		backend.Config.ErrorLog = log.New(io.Discard, "", 0)
		if name == "secure" {
			backend.TLS = &tls.Config{Certificates: []tls.Certificate{pod.Pair}}
			backend.StartTLS()
		} else {
			backend.Start()
		}
		t.Cleanup(backend.Close)
		objects += fmt.Sprintf(`
---
{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 1}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}`, name, backend.Listener.Addr().(*net.TCPAddr).Port)
	}
	inline := fmt.Sprintf("certificate: %q, key: %q", front.Certificate, front.Key)
	const allowList = "haproxy.router.openshift.io/ip_allowlist: 192.0.2.0/24"
	cases := []struct{ name, annotations, service, tls, want string }{
		{"edge", "", "plain", "termination: edge, " + inline, "front 200 plain"},
		{"reencrypt", "", "secure", fmt.Sprintf("termination: reencrypt, destinationCACertificate: %q, %s", ca.Certificate, inline), "front 200 secure"},
		{"impostor", "", "secure", fmt.Sprintf("termination: reencrypt, destinationCACertificate: %q, %s", front.Certificate, inline), "front 50[23] "},
		{"passthrough", "", "secure", "termination: passthrough", "pod 200 secure"},
		{"office", allowList, "plain", "termination: edge, " + inline, "front 403 "},
		{"office-passthrough", allowList, "secure", "termination: passthrough", "no answer"},
	}
	for _, c := range cases {
		objects += fmt.Sprintf("\n---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {name: %s, annotations: {%s}}, spec: {host: %[1]s.apps.test, to: {name: %[3]s}, tls: {%s}}}",
			c.name, c.annotations, c.service, c.tls)
	}
	file, address := tempFile(t, "routes.yaml", objects), fmt.Sprintf("127.251.%d.1", os.Getpid()%250)
	run := invokeInBackground(t, "proxy", "-v", "-f", file, "--kinds", "standard,route", "--controller-name", "example.com/edge", "--address", address, "--ingress-ports", "0,18443")
	browser := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true},
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return (&net.Dialer{}).DialContext(ctx, network, address+":18443")
		},
	}}
	for _, c := range cases {
		writertest.Eventually(t, func(t *assert.CollectT) {
			got := "no answer"
			if resp, err := browser.Get("https://" + c.name + ".apps.test/"); err == nil {
				defer resp.Body.Close()
				body, _ := io.ReadAll(resp.Body)
				got = fmt.Sprint(resp.TLS.PeerCertificates[0].Subject.CommonName, " ", resp.StatusCode, " ", string(body))
			}
			assert.Regexp(t, "^"+c.want, got, c.name)
		})
	}

	listed := invoke(t, "routes", "-f", file, "--kinds", "route", "-o", "json")
	require.Contains(t, listed.stdout, "edge.apps.test")
	assert.NotContains(t, listed.stdout+listed.stderr+run.stderr.String(), front.Key[40:80])
	assert.NotContains(t, invoke(t, "routes", "-f", file).stdout, "edge.apps.test", "Routes are read only by name")
}
