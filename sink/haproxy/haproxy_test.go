package haproxy_test

import (
	"cmp"
	"context"
	"crypto/tls"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/haproxy"
	"github.com/routefeed/routefeed/sink/proxytest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var seed = flag.Uint64("seed", 0, "of the kit's routes and requests")

var plain, secure = source.UsualDoor(false), source.UsualDoor(true)

func newSink(t *testing.T, program string, doors ...source.Door) *haproxy.Sink {
	if testing.Short() {
		t.Skip("needs HAProxy")
	}
	config := haproxy.Config{Program: program, Threads: 1}
	for _, door := range doors {
		config.Ports = append(config.Ports, haproxy.Port{Address: "127.0.0.1:0", Door: door})
	}
	s, err := haproxy.New(config)
	require.NoError(t, err)
	return s
}

func TestAgreesWithTheTable(t *testing.T) {
	doors := []source.Door{plain, secure, {Port: 8080}}
	s := newSink(t, "", doors...)
	proxytest.Run(t, proxytest.Subject{Sink: s, Doors: doors, Address: s.Addr, Seed: *seed})
}

type bed struct {
	*feedtest.Feed
	t      *testing.T
	sink   *haproxy.Sink
	client *http.Transport
}

func newBed(t *testing.T, program string, opts ...routefeed.Option) *bed {
	b := &bed{t: t, sink: newSink(t, program, plain, secure)}
	b.Feed = feedtest.Start(t, append(opts, routefeed.To(b.sink, routefeed.Named("haproxy")))...)
	addresses := map[string]string{"80": b.sink.Addr(plain).String(), "443": b.sink.Addr(secure).String()}
	b.client = &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: 8,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			_, port, _ := net.SplitHostPort(address)
			return new(net.Dialer).DialContext(ctx, network, addresses[port])
		}}
	t.Cleanup(b.client.CloseIdleConnections)
	b.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: c}, spec: {controllerName: example.com/c}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, spec: {gatewayClassName: c, listeners: [{name: http, port: 80, protocol: HTTP}]}}`)
	return b
}

// post returns the body of a 200, and else the status or the error. A client does
// not repeat a POST, so no failure is hidden.
func (b *bed) post(url string) string {
	r, err := http.NewRequest(http.MethodPost, url, strings.NewReader("x"))
	if err != nil {
		return err.Error()
	}
	r.GetBody = nil
	resp, err := b.client.RoundTrip(r)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		return fmt.Sprint(resp.StatusCode)
	}
	return string(body)
}

func pod(t *testing.T, name string, id *testcert.Identity) (port int) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, name+" "+r.RequestURI+r.Header.Get("X-Real-Ip")+r.Header.Get("X_forwarded_for"))
	}))
	if id != nil {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{id.Pair}}
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server.Listener.Addr().(*net.TCPAddr).Port
}

func service(name string, port int) string {
	return fmt.Sprintf(`
