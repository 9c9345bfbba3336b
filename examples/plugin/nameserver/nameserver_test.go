package nameserver_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/routefeed-plugin/nameserver"
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source/manifest"
)

var ports atomic.Int32

// address returns one on loopback, below the ports that the system hands out.
func address() string {
	return fmt.Sprintf("127.0.0.1:%d", 20000+os.Getpid()%100*100+int(ports.Add(1))%100)
}

// brief spells a reply as "NOERROR A 192.0.2.1", with "(SOA zone)" for an authority.
func brief(reply *dns.Msg) string {
	words := []string{dns.RcodeToString[reply.Rcode]}
	for _, record := range reply.Answer {
		words = append(words, strings.Fields(record.String())[3:5]...)
	}
	for _, record := range reply.Ns {
		words = append(words, fmt.Sprintf("(%s %s)", dns.Type(record.Header().Rrtype), record.Header().Name))
	}
	return strings.Join(words, " ")
}

func ingress(name, host, status string) string {
	return fmt.Sprintf(`
---
{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, status: {loadBalancer: {ingress: [%s]}},
 spec: {rules: [{host: %q, http: {paths: [{path: /%[1]s, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}`, name, status, host)
}

func manifests() string {
	var many []string
	for i := range 100 {
		many = append(many, fmt.Sprintf("{ip: 198.51.100.%d}", i))
	}
	return `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: edge}, status: {addresses: [{value: 192.0.2.1}, {value: "2001:db8::1"}]},
 spec: {gatewayClassName: edge, listeners: [{name: http, port: 80, protocol: HTTP}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {parentRefs: [{name: edge}], hostnames: [web.test, "*.deep.test"]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: stray}, spec: {parentRefs: [{name: none}], hostnames: [stray.test]}}` +
		ingress("flat", "*.flat.test", "{ip: 192.0.2.2}") + ingress("own", "own.flat.test", "{ip: 192.0.2.3}") +
		ingress("inner", "*.inner.deep.test", "{ip: 192.0.2.4}") + ingress("far", "a.b.c.test", "{ip: 192.0.2.5}") +
		ingress("cloud", "cloud.test", "{hostname: z.lb.example}, {hostname: a.lb.example}") + ingress("apex", "test", "{hostname: a.lb.example}") +
		ingress("mixed", "mixed.test", "{hostname: a.lb.example}") + ingress("mixed-2", "mixed.test", "{ip: 192.0.2.6}") +
		ingress("loop", "loop.test", "{hostname: loop.test}, {hostname: 'not a name'}") + ingress("new", "new.test", "") +
		ingress("any", "", "{ip: 192.0.2.7}") + ingress("outside", "outside.example", "{ip: 192.0.2.8}") +
		ingress("many", "many.test", strings.Join(many, ", "))
}

func newFeed(t *testing.T, listen string) *routefeed.Feed {
	server, err := nameserver.New(nameserver.Config{Listen: listen, Zones: []string{"Test", "sub.gap.test."}, TTL: time.Minute})
	require.NoError(t, err)
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithReader("test.yaml", strings.NewReader(manifests())))),
		routefeed.To(server), routefeed.WithLogger(slog.New(slog.DiscardHandler)),
		routefeed.Resolve(addresses.New())) // which does no harm beside the server's own
	require.NoError(t, err)
	return feed
}

