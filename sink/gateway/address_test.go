package gateway_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var anyHost = listeners(httpListener("web", plain, ""))

// plan runs the resolver alone, which opens no port.
func plan(t *testing.T, addresses string, opts ...gateway.Option) *rig {
	server, err := gateway.New(memory.New(), netip.MustParsePrefix(addresses), opts...)
	require.NoError(t, err)
	r := &rig{feedtest.Start(t, routefeed.Resolve(server)), t, server}
	r.Apply(gatewayClass)
	return r
}

func ip(text string) netip.Addr { return netip.MustParseAddr(text) }

func TestEachGatewayServesItsOwnAddress(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(backend(t, "a"), backend(t, "b"),
		gatewayOf("a", 2001, anyHost), route("a", "name: a", "a"),
		gatewayOf("b", 2002, anyHost), route("b", "name: b", "b"))
	assert.Equal(t, "a", get(t, r.address("a"), "example.com", plain))
	assert.Equal(t, "b", get(t, r.address("b"), "example.com", plain))
}

func TestAFullRangeIsHandedOutWithoutAClash(t *testing.T) {
	for prefix, size := range map[string]int{"10.0.0.0/26": 62, "10.0.0.4/30": 2, "10.0.0.2/31": 2, "fd00::/124": 15} {
		t.Run(prefix, func(t *testing.T) {
			r := plan(t, prefix)
			var gateways []string
			for i := range size + 1 {
				gateways = append(gateways, gatewayOf(fmt.Sprint("g", i), 2000+i, anyHost))
			}
			r.apply(gateways...)
			taken := map[netip.Addr]bool{}
			for i := range size {
				address := r.address(fmt.Sprint("g", i))
				require.True(t, netip.MustParsePrefix(prefix).Contains(address))
				taken[address] = true
			}
			assert.Len(t, taken, size)
			assert.Equal(t, r.server.IngressAddresses()[0], r.address(fmt.Sprint("g", size-1)).String(), "the address of Ingresses goes last")
			youngest := fmt.Sprint("g", size)
			assert.Equal(t, "AddressNotAssigned", r.programming(youngest).Reason)
			assert.Empty(t, r.programming(youngest).Addresses)

			r.Delete(kinds.Gateway, "default", "g0")
			assert.True(t, taken[r.address(youngest)])
		})
	}
}

func TestANewGatewayCostsTheSameAmongMany(t *testing.T) {
	r := plan(t, "fd00::/64")
	var gateways []string
	for i := range 200 {
		gateways = append(gateways, gatewayOf(fmt.Sprint("g", i), 2001, anyHost))
	}
	r.apply(gateways...)
	before := r.Feed.Feed.Status().Resolved
	r.apply(gatewayOf("new", 2002, anyHost))
	assert.LessOrEqual(t, r.Feed.Feed.Status().Resolved-before, uint64(3))
}

func TestGatewaysOnOneAddressDoNotWakeEachOther(t *testing.T) {
	const n = 300
	r := plan(t, "10.0.0.1/32")
	var gateways []string
	for i := range n {
		gateways = append(gateways, gatewayOf(fmt.Sprint("g", i), 2001+i%7, listeners(httpListener("web", plain, fmt.Sprintf("h%d.example.com", i)))))
	}
	r.apply(gateways...)
	before := r.Feed.Feed.Status().Resolved
	assert.LessOrEqual(t, before, uint64(3*n))
	r.apply(gatewayOf("new", 2000, listeners(httpListener("web", plain, "example.org"))))
	assert.LessOrEqual(t, r.Feed.Feed.Status().Resolved-before, uint64(3))
	assert.Empty(t, r.Findings())
}

func TestTheAddressInTheStatusStays(t *testing.T) {
	r := plan(t, "10.0.0.0/24")
	r.apply(gatewayOf("older", 2001, anyHost))
	favourite := r.address("older")
	r.Delete(kinds.Gateway, "default", "older")

	r.apply(gatewayOf("holder", 2002, anyHost, favourite), gatewayOf("older", 2001, anyHost))
	assert.Equal(t, favourite, r.address("holder"))
	assert.NotEqual(t, favourite, r.address("older"))

	r.apply(gatewayOf("copy", 2003, anyHost, favourite), gatewayOf("stray", 2004, anyHost, ip("10.9.9.9")))
	assert.Equal(t, favourite, r.address("holder"))
	assert.NotEqual(t, favourite, r.address("copy"), "a restored copy gets an address of its own")
	assert.True(t, netip.MustParsePrefix("10.0.0.0/24").Contains(r.address("stray")))

	r.apply(gatewayOf("holder", 2002, listeners("{name: tcp, protocol: TCP, port: 22}"), favourite))
	assert.Equal(t, favourite, r.address("holder"), "a mistake in the spec does not cost the address")
}

