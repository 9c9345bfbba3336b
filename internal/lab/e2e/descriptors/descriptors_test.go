// Package descriptors tests the proxy as a process that has few file descriptors.
package descriptors

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
)

const (
	limit     = 128
	asLimited = "ROUTEFEED_TEST_FEW_DESCRIPTORS"
)

const objects = `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web, labels: {kubernetes.io/service-name: web}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`

func TestMain(m *testing.M) {
	if os.Getenv(asLimited) != "" {
		if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
			log.Fatal(err)
		}
	}
	commandtest.Become()
	os.Exit(m.Run())
}

func TestTheAdminPortAnswersWhenClientsHaveTakenAllThatTheyCan(t *testing.T) {
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	t.Cleanup(backend.Close)
	t.Setenv(asLimited, "1")
	file := commandtest.WriteFile(t, "web.yaml", fmt.Sprintf(objects, backend.Listener.Addr().(*net.TCPAddr).Port))
	p := commandtest.Start(t, "proxy", "-f", file, "--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--pause-timeout", "1h", "--header-timeout", "1h")
	address := p.Await(`listen\W+(127\.0\.0\.1:\d+)\D`)

	var stalled []net.Conn
	for range 3 * limit {
		c, err := net.Dial("tcp", address)
		require.NoError(t, err)
		defer c.Close()
		_, _ = io.WriteString(c, "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n") // it may be refused already
		stalled = append(stalled, c)
	}
	p.AwaitPage("/metrics", `proxy_connections_refused_total\S* [1-9]`)
	http.DefaultClient.CloseIdleConnections()
	p.AwaitPage("/healthz", "^200")

	for _, c := range stalled {
		c.Close()
	}
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		page, err := commandtest.Get("http://" + address)
		require.NoError(c, err)
		assert.Regexp(c, "^200", page)
	}, feedtest.Patience, 20*time.Millisecond)
}