func TestAnswers(t *testing.T) {
	listen := address()
	feed := newFeed(t, listen)
	require.NoError(t, feed.Start(t.Context()))
	t.Cleanup(func() { assert.NoError(t, feed.Wait()) })
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", listen)
		return err == nil && conn.Close() == nil
	}, time.Minute, 5*time.Millisecond)
	exchange := func(network string, query *dns.Msg) *dns.Msg {
		reply, _, err := (&dns.Client{Net: network, Timeout: time.Minute}).Exchange(query, listen)
		require.NoError(t, err)
		return reply
	}
	ask := func(name string, recordType uint16) *dns.Msg { return new(dns.Msg).SetQuestion(name, recordType) }

	const noData, noName = "NOERROR (SOA test.)", "NXDOMAIN (SOA test.)"
	for question, want := range map[string]string{
		"web.test. A":            "NOERROR A 192.0.2.1",
		"wEb.TeSt. AAAA":         "NOERROR AAAA 2001:db8::1",
		"web.test. ANY":          "NOERROR A 192.0.2.1 AAAA 2001:db8::1",
		"web.test. MX":           noData,
		"own.flat.test. AAAA":    noData,
		"new.test. A":            noData,
		"x.flat.test. A":         "NOERROR A 192.0.2.2",
		`x\.y.flat.test. A`:      "NOERROR A 192.0.2.2",
		"own.flat.test. A":       "NOERROR A 192.0.2.3",
		"x.y.flat.test. A":       noName,
		"x.y.deep.test. A":       "NOERROR A 192.0.2.1",
		"inner.deep.test. A":     "NOERROR A 192.0.2.1",
		"x.inner.deep.test. A":   "NOERROR A 192.0.2.4",
		"x.y.inner.deep.test. A": "NOERROR A 192.0.2.1",
		"flat.test. A":           noData,
		"b.c.test. A":            noData,
		"c.test. A":              noData,
		"gap.test. A":            noData,
		"x.c.test. A":            noName,
		"x.web.test. A":          noName,
		"stray.test. A":          noName,
		"cloud.test. A":          "NOERROR CNAME a.lb.example.",
		"cloud.test. TXT":        "NOERROR CNAME a.lb.example.",
		"mixed.test. A":          "NOERROR A 192.0.2.6",
		"mixed.test. CNAME":      noData,
		"loop.test. A":           noData,
		"test. A":                noData,
		"test. SOA":              "NOERROR SOA test.",
		"x.sub.gap.test. A":      "NXDOMAIN (SOA sub.gap.test.)",
		"outside.example. A":     "REFUSED",
		". NS":                   "REFUSED",
		"test. AXFR":             "REFUSED",
	} {
		name, recordType, _ := strings.Cut(question, " ")
		for _, network := range []string{"udp", "tcp"} {
			reply := exchange(network, ask(name, dns.StringToType[recordType]))
			assert.Equal(t, want, brief(reply), "%s over %s", question, network)
			assert.Equal(t, want != "REFUSED", reply.Authoritative, question)
			for _, record := range reply.Answer {
				assert.Equal(t, name, record.Header().Name)
				assert.EqualValues(t, 60, record.Header().Ttl)
			}
		}
	}

	many := ask("many.test.", dns.TypeA)
	assert.Len(t, exchange("tcp", many).Answer, 100)
	plain, extended := exchange("udp", many), exchange("udp", many.SetEdns0(4096, false))
	assert.True(t, plain.Truncated && extended.Truncated)
	assert.Greater(t, len(extended.Answer), len(plain.Answer))

	many.IsEdns0().SetVersion(1)
	assert.Equal(t, dns.RcodeBadVers, exchange("udp", many).Rcode)
	assert.Equal(t, dns.RcodeNotImplemented, exchange("udp", new(dns.Msg).SetNotify("test.")).Rcode)
}

func TestATakenPortStopsTheFeed(t *testing.T) {
	taken, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	require.ErrorContains(t, newFeed(t, taken.LocalAddr().String()).Run(ctx), "address already in use")
}

func TestBadConfig(t *testing.T) {
	for want, c := range map[string]nameserver.Config{
		"listen: ":   {Listen: "53", Zones: []string{"test"}},
		"zones: ":    {Listen: ":53"},
		"zones[1]: ": {Listen: ":53", Zones: []string{"test", "*.test"}},
		"ttl: ":      {Listen: ":53", Zones: []string{"test"}, TTL: -time.Second},
	} {
		_, err := nameserver.New(c)
		assert.ErrorContains(t, err, want)
	}
}

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		server, err := nameserver.New(nameserver.Config{Listen: address(), Zones: []string{"test"}})
		require.NoError(t, err)
		return sinktest.Subject{Sink: server, State: func() (lines []string, _ error) {
			for _, app := range []string{"", "shop.", "blog.", "wiki.", "news.", "chat.", "mail."} {
				for _, name := range []string{app + "ingress.test.", app + "gateway.test."} {
					lines = append(lines, name+" "+brief(server.Reply(new(dns.Msg).SetQuestion(name, dns.TypeA))))
				}
			}
			return lines, nil
		}}
	})
}