func TestAddressesInTheSpec(t *testing.T) {
	r := plan(t, "10.0.0.0/24")
	for addresses, want := range map[string]struct {
		count  int
		reason string
	}{
		"{value: 10.0.0.7}":                      {1, ""},
		"{value: 10.0.0.7}, {value: 10.0.0.8}":   {2, ""},
		"{value: 10.0.0.7}, {type: IPAddress}":   {2, ""},
		"{value: 10.0.0.7}, {value: 127.0.0.1}":  {1, "AddressNotUsable"},
		"{value: 10.0.0.7}, {value: 10.0.0.255}": {1, "AddressNotUsable"},
		"{value: 10.0.0.7}, {value: nonsense}":   {1, "AddressNotUsable"},
	} {
		r.apply(gatewayOf("edge", 2001, anyHost+", addresses: ["+addresses+"]", ip("10.0.0.7")))
		p := r.programming("edge")
		require.Len(t, p.Addresses, want.count, addresses)
		assert.Equal(t, "10.0.0.7", p.Addresses[0], addresses)
		assert.Equal(t, want.reason, p.Reason, addresses)
		assert.True(t, r.state("edge").Accepted.Status, addresses)
	}

	const asking = ", addresses: [{value: 10.0.0.7}]"
	r.apply(gatewayOf("edge", 2001, anyHost+asking), gatewayOf("late", 2002, anyHost+asking))
	assert.Equal(t, "AddressNotUsable", r.programming("late").Reason)
	assert.Equal(t, ip("10.0.0.7"), r.address("edge"))

	r.apply(gatewayOf("edge", 2001, anyHost+", addresses: [{value: 10.0.0.7}, {type: Hostname, value: example.com}]"))
	assert.Equal(t, "UnsupportedAddress", r.state("edge").Accepted.Reason)
	assert.Empty(t, r.programming("edge").Addresses)
	assert.Equal(t, ip("10.0.0.7"), r.address("late"))
}

func TestAdvertisedAddresses(t *testing.T) {
	r := plan(t, "0.0.0.0/32", gateway.WithAdvertised("lb.example.com", "2001:DB8::1"))
	want := attach.Programming{Addresses: []string{"lb.example.com", "2001:db8::1"}}
	for _, addresses := range []string{"", "{type: Hostname, value: lb.example.com}", "{value: '2001:db8:0::1'}"} {
		r.apply(gatewayOf("edge", 2001, anyHost+", addresses: ["+addresses+"]"))
		assert.Equal(t, want, r.programming("edge"), addresses)
	}
	assert.Equal(t, want.Addresses, r.server.IngressAddresses())

	r = plan(t, "0.0.0.0/32")
	r.apply(gatewayOf("edge", 2001, anyHost))
	assert.Zero(t, r.programming("edge"), "nobody can connect to 0.0.0.0")
}

func TestGatewaysShareOneAddress(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	r.apply(backend(t, "old"), backend(t, "new"), secret(t, "cert"),
		gatewayOf("old", 2001, listeners(httpListener("web", plain, "*.example.com"))), route("old", "name: old", "old"),
		gatewayOf("new", 2002, listeners(
			httpListener("apart", plain, "example.org"),
			httpListener("port", other, "shop.example.com"),
			httpListener("narrower", plain, "shop.example.com"),
			httpListener("broader", plain, ""),
		)), route("new", "name: new", "new"),
		gatewayOf("tls", 2003, listeners(httpsListener("web", plain, "example.net", "cert"))))

	address := addresses.Addr()
	assert.Equal(t, "old", get(t, address, "shop.example.com", plain))
	assert.Equal(t, "new", get(t, address, "Example.ORG.", plain))
	assert.Equal(t, "new", get(t, address, "shop.example.com", other))
	assert.Equal(t, "404", get(t, address, "example.net", plain))

	g := r.state("new")
	assert.Equal(t, "ListenersNotValid", g.Accepted.Reason)
	for i, want := range []string{"Accepted", "Accepted", "PortUnavailable", "PortUnavailable"} {
		assert.Equal(t, want, g.Listeners[i].Accepted.Reason, g.Listeners[i].Name)
	}
	assert.Contains(t, g.Listeners[2].Accepted.Message, "the older Gateway default/old uses the port 18080 for an overlapping hostname")
	assert.Contains(t, r.state("tls").Listeners[0].Accepted.Message, "uses the port 18080 for HTTP;")
	assert.Equal(t, "AddressNotAssigned", r.programming("tls").Reason)

	r.Delete(kinds.Gateway, "default", "old")
	assert.Equal(t, "new", get(t, address, "shop.example.com", plain))
}

