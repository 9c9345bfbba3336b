package proxy_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

var quiet = slog.New(slog.DiscardHandler)

// A rig is a proxy on loopback, with a feed and pods. The pods' addresses exist
// only in its dialer, which refuses all others.
type rig struct {
	*feedtest.Feed
	t         testing.TB
	proxy     *proxy.Proxy
	inspector *inspect.Inspector
	address   string
	client    *http.Client

	pods     sync.Map // a pod's address to its server's
	lastPod  int
	policies sync.Map // a Service's name to its reach.Policy
}

func newRig(t testing.TB, opts ...proxy.Option) *rig {
	r := &rig{t: t, inspector: inspect.New()}
	table := memory.New()
	r.proxy = proxy.New(table, append(opts, proxy.WithDialer(r.dial), proxy.WithLogger(quiet))...)
	policies := resolve.New(resolve.Description{Name: "policies", Stage: resolve.StageFinish, Subjects: r.proxy.Resolver().Describe().Subjects}, r.attachPolicy)
	r.Feed = feedtest.Start(t, routefeed.To(table), routefeed.To(r.inspector), routefeed.Resolve(inputs()...), routefeed.Resolve(policies, r.proxy.Resolver()))
	r.Apply(`
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge},
 spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}, {name: other, port: 8080, protocol: HTTP}]}}`)
	t.Cleanup(r.proxy.CloseIdleConnections)
	r.address, _ = serve(t, &proxy.Server{Handler: r.proxy})
	r.client = newClient(t, false)
	return r
}

// serve runs a server until stop is called, which waits for it, or the test ends.
func serve(t testing.TB, s *proxy.Server) (address string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	s.Logger = quiet
	serving.Go(func() { assert.NoError(t, s.Serve(ctx, listener)) })
	stop = func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func newClient(t testing.TB, h2c bool) *http.Client {
	transport := &http.Transport{Protocols: new(http.Protocols), DisableCompression: true, MaxIdleConnsPerHost: 64}
	transport.Protocols.SetHTTP1(!h2c)
	transport.Protocols.SetUnencryptedHTTP2(h2c)
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: feedtest.Patience,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (r *rig) dial(ctx context.Context, network, address string) (net.Conn, error) {
	server, ok := r.pods.Load(address)
	if !ok {
		return nil, syscall.ECONNREFUSED
	}
	if server == "" { // a pod that drops packets
		<-ctx.Done()
		return nil, ctx.Err()
	}
	return new(net.Dialer).DialContext(ctx, network, server.(string))
}

func (r *rig) attachPolicy(o *resolve.Object) error {
	if policy, ok := r.policies.Load(o.Origin.Name); ok {
		for i, item := range o.Items {
			if b, ok := item.(*source.Backend); ok {
				changed := *b
				reach.Attachment.Set(&changed.Attachments, policy.(reach.Policy))
				o.Items[i] = &changed
			}
		}
	}
	return nil
}

// deadPod returns the IP address of a pod that refuses connections.
func (r *rig) deadPod() string {
	r.lastPod++
	return fmt.Sprintf("192.0.2.%d", r.lastPod)
}

// pod starts a server for HTTP/1 and h2c, and returns its IP address.
func (r *rig) pod(h http.HandlerFunc) string {
	server := httptest.NewUnstartedServer(h)
	server.Config.Protocols = new(http.Protocols)
	server.Config.Protocols.SetHTTP1(true)
	server.Config.Protocols.SetUnencryptedHTTP2(true)
	server.Start()
	return r.adopt(server)
}

func (r *rig) adopt(server *httptest.Server) string {
	r.t.Cleanup(server.Close)
	ip := r.deadPod()
	r.pods.Store(ip+":8080", server.Listener.Addr().String())
	return ip
}

func unready(pod string) string { return "!" + pod }

func (r *rig) service(name string, pods ...string) { r.serviceOf("", name, pods...) }

func (r *rig) serviceOf(appProtocol, name string, pods ...string) {
	var endpoints []string
	for _, ip := range pods {
		ip, notReady := strings.CutPrefix(ip, "!")
		endpoints = append(endpoints, fmt.Sprintf("{addresses: [%s], conditions: {ready: %t}}", ip, !notReady))
	}
	r.Apply(fmt.Sprintf(`
{apiVersion: v1, kind: Service, metadata: {name: %[1]s}, spec: {ports: [{name: web, port: 80, appProtocol: %[2]q}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}},
 addressType: IPv4, ports: [{name: web, port: 8080}], endpoints: [%[3]s]}`, name, appProtocol, strings.Join(endpoints, ",")))
}

// governed makes the Service "web" with a policy, and routes everything there.
func (r *rig) governed(policy reach.Policy, pods ...string) {
	r.policies.Store("web", policy)
	r.service("web", pods...)
	r.route(toWeb)
}

const toWeb = "backendRefs: [{name: web, port: 80}]"

// route replaces the rules of the rig's one HTTPRoute.
func (r *rig) route(rules ...string) {
	r.t.Helper()
	r.Apply(`{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: app},
 spec: {parentRefs: [{name: edge}], rules: [{` + strings.Join(rules, "}, {") + `}]}}`)
	require.NotEmpty(r.t, r.Claims(), "%v", r.Findings())
}

// seen is a request as a pod saw it.
type seen struct {
	Pod, Proto, Host, URI, Body string
	Header                      http.Header
}

func see(pod string, r *http.Request) seen {
	body, _ := io.ReadAll(r.Body)
	return seen{pod, r.Proto, r.Host, r.RequestURI, string(body), r.Header}
}

func echo(pod string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { _ = json.NewEncoder(w).Encode(see(pod, r)) }
}

// hang answers no request, and returns when the proxy has given up.
func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

type answer struct {
	status int
	header http.Header
	text   string
	seen   seen
}

func (r *rig) request(method, path string, body io.Reader, headers ...string) *http.Request {
	req, err := http.NewRequest(method, "http://"+r.address+path, body)
	require.NoError(r.t, err)
	req.Host = "example.com"
	for _, line := range headers {
		name, value, _ := strings.Cut(line, ": ")
		req.Header.Add(name, value)
	}
	return req
}

func (r *rig) do(method, path string, body io.Reader, headers ...string) answer {
	r.t.Helper()
	res, err := r.client.Do(r.request(method, path, body, headers...))
	require.NoError(r.t, err)
	return read(r.t, res)
}

func (r *rig) get(path string, headers ...string) answer {
	r.t.Helper()
	return r.do(http.MethodGet, path, nil, headers...)
}

func read(t testing.TB, res *http.Response) answer {
	t.Helper()
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	a := answer{status: res.StatusCode, header: res.Header, text: string(body)}
	_ = json.Unmarshal(body, &a.seen) // only an echo has it
	return a
}

// raw sends text as it is.
func (r *rig) raw(text string) (answer, *http.Response) {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.address)
	require.NoError(r.t, err)
	defer conn.Close()
	require.NoError(r.t, conn.SetDeadline(time.Now().Add(feedtest.Patience)))
	_, err = io.WriteString(conn, text)
	require.NoError(r.t, err)
	res, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(r.t, err)
	return read(r.t, res), res
}

// tally counts who answers n requests: a pod by its name, the proxy by its status.
func (r *rig) tally(n int, path string, headers ...string) map[string]int {
	counts := map[string]int{}
	for range n {
		if a := r.get(path, headers...); a.seen.Pod != "" {
			counts[a.seen.Pod]++
		} else {
			counts[fmt.Sprint(a.status)]++
		}
	}
	return counts
}
