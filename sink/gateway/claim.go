package gateway

import (
	"fmt"
	"net/netip"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Each Gateway and ListenerSet records what it occupies, and yields to older
// Gateways. That settles, because none heeds what a younger one has recorded.
var (
	claimFact     = source.NewAttachment[*claim]("occupiedPorts")
	gatewayClaims = claimsOf(kinds.Gateway)
	setClaims     = claimsOf(kinds.ListenerSet)

	claimsByAddress = []*resolve.Index[*claim]{
		resolve.NewIndex(gatewayClaims, (*claim).keys), resolve.NewIndex(setClaims, (*claim).keys),
	}
)

// A claim is what a Gateway, or one of its ListenerSets, occupies.
type claim struct {
	// gateway holds only what precedence needs.
	gateway   source.Origin
	addresses []netip.Addr
	ports     []port
}

// A port is what a listener occupies on each address of its Gateway.
type port struct {
	number   int32
	protocol source.Protocol
	hostname string
}

func portOf(l *source.Listener) port { return port{l.Port, l.Protocol, l.Hostname} }

func claimsOf(r source.Resource) *resolve.Input[*claim] {
	return resolve.NewResolvedInput(r, func(d *source.Draft) (*claim, bool) { return claimFact.Get(d.Facts) })
}

func (c *claim) keys() []string { return keysOf(c.addresses) }

func keysOf(addresses []netip.Addr) (keys []string) {
	for _, a := range addresses {
		keys = append(keys, a.String())
	}
	return keys
}

// elders returns the claims that come before c on an address.
func (c *claim) elders(o *resolve.Object, address netip.Addr) (elders []*claim) {
	for _, index := range claimsByAddress {
		for _, other := range index.List(o, address.String()) {
			if other.gateway.Compare(&c.gateway) < 0 {
				elders = append(elders, other)
			}
		}
	}
	return elders
}

// clash says why a listener cannot share an address with the claims, if so.
//
// Within a Gateway the more specific hostname wins. Between Gateways that would
// let a newcomer take another owner's traffic, so there hostnames must not overlap.
func clash(claims []*claim, l *source.Listener) string {
	for _, c := range claims {
		for _, p := range c.ports {
			switch {
			case p.number != l.Port:
			case p.protocol != l.Protocol:
				return fmt.Sprintf("%s uses the port %d for %s", c.gateway.Ref, p.number, p.protocol)
			case covers(p.hostname, l.Hostname) || covers(l.Hostname, p.hostname):
				return fmt.Sprintf("%s uses the port %d for an overlapping hostname", c.gateway.Ref, p.number)
			}
		}
	}
	return ""
}

func covers(pattern, hostname string) bool {
	suffix, wildcard := strings.CutPrefix(pattern, "*")
	return pattern == "" || pattern == hostname || wildcard && strings.HasSuffix(hostname, suffix)
}

// occupy adds the object's listeners to c, and rejects those that clash.
func (c *claim) occupy(o *resolve.Object) {
	for _, address := range c.addresses {
		elders := c.elders(o, address)
		for _, l := range listenersOf(o) {
			if why := clash(elders, l); why != "" {
				attach.RejectListener(o, l.Name, string(gatewayv1.ListenerReasonPortUnavailable),
					fmt.Sprintf("on the shared address %s, the older %s; use another port, hostname or address", address, why))
			}
		}
	}
	for _, l := range listenersOf(o) {
		c.ports = append(c.ports, portOf(l))
	}
}

// listenersOf returns the listeners that are accepted so far.
func listenersOf(o *resolve.Object) (listeners []*source.Listener) {
	for _, item := range o.Items {
		if entry, ok := item.(*source.Entry); ok && entry.Listener != nil {
			listeners = append(listeners, entry.Listener)
		}
	}
	return listeners
}
