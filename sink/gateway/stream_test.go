package gateway_test

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/netip"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

func rawListener(protocol string) string {
	return fmt.Sprintf("{name: %s, protocol: %s, port: %d}", strings.ToLower(protocol), protocol, other)
}

func tlsListener(name, hostname, settings string) string {
	return fmt.Sprintf("{name: %s, %sprotocol: TLS, port: %d, tls: {%s}}", name, hostnameField(hostname), secure, settings)
}

// streamRoute attaches to the Gateway "edge". The rest of its spec ends in a comma.
func streamRoute(kind, name, rest string, services ...string) string {
	return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: %s}
spec: {parentRefs: [{name: edge}], %s rules: [{backendRefs: [{name: %s, port: 7}]}]}`, kind, name, rest, strings.Join(services, ", port: 7}, {name: "))
}

func streamService(name, protocol string, address net.Addr) string {
	return fmt.Sprintf(`
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {ports: [{name: echo, port: 7, protocol: %[2]s}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]s, labels: {kubernetes.io/service-name: %[1]s}}
addressType: IPv4
ports: [{name: echo, port: %[3]d, protocol: %[2]s}]
endpoints: [{addresses: [127.0.0.1]}]`, name, protocol, netip.MustParseAddrPort(address.String()).Port())
}

// echo returns a Service that says its name, repeats what it hears, and says
// "bye" once the client has ended. With an identity it speaks TLS.
func echo(t *testing.T, name string, identity ...testcert.Identity) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	for _, id := range identity {
		l = tls.NewListener(l, &tls.Config{Certificates: []tls.Certificate{id.Pair}})
	}
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(name+"\n"), conn, strings.NewReader("bye\n")))
			}()
		}
	}()
	return streamService(name, "TCP", l.Addr())
}

// udpEcho returns a Service that answers each datagram with its name and the sender.
func udpEcho(t *testing.T, name string) string {
	port, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = port.Close() })
	go func() {
		for buf := make([]byte, 1<<16); ; {
			n, from, err := port.ReadFrom(buf)
			if err != nil {
				return
			}
			_, _ = port.WriteTo(fmt.Appendf(nil, "%s %d %s\n", name, n, from), from)
		}
	}()
	return streamService(name, "UDP", port.LocalAddr())
}

// A talk is a client's connection.
type talk struct {
	net.Conn
	lines *bufio.Reader
	err   error
}

func connect(t *testing.T, network string, address netip.Addr, port uint16) *talk {
	conn, err := net.Dial(network, netip.AddrPortFrom(address, port).String())
	if err != nil {
		return &talk{err: err} // a reset may overtake the end of the dialling
	}
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(feedtest.Patience)))
	return &talk{Conn: conn, lines: bufio.NewReader(conn)}
}

func (c *talk) inTLS(serverName string) *talk {
	conn := tls.Client(c.Conn, &tls.Config{ServerName: serverName, InsecureSkipVerify: true})
	return &talk{conn, bufio.NewReader(conn), c.err}
}

// hear returns the next line, or the error.
func (c *talk) hear() string {
	if c.err != nil {
		return c.err.Error()
	}
	line, err := c.lines.ReadString('\n')
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(line)
}

func (c *talk) say(text string) string {
	if _, err := io.WriteString(c, text+"\n"); err != nil {
		return err.Error()
	}
	return c.hear()
}

var reset = syscall.ECONNRESET.Error()

func TestTCPCarriesEveryByteAndEachEnd(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(echo(t, "db"), gatewayOf("edge", 2001, listeners(rawListener("TCP"))), streamRoute("TCPRoute", "db", "", "db"))
	c := connect(t, "tcp", r.address("edge"), other)
	require.Equal(t, "db", c.hear(), "the server speaks first")

	sent := make([]byte, 3<<20)
	_, _ = rand.Read(sent)
	var sending sync.WaitGroup
	sending.Go(func() {
		_, err := c.Write(sent)
		assert.NoError(t, err)
		assert.NoError(t, c.Conn.(*net.TCPConn).CloseWrite())
	})
	heard, err := io.ReadAll(c.lines)
	sending.Wait()
	require.NoError(t, err)
	assert.True(t, bytes.Equal(append(sent, "bye\n"...), heard), "%d bytes have come back", len(heard))
}

func TestAnInvalidTargetRefusesOnlyItsShareOfConnections(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(echo(t, "db"), gatewayOf("edge", 2001, listeners(rawListener("TCP"))), streamRoute("TCPRoute", "db", "", "db", "missing"))
	served := 0
	for range 200 {
		if answer := connect(t, "tcp", r.address("edge"), other).hear(); answer == "db" {
			served++
		} else {
			require.Contains(t, answer, reset)
		}
	}
	assert.InDelta(t, 100, served, 50)
}

// trickle sends a few bytes at a time.
type trickle struct{ net.Conn }

func (c trickle) Write(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var written int
		written, err = c.Conn.Write(p[n:min(n+7, len(p))])
		n += written
	}
	return n, err
}

func TestPassthroughTerminationAndHTTPSShareAPort(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(echo(t, "vault", testcert.New(t, "vault's own")), echo(t, "db"), backend(t, "web"), secret(t, "edge"),
		gatewayOf("edge", 2001, listeners(
			tlsListener("through", "*.pass.test", "mode: Passthrough"),
			tlsListener("ended", "db.test", "certificateRefs: [{name: edge}]"),
			httpsListener("web", secure, "*.test", "edge"),
			httpsListener("inner", secure, "web.pass.test", "edge"))),
		streamRoute("TLSRoute", "vault", "hostnames: [vault.pass.test, web.pass.test],", "vault"),
		streamRoute("TLSRoute", "db", "hostnames: [db.test],", "db"), route("web", "name: edge", "web"))
	address := r.address("edge")
	open := func(name string) *talk { return connect(t, "tcp", address, secure).inTLS(name) }

	assert.Equal(t, "vault's own", certificateFor(address, "VAULT.pass.test"))
	assert.Equal(t, "edge", certificateFor(address, "db.test"))
	assert.Equal(t, "web", dial(t, address, &tls.Config{}).get("https", "shop.test", secure))
	assert.Equal(t, "web", dial(t, address, &tls.Config{}).get("https", "web.pass.test", secure), "the narrower listener wins")
	assert.Equal(t, "421", dial(t, address, &tls.Config{ServerName: "shop.test"}).get("https", "db.test", secure))
	for _, name := range []string{"other.pass.test", "example.org", ""} {
		assert.Contains(t, open(name).hear(), reset, name)
	}
	for name, want := range map[string]string{"vault.pass.test": "vault", "db.test": "db"} {
		slow := connect(t, "tcp", address, secure)
		slow.Conn = trickle{slow.Conn}
		c := slow.inTLS(name)
		assert.Equal(t, want, c.hear())
		assert.Equal(t, "ping", c.say("ping"))
		require.NoError(t, c.Conn.(*tls.Conn).CloseWrite())
		assert.Equal(t, "bye", c.hear())
	}
}

func TestABackendTLSPolicyEncryptsATerminatedStreamAgain(t *testing.T) {
	r := start(t, loopback(24))
	ca := testcert.New(t, "ca")
	policy := func(hostname string) string {
		return `
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: db}
spec:
  targetRefs: [{group: "", kind: Service, name: db}]
  validation: {hostname: ` + hostname + `, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}`
	}
	r.apply(echo(t, "db", ca.Issue(t, "db", "db.internal")), secret(t, "edge"), ca.ConfigMap("ca"), policy("db.internal"),
		gatewayOf("edge", 2001, listeners(tlsListener("ended", "", "certificateRefs: [{name: edge}]"))),
		streamRoute("TLSRoute", "db", "hostnames: [db.test],", "db"))
	assert.Equal(t, "db", connect(t, "tcp", r.address("edge"), secure).inTLS("db.test").hear())
	r.apply(policy("other.internal"))
	assert.Contains(t, connect(t, "tcp", r.address("edge"), secure).inTLS("db.test").hear(), reset)
}

func routePolicy(kind, name, spec string) string {
	return fmt.Sprintf(`
