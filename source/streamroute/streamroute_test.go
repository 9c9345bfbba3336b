package streamroute_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/sourcetest"
	"github.com/routefeed/routefeed/source/streamroute"
)

const edge = `
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: tls, port: 443, protocol: TLS, tls: {mode: Passthrough}}, {name: tcp, port: 53, protocol: TCP}, {name: udp, port: 53, protocol: UDP}]
---
{apiVersion: v1, kind: Service, metadata: {name: dns}, spec: {ports: [{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}]}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: dns, labels: {kubernetes.io/service-name: dns}}
addressType: IPv4
ports: [{name: tcp, port: 1053}, {name: udp, port: 2053, protocol: UDP}]
endpoints: [{addresses: [10.0.0.1]}]
`

func route(kind, name, rest string) string {
	return fmt.Sprintf(`---
apiVersion: gateway.networking.k8s.io/v1
kind: %s
metadata: {name: %s}
spec: {parentRefs: [{name: edge}], %s rules: [{name: all, backendRefs: [{name: dns, port: 53, weight: 2}]}]}
`, kind, name, rest)
}

func TestContract(t *testing.T) {
	for adapter, rest := range map[*source.Adapter]string{new(streamroute.TLS()): "hostnames: [a.test],", new(streamroute.TCP()): "", new(streamroute.UDP()): ""} {
		kind := (*adapter).Resource().Kind.Kind
		t.Run(kind, func(t *testing.T) {
			sourcetest.RunAdapter(t, sourcetest.AdapterSubject{Adapter: *adapter, Manifests: route(kind, "sample", rest)})
		})
	}
}

func TestStreamsAreNoHTTPRoutesAndHaveTheirOwnEndpoints(t *testing.T) {
	table := memory.New()
	f := feedtest.Start(t, routefeed.To(table))
	f.Apply(edge + route("TCPRoute", "dns", "") + route("UDPRoute", "dns", ""))
	assert.Empty(t, f.Findings())
	assert.Empty(t, f.Claims())
	for range table.Entries() {
		assert.Fail(t, "a listener for streams is among those of HTTP")
	}
	for protocol, want := range map[source.Protocol]string{source.ProtocolTCP: "10.0.0.1:1053", source.ProtocolUDP: "10.0.0.1:2053"} {
		found, ok := table.LookupStream(memory.Scope{Port: 53}, protocol, "")
		require.True(t, ok)
		backend, ok := table.StreamBackend(found, &found.Targets[0])
		require.True(t, ok)
		assert.Equal(t, want, backend.Endpoints[0].Address.String())
	}
}

func TestTheMostSpecificServerNameWinsWithoutAllocation(t *testing.T) {
	table := memory.New()
	f := feedtest.Start(t, routefeed.To(table))
	var many []string
	for i := range 1024 {
		many = append(many, fmt.Sprintf("host-%d.eu.test", i))
	}
	f.Apply(edge + route("TLSRoute", "wide", `hostnames: ["*.test"],`) + route("TLSRoute", "narrow", `hostnames: ["*.eu.test"],`) +
		route("TLSRoute", "named", "hostnames: ["+strings.Join(many, ", ")+"],") + route("TLSRoute", "rival", "hostnames: [host-1023.eu.test],"))
	scope := memory.Scope{Namespace: "default", Gateway: "edge", Listener: "tls"}
	winner := func(name string) string {
		if found, ok := table.LookupStream(scope, source.ProtocolTLS, name); ok {
			return found.Origin.Name
		}
		return ""
	}
	for name, want := range map[string]string{"host-1023.eu.test": "named", "a.b.eu.test": "narrow", "eu.test": "wide", "test": "", "": "", ".test": ""} {
		assert.Equal(t, want, winner(name), name)
		assert.Zero(t, testing.AllocsPerRun(10, func() { winner(name) }), name)
	}
	f.Delete(kinds.TLSRoute, "default", "named")
	assert.Equal(t, "rival", winner("host-1023.eu.test"))
	assert.Equal(t, "narrow", winner("host-0.eu.test"))
}
