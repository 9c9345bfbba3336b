package gateway_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/kinds"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	controller = "example.com/test"
	// The ports are below those that the system hands out by itself.
	plain, secure, other = 18080, 18443, 18081
)

const gatewayClass = `
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: test}
spec: {controllerName: ` + controller + `}
`

const ingressClass = `
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: test}
spec: {controller: ` + controller + `}
`

var ranges atomic.Int32

// loopback returns loopback addresses that no other test uses.
func loopback(bits int) netip.Prefix {
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{127, byte(1 + os.Getpid()%250), byte(ranges.Add(1)), 0}), bits)
}

// A rig is a feed with a server and the class "test".
type rig struct {
	*feedtest.Feed
	t      *testing.T
	server *gateway.Server
}

func options(server *gateway.Server) []routefeed.Option {
	return []routefeed.Option{
		routefeed.Resolve(attach.New(attach.WithControllers(controller)), class.New(class.WithControllers(controller))),
		routefeed.To(server),
	}
}

func start(t *testing.T, addresses netip.Prefix, more ...routefeed.Option) *rig {
	server, err := gateway.New(memory.New(), addresses, gateway.WithIngressPorts(plain, secure),
		gateway.WithProxy(proxy.WithLogger(slog.New(slog.DiscardHandler))))
	require.NoError(t, err)
	return startWith(t, server, more...)
}

func startWith(t *testing.T, server *gateway.Server, more ...routefeed.Option) *rig {
	r := &rig{feedtest.Start(t, append(options(server), more...)...), t, server}
	r.Apply(gatewayClass)
	return r
}

func (r *rig) apply(documents ...string) { r.Apply(strings.Join(documents, "\n---\n")) }

// gatewayOf returns a Gateway that was created in the given year. The rest of
// its spec is in flow style.
func gatewayOf(name string, year int, spec string, status ...netip.Addr) string {
	var addresses []string
	for _, a := range status {
		addresses = append(addresses, fmt.Sprintf("{value: %q}", a))
	}
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: %s, creationTimestamp: "%d-01-01T00:00:00Z"}
spec: {gatewayClassName: test, %s}
status: {addresses: [%s]}`, name, year, spec, strings.Join(addresses, ", "))
}

func listeners(each ...string) string { return "listeners: [" + strings.Join(each, ", ") + "]" }

func hostnameField(hostname string) string {
	if hostname == "" {
		return ""
	}
	return fmt.Sprintf("hostname: %q, ", hostname)
}

func httpListener(name string, port int, hostname string) string {
	return fmt.Sprintf("{name: %s, %sprotocol: HTTP, port: %d}", name, hostnameField(hostname), port)
}

func httpsListener(name string, port int, hostname string, secrets ...string) string {
	return fmt.Sprintf("{name: %s, %sprotocol: HTTPS, port: %d, tls: {certificateRefs: [{name: %s}]}}",
		name, hostnameField(hostname), port, strings.Join(secrets, "}, {name: "))
}

// route sends everything of a parent, such as "name: edge", to a Service.
func route(name, parent, service string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec: {parentRefs: [{%s}], rules: [{backendRefs: [{name: %s, port: 80}]}]}`, name, parent, service)
}

// backend returns a Service that answers with its name.
func backend(t *testing.T, name string) string {
	return serviceFor(t, name, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, name)
	})))
}

func serviceFor(t *testing.T, name string, server *httptest.Server) string {
	t.Cleanup(server.Close)
	return fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {ports: [{name: web, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{name: web, port: %[2]d}]
endpoints: [{addresses: [127.0.0.1]}]`, name, server.Listener.Addr().(*net.TCPAddr).Port)
}

func (r *rig) programming(name string) attach.Programming {
	p, ok := attach.ProgrammingFact.Get(r.Report(kinds.Gateway, "default", name).Facts)
	require.True(r.t, ok)
	return p
}

func (r *rig) state(name string) *attach.Gateway {
	g, ok := attach.GatewayFact.Get(r.Report(kinds.Gateway, "default", name).Facts)
	require.True(r.t, ok)
	return g
}

// address returns the one address of a Gateway.
func (r *rig) address(name string) netip.Addr {
	r.t.Helper()
	p := r.programming(name)
	require.Len(r.t, p.Addresses, 1, "%+v", p)
	return netip.MustParseAddr(p.Addresses[0])
}

// A client sends all requests to one address, at the port of their URL.
type client struct {
	*http.Client
	dials atomic.Int32
}

// dial returns a client. With a config, it trusts any server.
func dial(t *testing.T, address netip.Addr, config *tls.Config) *client {
	c := &client{}
	if config != nil {
		config.InsecureSkipVerify = true // tests look at the certificate themselves
	}
	transport := &http.Transport{TLSClientConfig: config, DialContext: func(ctx context.Context, network, host string) (net.Conn, error) {
		c.dials.Add(1)
		_, port, _ := net.SplitHostPort(host)
		return new(net.Dialer).DialContext(ctx, network, net.JoinHostPort(address.String(), port))
	}}
	t.Cleanup(transport.CloseIdleConnections)
	c.Client = &http.Client{Transport: transport, Timeout: feedtest.Patience}
	return c
}

// get returns the body of a 200, else the status code, else the error.
func (c *client) get(scheme, host string, port int) string {
	answer, _ := c.exchange(scheme, host, port)
	return answer
}

func (c *client) exchange(scheme, host string, port int) (string, *http.Response) {
	// With a server name, all hosts share a connection, as in a browser.
	authority := host
	if config := c.Transport.(*http.Transport).TLSClientConfig; config != nil && config.ServerName != "" {
		authority = config.ServerName
	}
	req, err := http.NewRequest(http.MethodGet, fmt.Sprintf("%s://%s:%d/", scheme, authority, port), nil)
	if err != nil {
		return err.Error(), nil
	}
	req.Host = fmt.Sprintf("%s:%d", host, port)
	resp, err := c.Do(req)
	if err != nil {
		return err.Error(), nil
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	switch {
	case err != nil:
		return err.Error(), nil
	case resp.StatusCode != http.StatusOK:
		return fmt.Sprint(resp.StatusCode), resp
	}
	return string(body), resp
}

func get(t *testing.T, address netip.Addr, host string, port int) string {
	return dial(t, address, nil).get("http", host, port)
}

// certificateFor returns the name in the certificate for a server name, or the error.
func certificateFor(address netip.Addr, serverName string) string {
	conn, err := tls.Dial("tcp", netip.AddrPortFrom(address, secure).String(), &tls.Config{ServerName: serverName, InsecureSkipVerify: true})
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
}

const (
	refused     = "connection refused"
	unknownName = "unrecognized name"
)