apiVersion: routefeed.dev/v1alpha1
kind: RoutePolicy
metadata: {name: guard}
spec: {targetRefs: [{group: gateway.networking.k8s.io, kind: %s, name: %s}], %s}`, kind, name, spec)
}

func TestAConnectionLastsAsLongAsItHasARoute(t *testing.T) {
	server, err := gateway.New(memory.New(), loopback(24), gateway.WithDrainTimeout(50*time.Millisecond),
		gateway.WithProxy(proxy.WithLogger(slog.New(slog.DiscardHandler))))
	require.NoError(t, err)
	r := startWith(t, server, routefeed.Resolve(routepolicy.New()))
	r.apply(echo(t, "old"), echo(t, "new"), gatewayOf("edge", 2001, listeners(rawListener("TCP"))), streamRoute("TCPRoute", "db", "", "old"))
	address := r.address("edge")
	first := connect(t, "tcp", address, other)
	require.Equal(t, "old", first.hear())

	r.apply(streamRoute("TCPRoute", "db", "", "new"), gatewayOf("edge", 2001, listeners(rawListener("TCP"), httpListener("web", plain, ""))),
		routePolicy("TCPRoute", "db", "addresses: {allow: [127.0.0.0/8]}"))
	assert.Equal(t, "new", connect(t, "tcp", address, other).hear())
	assert.Equal(t, "ping", first.say("ping"))

	r.apply(routePolicy("Gateway", "edge", "addresses: {allow: [192.0.2.0/24]}"))
	assert.Contains(t, first.hear(), reset, "a guard also holds for open connections")
	assert.Contains(t, connect(t, "tcp", address, other).hear(), reset)

	r.apply(routePolicy("Gateway", "edge", "body: {maxBytes: 1000}"))
	assert.Contains(t, connect(t, "tcp", address, other).hear(), reset, "a guard for HTTP cannot be applied")
	findings := r.Report(kinds.TCPRoute, "default", "db").Findings
	require.Len(t, findings, 1)
	assert.Equal(t, source.CodeUnapplied, findings[0].Code)

	r.apply(routePolicy("TCPRoute", "db", "addresses: {deny: [192.0.2.0/24]}"))
	last := connect(t, "tcp", address, other)
	require.Equal(t, "new", last.hear())
	r.Delete(kinds.TCPRoute, "default", "db")
	assert.Contains(t, last.hear(), reset)
}

func TestAClosedPortDrainsItsConnections(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(echo(t, "db"), gatewayOf("edge", 2001, listeners(rawListener("TCP"))), streamRoute("TCPRoute", "db", "", "db"))
	address := r.address("edge")
	c := connect(t, "tcp", address, other)
	require.Equal(t, "db", c.hear())
	r.Delete(kinds.Gateway, "default", "edge")
	assert.Contains(t, connect(t, "tcp", address, other).hear(), refused)
	assert.Equal(t, "ping", c.say("ping"))
}

func TestUDPKeepsAClientWithItsEndpointWhileTheRouteLeadsThere(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(udpEcho(t, "a"), udpEcho(t, "b"), udpEcho(t, "c"), echo(t, "db"), gatewayOf("edge", 2001, listeners(rawListener("UDP"), rawListener("TCP"))),
		streamRoute("UDPRoute", "dns", "", "a", "b"), streamRoute("TCPRoute", "db", "", "db"))
	address := r.address("edge")
	assert.Equal(t, "db", connect(t, "tcp", address, other).hear())

	c := connect(t, "udp", address, other)
	first := c.say("ping")
	require.Regexp(t, `^[ab] 5 `, first)
	r.apply(streamRoute("UDPRoute", "dns", "", "c", "b", "a"))
	for range 20 {
		require.Equal(t, first, c.say("ping"))
	}
	assert.Contains(t, c.say(strings.Repeat("x", 59_999)), " 60000 ")

	r.apply(streamRoute("UDPRoute", "dns", "", "c"))
	assert.Regexp(t, `^c `, c.say("ping"))
	r.apply(udpEcho(t, "c"))
	assert.Regexp(t, `^c `, c.say("ping"), "the endpoint has moved")

	r.apply(streamRoute("UDPRoute", "dns", "", "db"))
	findings := r.Report(kinds.UDPRoute, "default", "dns").Findings
	require.Len(t, findings, 1)
	assert.Contains(t, findings[0].Message, "has no UDP port 7")
}

func TestGatewaysShareAStreamPortOnlyByServerName(t *testing.T) {
	r := start(t, loopback(32))
	r.apply(gatewayOf("old", 2001, listeners(rawListener("TCP"), tlsListener("tls", "a.test", "mode: Passthrough"))),
		gatewayOf("new", 2002, listeners(rawListener("TCP"), rawListener("UDP"),
			tlsListener("same", "*.test", "mode: Passthrough"), tlsListener("own", "b.example", "mode: Passthrough"))))
	var reasons []string
	for _, l := range r.state("new").Listeners {
		reasons = append(reasons, l.Accepted.Reason)
	}
	assert.Equal(t, []string{"PortUnavailable", "Accepted", "PortUnavailable", "Accepted"}, reasons)
}