func TestListenerSetsUseTheirGatewaysAddressAndTheirOwnAge(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	set := func(name, parent, listener string) string {
		return fmt.Sprintf(`
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: %s, creationTimestamp: "2020-01-01T00:00:00Z"}
spec: {parentRef: {name: %s}, %s}`, name, parent, listeners(listener))
	}
	const open = ", allowedListeners: {namespaces: {from: Same}}"
	r.apply(backend(t, "old"), backend(t, "new"),
		gatewayOf("old", 2001, listeners(httpListener("web", plain, "a.example.com"))+open),
		gatewayOf("new", 2002, listeners(httpListener("web", plain, "b.example.com"))+open),
		set("new", "new", httpListener("web", other, "")), route("new", "kind: ListenerSet, name: new", "new"))
	assert.Equal(t, "new", get(t, addresses.Addr(), "example.com", other))

	r.apply(set("old", "old", httpListener("web", other, "example.com")), route("old", "kind: ListenerSet, name: old", "old"))
	assert.Equal(t, "new", get(t, addresses.Addr(), "example.com", other))
	lost, _ := attach.GatewayFact.Get(r.Report(kinds.ListenerSet, "default", "old").Facts)
	assert.Equal(t, "PortUnavailable", lost.Listeners[0].Accepted.Reason)
}

// Replicas must agree, whatever order they have seen the changes in.
func TestTheOutcomeDependsOnTheObjectsAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const prefix = "10.0.0.0/29"
	random := rand.New(rand.NewPCG(1, 2))
	some := func() netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, byte(random.IntN(8))}) }
	live, current := plan(t, prefix), map[string]string{}
	for range 80 {
		name := fmt.Sprint("g", random.IntN(12))
		hostnames := []string{"", "*.example.com", "a.example.com", "b.example.com"}
		spec := listeners(httpListener("a", 80, hostnames[random.IntN(4)]), httpListener("b", 81+random.IntN(3), ""))
		var status []netip.Addr
		switch random.IntN(3) {
		case 0:
			spec += fmt.Sprintf(", addresses: [{value: %s}]", some())
		case 1:
			status = append(status, some())
		}
		current[name] = gatewayOf(name, 2000+random.IntN(5), spec, status...)
		live.apply(current[name])

		var all []string
		for _, text := range current {
			all = append(all, text)
		}
		fresh := plan(t, prefix)
		fresh.apply(all...)
		for name := range current {
			require.Equal(t, fresh.programming(name), live.programming(name))
			require.Equal(t, fresh.state(name), live.state(name))
		}
		for _, f := range live.Findings() {
			require.NotEqual(t, source.CodePluginFailed, f.Code, f)
			require.NotContains(t, f.Message, "also claimed by")
		}
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for want, settings := range map[string]struct {
		addresses string
		option    gateway.Option
	}{
		"not valid":              {"", gateway.WithAdvertised()},
		"224.0.0.0/24 is not":    {"224.0.0.0/24", gateway.WithAdvertised()},
		"0.0.0.0/0 is not":       {"0.0.0.0/0", gateway.WithAdvertised()},
		"not for the range":      {"10.0.0.0/24", gateway.WithAdvertised("example.com")},
		"neither an IP address":  {"10.0.0.1/32", gateway.WithAdvertised("http://example.com")},
		"by both HTTP and HTTPS": {"10.0.0.1/32", gateway.WithIngressPorts(80, 80)},
	} {
		addresses, _ := netip.ParsePrefix(settings.addresses)
		_, err := gateway.New(memory.New(), addresses, settings.option)
		assert.ErrorContains(t, err, want)
	}
}