---
{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {ports: [{port: 80}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{port: %d}], endpoints: [{addresses: [127.0.0.1]}]}`, name, port)
}

func ingress(name, host, path, service, more string) string {
	return fmt.Sprintf(`
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {%s rules: [{host: %q, http: {paths: [
 {path: %q, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}}]}}`, name, more, host, path, service)
}

func route(name, rule string) string {
	return fmt.Sprintf(`
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: %s},
 spec: {parentRefs: [{name: edge}], hostnames: [%[1]s.test], rules: [{backendRefs: [{name: web, port: 80}], %s}]}}`, name, rule)
}

func TestEndpointsAndPlainRoutesNeedNoReload(t *testing.T) {
	b := newBed(t, "")
	one, two := pod(t, "one", nil), pod(t, "two", nil)
	b.Apply(service("web", one) + ingress("a", "a.test", "/x;show", "web", ""))
	assert.Equal(t, "one /x;show/y", b.post("http://a.test/x;show/y"))
	assert.Equal(t, "404", b.post("http://a.test/x"))
	b.Apply(service("web", two))
	assert.Equal(t, "two /x;show", b.post("http://a.test/x;show"))
	b.Apply(service("api", one) + ingress("wild", "*.test", "/", "api", ""))
	assert.Equal(t, "one /x", b.post("http://a.test/x"))
	b.Delete(kinds.Ingress, "default", "a")
	assert.Equal(t, "one /x;show", b.post("http://a.test/x;show"))
	b.Delete(kinds.EndpointSlice, "default", "api")
	assert.Equal(t, "503", b.post("http://a.test/"))
	assert.Zero(t, b.sink.Reloads())
}

func TestNoRequestFailsUnderChurn(t *testing.T) {
	b := newBed(t, "")
	ports := []int{pod(t, "web", nil), pod(t, "web", nil), pod(t, "web", nil)}
	b.Apply(service("web", ports[0]) + service("next", ports[1]) + ingress("a", "a.test", "/", "web", ""))
	var clients sync.WaitGroup
	var done atomic.Bool
	var sent atomic.Int64
	for range 4 {
		clients.Go(func() {
			for !done.Load() && assert.Equal(t, "web /a/b", b.post("http://a.test/a/b")) {
				sent.Add(1)
			}
		})
	}
	for i := range 60 {
		switch i % 3 {
		case 0:
			b.Apply(service("web", ports[i/3%3]))
		case 1:
			b.Apply(ingress("a", "a.test", []string{"/", "/a", "/a/b"}[i/3%3], []string{"web", "next"}[i/3%2], ""))
		case 2:
			b.Apply(route("other", fmt.Sprintf(`matches: [{headers: [{name: x, value: "%d"}]}]`, i)))
		}
		for mark := sent.Load(); sent.Load() < mark+10 && !t.Failed(); {
			time.Sleep(time.Millisecond)
		}
	}
	done.Store(true)
	clients.Wait()
	assert.Equal(t, 20, b.sink.Reloads())
}

// wrapper returns a program that runs HAProxy, notes the ID of each process that
// serves, and refuses every config while the file "refuse" exists.
func wrapper(t *testing.T) (program, folder string) {
	folder = t.TempDir()
	program = filepath.Join(folder, "haproxy")
	require.NoError(t, os.WriteFile(program, []byte(`#!/bin/sh
