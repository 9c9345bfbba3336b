package gateway

import (
	"fmt"
	"net/netip"
	"slices"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A Gateway's status is the only record of its address. So every replica comes
// to the same answer, and a restart changes nothing.
var (
	tenures = resolve.NewInput(kinds.Gateway, func(g *gatewayv1.Gateway) (t tenure, _ bool) {
		for _, a := range g.Spec.Addresses {
			t.asked = appendIP(t.asked, a.Type, a.Value)
		}
		for _, a := range g.Status.Addresses {
			t.held = appendIP(t.held, a.Type, a.Value)
		}
		return t, true
	})
	// reserved has the addresses that are not free, whatever their Gateway's age.
	reserved = resolve.NewIndex(tenures, func(t tenure) []string {
		return slices.Compact(slices.Sorted(slices.Values(keysOf(slices.Concat(t.asked, t.held)))))
	})
)

// A tenure has the addresses in a Gateway's spec and in its status.
type tenure struct{ asked, held []netip.Addr }

func appendIP(ips []netip.Addr, kind *gatewayv1.AddressType, value string) []netip.Addr {
	if ip, err := netip.ParseAddr(value); err == nil && ptr.Deref(kind, gatewayv1.IPAddressType) == gatewayv1.IPAddressType {
		return append(ips, ip)
	}
	return ips
}

// assign gives c the Gateway's addresses, and returns what its status should say.
func (s *Server) assign(o *resolve.Object, c *claim, asked []attach.Address) (p attach.Programming) {
	lackf := func(reason gatewayv1.GatewayConditionReason, field, format string, args ...any) {
		f := o.Findf(source.Error, source.CodeInvalid, field, format, args...)
		if f.Reason = string(reason); p.Reason == "" {
			p.Reason, p.Message = f.Reason, f.Message
		}
	}
	dynamic := len(asked) == 0
	for i, a := range asked {
		field := fmt.Sprintf("spec.addresses[%d]", i)
		ip, _ := netip.ParseAddr(a.Value)
		switch {
		case slices.Contains(s.advertised, a.Value), slices.Contains(s.advertised, ip.String()):
			c.add(s.pool.first())
		case a.Type != string(gatewayv1.IPAddressType):
			attach.Reject(o, field, string(gatewayv1.GatewayReasonUnsupportedAddress),
				fmt.Sprintf("addresses of the type %q are not supported; use the type IPAddress or leave the address out", a.Type))
			c.addresses = nil
			return p
		case a.Value == "":
			dynamic = true
		case s.pool.has(ip):
			c.add(ip)
		default:
			lackf(gatewayv1.GatewayReasonAddressNotUsable, field,
				"%q is not among this controller's addresses, %s; use one of those or leave the value out", a.Value, s.pool)
		}
	}
	if dynamic {
		c.add(s.pick(o, c))
	}

	served := len(listenersOf(o))
	if s.occupy(o, c); served > 0 && len(listenersOf(o)) == 0 {
		reason := gatewayv1.GatewayReasonAddressNotUsable
		if dynamic {
			reason = gatewayv1.GatewayReasonAddressNotAssigned
		}
		lackf(reason, "spec.addresses", "older objects leave no room for any listener on %s; use other ports or hostnames, or give the controller more addresses", c.addresses[0])
		c.addresses = nil
	}
	c.keys = append(c.keys, keysOf(c.addresses)...)
	p.Addresses = s.publish(c.addresses)
	return p
}

func (c *claim) add(address netip.Addr) {
	if !slices.Contains(c.addresses, address) {
		c.addresses = append(c.addresses, address)
	}
}

// pick returns the address that the Gateway has, if all its listeners fit there;
// else a free one; else the one where the fewest of them clash.
func (s *Server) pick(o *resolve.Object, c *claim) (best netip.Addr) {
	if s.pool.IsSingleIP() {
		return s.pool.first()
	}
	listeners := listenersOf(o)
	fewest := len(listeners) + 1
	consider := func(address netip.Addr) {
		clashes := 0
		for _, l := range listeners {
			if s.clash(o, c, address, l) != "" {
				clashes++
			}
		}
		if clashes < fewest {
			best, fewest = address, clashes
		}
	}
	t, _ := tenures.Get(o, o.Origin.Namespace, o.Origin.Name)
	for _, address := range t.held {
		if s.pool.has(address) && !slices.Contains(c.addresses, address) {
			if consider(address); fewest == 0 {
				return best
			}
		}
	}
	for address := range s.pool.order(o.Origin.Namespace + "/" + o.Origin.Name) {
		if c.elder(o, address.String()) == nil && !reserved.Has(o, address.String()) {
			return address
		}
		consider(address)
	}
	return best
}

func keysOf(addresses []netip.Addr) (keys []string) {
	for _, a := range addresses {
		keys = append(keys, a.String())
	}
	return keys
}
