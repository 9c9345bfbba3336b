package proxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source/policy"
)

// realClient returns the last address in a trusted peer's header that is not trusted
// too. What comes before it is the client's own word. It is the zero address if that
// entry is none, so that no address list admits the request in the name of the peer.
func realClient(peer netip.Addr, values []string, trusts func(netip.Addr) bool) netip.Addr {
	client := peer
	for _, text := range slices.Backward(slices.Collect(tokens(values))) {
		if !trusts(client) {
			break
		}
		address, err := netip.ParseAddr(strings.Trim(text, "[]"))
		if err != nil {
			withPort, _ := netip.ParseAddrPort(text)
			address = withPort.Addr()
		}
		client = address.Unmap().WithZone("")
	}
	return client
}

func (p *Proxy) trusts(address netip.Addr) bool {
	return slices.ContainsFunc(p.trusted, func(network netip.Prefix) bool { return network.Contains(address) })
}

// believeRoute applies the route's own list of trusted peers to the request as it has
// arrived. It reports whether that has changed anything.
func (x *exchange) believeRoute(arrived *http.Request) bool {
	if x.route == nil || len(x.route.Filters) == 0 || x.trusted {
		return false
	}
	first := &x.route.Filters[0] // no phase is earlier
	trust, ok := policy.TrustedProxies.Get(first.Policy)
	if !ok || !x.proxy.handles(first) || !trust.Peers.Contains(x.realClient) {
		return false
	}
	x.realClient = realClient(x.realClient, arrived.Header.Values(trust.Header), trust.Peers.Contains)
	x.dropsChain = !trust.KeepChain || trust.AddressOnly
	if !trust.AddressOnly {
		x.request, x.trusted, x.claimedScheme = arrived, true, schemeIn(arrived.Header[forwardedProto])
	}
	return true
}
