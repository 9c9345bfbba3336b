package command_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
)

// listenAddress waits until a proxy has logged its address.
func listenAddress(t testing.TB, log *output) string {
	t.Helper()
	const pattern = `listen=(\S+)\s`
	log.await(t, pattern)
	return regexp.MustCompile(pattern).FindStringSubmatch(log.String())[1]
}

// throughProxy returns "CODE BODY", or what went wrong.
func throughProxy(address, host, path string) string {
	req := &http.Request{URL: &url.URL{Scheme: "http", Host: address, Path: path}, Host: host, Close: true,
		Header: http.Header{"X-Forwarded-For": {"203.0.113.9"}}}
	res, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return err.Error()
	}
	defer res.Body.Close()
	body, _ := io.ReadAll(res.Body)
	return fmt.Sprintf("%d %s", res.StatusCode, body)
}

// loopbackPod starts a server, and returns its port.
func loopbackPod(t testing.TB, h http.HandlerFunc) int {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func sayClient(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, "for ", r.Header.Get("X-Forwarded-For"))
}

// loopbackApp returns manifests that send a.test to a port on loopback.
func loopbackApp(port int) string {
	return hostIngress("a", "a.test") + fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: a, labels: {kubernetes.io/service-name: a}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}
`, port)
}

func TestProxyListensOnceCompleteAndWritesNothing(t *testing.T) {
	cluster := testcluster.Shared(t)
	ns := cluster.Namespace(t)
	// A cluster takes no endpoint on loopback, so a route that is served shows by its 503.
	const served = "503 the backend has no ready endpoint"
	app := func(name string) string {
		return hostIngress(name, name+".test") + "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + "}, spec: {ports: [{port: 80}]}}\n"
	}
	cluster.ApplyIn(t, ns, app("a")+hostIngress("broken", "broken.test"))

	writes := testcluster.CountWrites(cluster.Config())
	server, err := url.Parse(writes.Config.Host)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(server)
	forward.Transport, err = rest.TransportFor(writes.Config)
	require.NoError(t, err)
	var withheld sync.RWMutex
	withheld.Lock()
	release := sync.OnceFunc(withheld.Unlock)
	defer release()
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/endpointslices") {
			withheld.RLock()
			defer withheld.RUnlock()
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)

	// To open the port too early would be an error.
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	run := invokeInBackground(t, "proxy", "--listen", taken.Addr().String(), "--admin", "127.0.0.1:0",
		"-n", ns, "--kubeconfig", testcluster.Kubeconfig(t, &rest.Config{Host: front.URL}))
	admin := adminURL(t, &run.stderr)
	awaitPage(t, admin+"/healthz", "200 ok")
	assert.Regexp(t, "^503 ", throughProxy(strings.TrimPrefix(admin, "http://"), "", "/readyz"))
	taken.Close()
	release()

	address := listenAddress(t, &run.stderr)
	assert.Contains(t, throughProxy(address, "a.test", "/"), served)
	assert.Regexp(t, "^500 ", throughProxy(address, "broken.test", "/"))
	assert.Regexp(t, "^404 ", throughProxy(address, "b.test", "/"))
	awaitPage(t, admin+"/readyz", "200 ready")
	cluster.ApplyIn(t, ns, app("b"))
	require.Eventually(t, func() bool { return strings.HasPrefix(throughProxy(address, "b.test", "/"), served) }, time.Minute, 10*time.Millisecond)
	assert.Empty(t, writes.Requests())
}

func TestProxyDrainsOnSIGTERM(t *testing.T) {
	arrived, finish := make(chan struct{}), make(chan struct{})
	file := tempFile(t, "app.yaml", loopbackApp(loopbackPod(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			close(arrived)
			select {
			case <-finish:
			case <-r.Context().Done():
			}
		}
		sayClient(w, r)
	})))
	var log output
	cmd := exec.CommandContext(t.Context(), os.Args[0], "proxy", "-f", file,
		"--listen", "127.0.0.1:0", "--admin", "127.0.0.1:0", "--trusted-proxies", "127.0.0.1", "--drain-timeout", "1h")
	cmd.Env, cmd.Stderr = append(os.Environ(), asCommand+"=1"), &log
	require.NoError(t, cmd.Start())
	address, admin := listenAddress(t, &log), adminURL(t, &log)

	slow := make(chan string, 1)
	go func() { slow <- throughProxy(address, "a.test", "/slow") }()
	select {
	case <-arrived:
	case early := <-slow:
		t.Fatal(early)
	}
	require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
	require.Eventually(t, func() bool { return strings.Contains(throughProxy(address, "a.test", "/"), "refused") }, time.Minute, 10*time.Millisecond)
	awaitPage(t, admin+"/healthz", "200 ok")
	assert.Regexp(t, "^503 ", throughProxy(strings.TrimPrefix(admin, "http://"), "", "/readyz"))

	close(finish)
	assert.Equal(t, "200 for 203.0.113.9, 127.0.0.1", <-slow)
	assert.NoError(t, cmd.Wait(), log.String())
}

func TestProxyAsASinkFollowsAFile(t *testing.T) {
	app := loopbackApp(loopbackPod(t, sayClient))
	file := tempFile(t, "app.yaml", app)
	run := invokeInBackground(t, "run", "--config", tempFile(t, "config.yaml", fmt.Sprintf(`
version: 1
sources: [{type: manifest, config: {paths: [%q], watch: true}}]
sinks: [{type: proxy, config: {listen: "127.0.0.1:0", trustedProxies: [127.0.0.0/8]}}]
`, file)))
	address := listenAddress(t, &run.stderr)
	assert.Equal(t, "200 for 203.0.113.9, 127.0.0.1", throughProxy(address, "a.test", "/"))
	require.NoError(t, os.WriteFile(file, []byte(strings.Replace(app, "a.test", "b.test", 1)), 0o600))
	require.Eventually(t, func() bool { return strings.HasPrefix(throughProxy(address, "b.test", "/"), "200 ") }, time.Minute, 10*time.Millisecond)
}

func TestProxyRefusesBadFlags(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	file := tempFile(t, "app.yaml", hostIngress("a", "a.test"))
	for args, want := range map[string]string{
		"":              "--listen is missing",
		"--listen 8080": "HOST:PORT or :PORT",
		"--listen 127.0.0.1:0 --trusted-proxies lb": `"lb" is neither an IP address nor a range`,
		"--listen 127.0.0.1:0 --drain-timeout 0s":   "above zero",
		"--listen 127.0.0.1:0 --ingress-only":       "use --kinds ingress",
		"--listen " + taken.Addr().String():         "--listen: listen tcp " + taken.Addr().String(),
	} {
		got := invoke(t, append([]string{"proxy", "-f", file}, strings.Fields(args)...)...)
		assert.Equal(t, 2, got.code, args)
		assert.Contains(t, got.stderr, want)
	}
}