here=$(dirname "$0")
if [ -e "$here/refuse" ]; then echo nonsense >>haproxy.cfg; fi
if [ "$1" != -c ]; then echo $$ >"$here/pid"; fi
exec haproxy "$@"
`), 0o700))
	return program, folder
}

func TestRefusedConfigLeavesTheLastGoodOne(t *testing.T) {
	program, folder := wrapper(t)
	b := newBed(t, program)
	b.Apply(service("web", pod(t, "one", nil)) + ingress("a", "a.test", "/", "web", ""))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "refuse"), nil, 0o600))
	b.Apply(route("new", "matches: [{method: POST}]"))
	assert.Contains(t, fmt.Sprint(b.Feed.Feed.Status().Sinks), "HAProxy refuses the config")
	assert.Equal(t, "one /", b.post("http://a.test/"))
	assert.Equal(t, "404", b.post("http://new.test/"))

	b.Apply(service("web", pod(t, "two", nil)))
	require.Eventually(t, func() bool { return b.post("http://a.test/") == "two /" }, feedtest.Patience, 10*time.Millisecond, "endpoints go on changing")
	require.NoError(t, os.Remove(filepath.Join(folder, "refuse")))
	b.client.DisableKeepAlives = true
	require.Eventually(t, func() bool { return b.post("http://new.test/") == "two /" }, feedtest.Patience, 10*time.Millisecond)
}

func TestProcessThatEndsIsStartedAgain(t *testing.T) {
	program, folder := wrapper(t)
	b := newBed(t, program)
	b.Apply(service("web", pod(t, "one", nil)) + ingress("a", "a.test", "/", "web", ""))
	text, err := os.ReadFile(filepath.Join(folder, "pid"))
	require.NoError(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	process, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, process.Signal(syscall.SIGKILL))
	require.Eventually(t, func() bool { return b.sink.Reloads() == 1 }, feedtest.Patience, 10*time.Millisecond)
	assert.Equal(t, "one /", b.post("http://a.test/"))
}

func TestWhatItCannotDoFailsClosed(t *testing.T) {
	b := newBed(t, "")
	b.Apply(service("web", pod(t, "one", nil)) + ingress("open", "*.test", "/", "web", "") +
		route("cors", `filters: [{type: CORS, cors: {allowOrigins: ["https://a.test"]}}]`) +
		route("login", `filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Login, name: staff}}]`) +
		route("name", `matches: [{headers: [{name: "x'#", value: "1"}]}]`) +
		route("large", `matches: [{path: {type: RegularExpression, value: "(/[a-z]+x){900}"}}]`))
	findings := fmt.Sprint(b.Findings())
	for host, finding := range map[string]string{"cors": "lacks CORS", "login": "forwards no request", "name": "lacks a match on the header", "large": "of this size"} {
		assert.Equal(t, "500", b.post("http://"+host+".test/"), host)
		assert.Contains(t, findings, finding)
	}
	assert.Equal(t, "one /", b.post("http://open.test/"))
}

func TestAddressListsAreApplied(t *testing.T) {
	b := newBed(t, "", routefeed.Resolve(routepolicy.New()))
	text := service("web", pod(t, "one", nil))
	for name, list := range map[string]string{"near": "allow: [127.0.0.0/8]", "far": `allow: [10.0.0.0/8, "fd00::/8"]`, "denied": "deny: [127.0.0.1]"} {
		text += route(name, "filters: [{type: ExtensionRef, extensionRef: {group: routefeed.dev, kind: RoutePolicy, name: "+name+"}}]") +
			"\n---\n{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: " + name + "}, spec: {addresses: {" + list + "}}}"
	}
	b.Apply(text)
	assert.Equal(t, []string{"one /", "403", "403"}, []string{b.post("http://near.test/"), b.post("http://far.test/"), b.post("http://denied.test/")})
}

func TestNoSpellingLeadsPastAGuard(t *testing.T) {
	b := newBed(t, "", routefeed.Resolve(routepolicy.New()))
	b.client.DisableKeepAlives = true
	guarded := func(name, host, policy string, paths ...string) string {
		return strings.Replace(route(name, "matches: [{path: "+strings.Join(paths, "}, {path: ")+"}], "+
			"filters: [{type: ExtensionRef, extensionRef: {group: routefeed.dev, kind: RoutePolicy, name: "+policy+"}}]"), name+".test", `"`+host+`"`, 1)
	}
	b.Apply(service("web", pod(t, "one", nil)) + route("a", "") + ingress("any", "", "/", "web", "") +
		guarded("closed", "a.test", "far", "{value: /admin}", `{value: "/%5Bid%5D"}`, `{type: Exact, value: "/it's,(mine)"}`, `{type: RegularExpression, value: "/v[0-9]/keys"}`,
			`{type: RegularExpression, value: "/u/[a-z]+%40corp"}`) +
		guarded("wide", "*.wide.test", "far", "{value: /admin}") + guarded("ours", "a.test", "near", "{value: /projects}") + `
