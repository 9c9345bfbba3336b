// Package stream_test has real programs talk through Gateway mode by TCP, TLS and UDP.
package stream_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcert"
)

func TestMain(m *testing.M) {
	commandtest.Become()
	m.Run()
}

// edge is a loopback address that no other test uses.
var edge = netip.AddrFrom4([4]byte{127, 251, byte(os.Getpid() >> 8), byte(1 + os.Getpid()%250)}).String()

const gateway = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/e2e}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners:
  - {name: tcp, port: 16379, protocol: TCP}
  - {name: tls, port: 16380, protocol: TLS, tls: {mode: Passthrough}}
  - {name: udp, port: 15353, protocol: UDP}
`

// routed returns a route of a kind, with a Service for a port on loopback.
func routed(kind, hostnames, protocol string, port uint16) string {
	return fmt.Sprintf(`---
{apiVersion: gateway.networking.k8s.io/v1, kind: %[1]s, metadata: {name: %[2]s},
 spec: {parentRefs: [{name: edge}], %[3]s rules: [{backendRefs: [{name: %[2]s, port: 1}]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: %[2]s}, spec: {ports: [{port: 1, protocol: %[4]s}]}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: %[2]s, labels: {kubernetes.io/service-name: %[2]s}},
 addressType: IPv4, ports: [{port: %[5]d, protocol: %[4]s}], endpoints: [{addresses: [127.0.0.1]}]}
`, kind, strings.ToLower(kind), hostnames, protocol, port)
}

func portOf(address string) uint16 { return netip.MustParseAddrPort(address).Port() }

// startValkey returns a server, its port for TLS, and what trusts that.
func startValkey(t *testing.T) (*valkeyserver.Server, uint16, *x509.CertPool) {
	id := testcert.New(t, "valkey", "cache.example.com")
	key, err := x509.MarshalPKCS8PrivateKey(id.Pair.PrivateKey)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: id.Pair.Certificate[0]})
	both := commandtest.WriteFile(t, "valkey.pem", string(certificate)+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	port := portOf(free.Addr().String())
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(certificate))
	return valkeyserver.Start(t, "--tls-port", strconv.Itoa(int(port)), "--tls-cert-file", both, "--tls-key-file", both, "--tls-auth-clients", "no"), port, roots
}

func startNameserver(t *testing.T) uint16 {
	port, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = port.Close() })
	go func() {
		_ = dns.ActivateAndServe(nil, port, dns.HandlerFunc(func(w dns.ResponseWriter, question *dns.Msg) {
			reply, name := new(dns.Msg).SetReply(question), question.Question[0].Name
			reply.Answer = []dns.RR{&dns.TXT{Hdr: dns.RR_Header{Name: name, Rrtype: dns.TypeTXT, Class: dns.ClassINET}, Txt: []string{"for " + name}}}
			_ = w.WriteMsg(reply) // the client reports a lost answer
		}))
	}()
	return portOf(port.LocalAddr().String())
}

func dialValkey(t *testing.T, port string, opts ...redis.DialOption) redis.Conn {
	conn, err := redis.Dial("tcp", net.JoinHostPort(edge, port), append(opts, redis.DialReadTimeout(feedtest.Patience))...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestRealProgramsWorkThroughStreamRoutes(t *testing.T) {
	valkey, tlsPort, roots := startValkey(t)
	path := commandtest.WriteFile(t, "routes.yaml", gateway+routed("TCPRoute", "", "TCP", portOf(valkey.Address))+
		routed("TLSRoute", "hostnames: [cache.example.com],", "TCP", tlsPort)+routed("UDPRoute", "", "UDP", startNameserver(t)))
	proxy := commandtest.Start(t, "proxy", "-f", path, "--controller-name", "example.com/e2e", "--address", edge, "--drain-delay", "0s")
	proxy.Await("serving the classes")

	plain := dialValkey(t, "16379")
	secure := dialValkey(t, "16380", redis.DialUseTLS(true), redis.DialTLSConfig(&tls.Config{ServerName: "cache.example.com", RootCAs: roots}))
	t.Run("Valkey over TCP and passed-through TLS", func(t *testing.T) {
		large := strings.Repeat("0123456789", 500_000)
		_, err := plain.Do("SET", "large", large)
		require.NoError(t, err)
		got, err := redis.String(secure.Do("GET", "large"))
		require.NoError(t, err)
		assert.Zero(t, strings.Compare(large, got), "the value has changed")
	})

	t.Run("DNS over UDP", func(t *testing.T) {
		client := dns.Client{Timeout: feedtest.Patience}
		for i := range 50 {
			name := fmt.Sprintf("host-%d.example.com.", i)
			reply, _, err := client.Exchange(new(dns.Msg).SetQuestion(name, dns.TypeTXT), net.JoinHostPort(edge, "15353"))
			require.NoError(t, err)
			require.Len(t, reply.Answer, 1)
			assert.Equal(t, []string{"for " + name}, reply.Answer[0].(*dns.TXT).Txt)
		}
	})

	t.Run("SIGTERM drains", func(t *testing.T) {
		require.NoError(t, secure.Send("BLPOP", "jobs", 0))
		require.NoError(t, secure.Flush())
		proxy.Signal(syscall.SIGTERM)
		require.Eventually(t, func() bool {
			conn, err := net.Dial("tcp", net.JoinHostPort(edge, "16379"))
			return err != nil || conn.Close() != nil
		}, feedtest.Patience, 10*time.Millisecond, "the port stays open")
		_, err := plain.Do("RPUSH", "jobs", "last")
		require.NoError(t, err)
		job, err := redis.Strings(secure.Receive())
		require.NoError(t, err)
		assert.Equal(t, []string{"jobs", "last"}, job)
		_, _ = plain.Close(), secure.Close()
		assert.Zero(t, proxy.Wait())
	})
}