---
{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: far}, spec: {addresses: {allow: [10.0.0.0/8]}}}
---
{apiVersion: routefeed.dev/v1alpha1, kind: RoutePolicy, metadata: {name: near}, spec: {addresses: {allow: [127.0.0.0/8]}}}` +
		ingress("named", "b.wide.test", "/b", "web", ""))
	for want, urls := range map[string][]string{
		"403": {"a.test/admin", "a.test/admin//x", "a.test/%5Bid%5D/x", "a.test/it's,(mine)", "a.test/v1/keys", "a.test/u/me%40corp", "b.wide.test/admin"},
		"404": {"a.test//admin", "a.test/admin%2fx", "a.test/%2F/admin/", "a.test/[id]", "a.test/%5Bid]/x", "a.test/it%27s%2C%28mine%29",
			"a.test/v1//keys", "a.test/v1%2Fkeys", "a.test/u/me@corp", "a.test/u//me@corp", "a.test//projects", "a.wide.test//admin", "b.wide.test//admin"},
		"": {"a.test//free", "a.test/x//admin", "a.test/admin%252Fx", "a.test/[id]x", "a.test/projects/a%2Fb", "a.test/v1//keys/x", "a.test/u/me@home", "other.test//admin"},
	} {
		for _, url := range urls {
			_, path, _ := strings.Cut(url, "/")
			assert.Equal(t, cmp.Or(want, "one /"+path), b.post("http://"+url), url)
		}
	}
	b.Delete(kinds.HTTPRoute, "default", "wide")
	assert.Equal(t, "one //admin", b.post("http://a.wide.test//admin"))
}

func TestRequestsAreReadAsTheTableReadsThem(t *testing.T) {
	groups := resolve.New(resolve.Description{Name: "groups"}, func(o *resolve.Object) error {
		if o.Origin.Name == "groups" {
			o.Routes[0].AddFilters(source.Filter{Rewrite: &source.Rewrite{Path: &source.PathRewrite{Type: source.RewriteGroups, Value: "/in/${2}"}}})
		}
		return nil
	})
	b := newBed(t, "", routefeed.Resolve(groups))
	b.Apply(service("web", pod(t, "one", nil)) + route("a", `matches: [{path: {value: "/a%7Cb"}}]`) +
		route("groups", `matches: [{path: {type: RegularExpression, value: "/app(/|)(.*)"}}]`))
	raw := func(target, more string) string {
		conn, err := net.Dial("tcp", b.sink.Addr(plain).String())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
		_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: a.test\r\n%sConnection: close\r\n\r\n", target, more)
		require.NoError(t, err)
		answer, err := io.ReadAll(conn)
		require.NoError(t, err)
		return string(answer)
	}
	assert.Regexp(t, `one /a%7Cb\?%61=%zz$`, raw("/a|b?%61=%zz", "X-Real-IP: 10.0.0.1\r\nX_Forwarded_For: 10.0.0.1\r\n"))
	assert.Contains(t, raw("/a|b/..;/x", ""), "HTTP/1.1 400")
	assert.Contains(t, raw("/a|b/%2e%2e%2fx", ""), "HTTP/1.1 400")
	assert.Equal(t, "one /in/x/y?q", b.post("http://groups.test/app/x/y?q"))
	assert.Equal(t, "400", b.post("http://groups.test/app../x"))
}

func TestEachHostShowsItsCertificate(t *testing.T) {
	b := newBed(t, "")
	shown := func(name string) string {
		conn, err := tls.Dial("tcp", b.sink.Addr(secure).String(), &tls.Config{ServerName: name, InsecureSkipVerify: true})
		if err != nil {
			return "none"
		}
		defer func() { _ = conn.Close() }()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	assert.Equal(t, "none", shown("a.test"))
	b.Apply(service("web", pod(t, "one", nil)) +
		testcert.New(t, "first", "a.test", "b.test").Secret("a") + ingress("a", "a.test", "/", "web", "tls: [{hosts: [a.test], secretName: a}],") +
		testcert.New(t, "second", "b.test").Secret("b") + ingress("b", "b.test", "/", "web", "tls: [{secretName: b}],"))
	assert.Equal(t, []string{"first", "second", "none"}, []string{shown("a.test"), shown("b.test"), shown("c.test")})
	assert.Equal(t, "one /", b.post("https://a.test/"))
	b.Apply(testcert.New(t, "renewed", "a.test").Secret("a"))
	require.Eventually(t, func() bool { return shown("a.test") == "renewed" }, feedtest.Patience, 10*time.Millisecond)
}

func TestBackendIsReachedOnlyAsItsPolicySays(t *testing.T) {
	b := newBed(t, "")
	b.client.DisableKeepAlives = true
	id := testcert.New(t, "web", "web.inner.test")
	policy := func(hostname string) string {
		return `
---
{apiVersion: gateway.networking.k8s.io/v1, kind: BackendTLSPolicy, metadata: {name: web}, spec: {targetRefs: [{group: "", kind: Service, name: web}],
 validation: {hostname: ` + hostname + `, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}}}`
	}
	b.Apply(service("web", pod(t, "one", &id)) + ingress("a", "a.test", "/", "web", "") + id.ConfigMap("ca") + policy("web.inner.test"))
	assert.Equal(t, "one /", b.post("http://a.test/"))
	b.Apply(policy("other.inner.test"))
	assert.Equal(t, "503", b.post("http://a.test/"))
}
