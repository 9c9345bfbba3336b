package gateway

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/ports"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// Where Ingresses and Gateways share ports, a host belongs to the side with the
// oldest claim that covers it. A newcomer loses what lies within such a claim,
// so at a request the most specific claim that is left decides.
const (
	// shared stands for both ports of Ingresses.
	shared place = "shared"
	// ruled has the hosts of Ingresses' rules, and certified those of their certificates.
	ruled     place = "ruled"
	certified place = "certified"
	// anyClaim is a key of each Ingress and IngressClass, and of each claim of Gateways to a shared host.
	anyClaim = "any"
)

// ingressesOn returns the oldest IngressClass or Ingress, if Ingresses use a port as the key says.
func ingressesOn(o *resolve.Object, key string) *claim {
	class := ofClasses.oldest(o, key)
	if class == nil {
		return nil
	}
	return older(class, ofIngresses.oldest(o, anyClaim))
}

// meetsIngresses reports whether a listener shares its port with Ingresses.
func (s *Server) meetsIngresses(o *resolve.Object, address netip.Addr, l *source.Listener) bool {
	protocol := l.Protocol
	if overTLS(l) {
		protocol = source.HTTPS
	}
	return address == s.pool.first() && ofClasses.oldest(o, placeOf(address, l.Port).speaks(protocol)) != nil
}

// offerIngressPorts gives equal items for every class, so they share the ports.
func (s *Server) offerIngressPorts(o *resolve.Object) {
	s.offerDefaultCertificate(o)
	c := newClaim(o)
	c.keys = []string{anyClaim}
	for _, port := range []struct {
		number   uint16
		protocol source.Protocol
	}{{s.ingressHTTP, source.HTTP}, {s.ingressHTTPS, source.HTTPS}} {
		if port.number == 0 {
			continue
		}
		p, free := placeOf(s.pool.first(), int32(port.number)), true
		c.keys = append(c.keys, p.speaks(port.protocol))
		for _, protocol := range ports.Rivals[port.protocol] {
			// A listener that is younger than the Ingresses has been rejected.
			if elder := ofListeners.oldest(o, p.speaks(protocol)); elder != nil {
				free = false
				conflictf(o, source.Error, "", "the older %s uses the port %d for %s, so Ingresses are not served by %s; move that listener, or give Ingresses another port",
					elder.origin.Ref, port.number, protocol, port.protocol)
			}
		}
		if free {
			o.Items = append(o.Items, &listener{socketID: socketID{address: netip.AddrPortFrom(s.pool.first(), port.number), secure: port.protocol == source.HTTPS}})
		}
	}
	c.record(o)
}

func conflictf(o *resolve.Object, severity source.Severity, field, format string, args ...any) {
	o.Findf(severity, source.CodeConflict, field, format, args...).Reason = "Conflicted"
}

// oneLabel returns the patterns of Ingresses that cover a host or one of their wildcards.
func oneLabel(pattern string) []string {
	if above := broader(pattern); len(above) > 1 && !hostname.IsWildcard(pattern) {
		return []string{pattern, above[0]}
	}
	return []string{pattern}
}

func (p place) atEach(patterns []string) (keys []string) {
	for _, pattern := range patterns {
		keys = append(keys, p.at(pattern))
	}
	return keys
}

// ingressHolding returns the Ingress that keeps all of a hostname from c, a claim
// of Gateways, or nil. Their wildcards reach deeper than any Ingress's.
func (c *claim) ingressHolding(o *resolve.Object, pattern string) *claim {
	if pattern == "" || hostname.IsWildcard(pattern) {
		return nil
	}
	if rival := ofIngresses.oldest(o, shared.atEach(oneLabel(pattern))...); rival.before(c) && rival.before(c.oldestOfGateways(o, pattern)) {
		return rival
	}
	return nil
}

func (c *claim) oldestOfGateways(o *resolve.Object, pattern string) *claim {
	return older(c, ofGateways.oldest(o, shared.covering(pattern)...))
}

// gatewayHolding returns the claim of Gateways that keeps all of a host from c, an Ingress, or nil.
func (c *claim) gatewayHolding(o *resolve.Object, pattern string) *claim {
	if pattern == "" || !ofGateways.oldest(o, anyClaim).before(c) {
		return nil
	}
	rival := ofGateways.oldest(o, shared.covering(pattern)...)
	if rival.before(c) && rival.before(older(c, ofIngresses.oldest(o, shared.atEach(oneLabel(pattern))...))) {
		return rival
	}
	return nil
}

// holdForGateway claims a hostname on the shared ports. Having none claims nothing.
func (c *claim) holdForGateway(o *resolve.Object, field, pattern string) {
	if pattern == "" {
		return
	}
	c.keys = append(c.keys, anyClaim, shared.at(pattern))
	for _, wildcard := range oneLabel(pattern)[1:] {
		c.keys = append(c.keys, shared.below(wildcard))
	}
	if hostname.IsWildcard(pattern) {
		warnOfPart(o, field, pattern, c, ofIngresses.oldest(o, shared.at(pattern), shared.below(pattern)))
	}
}

func warnOfPart(o *resolve.Object, field, pattern string, c, rival *claim) {
	if rival.before(c) {
		conflictf(o, source.Warning, field, "on the shared address, the older %s keeps its hosts within %s; use another hostname or address to serve those too",
			rival.origin.Ref, pattern)
	}
}

// yield takes a route out of service for the older holder of its host.
func yield(o *resolve.Object, route *source.IngressValues, field string, elder *claim) {
	route.Unattached = fmt.Sprintf("on the shared address, the older %s has the host %s", elder.origin.Ref, route.Host)
	conflictf(o, source.Error, field, "%s; use another host, or delete one of them", route.Unattached)
}

// claimForRoute settles the hosts of a route on listeners that share a port with Ingresses.
func (s *Server) claimForRoute(o *resolve.Object) {
	const field = "spec.hostnames"
	if ofClasses.oldest(o, anyClaim) == nil {
		return
	}
	c, held := newClaim(o), map[string]bool{}
	meets, elders := map[*source.Listener]bool{}, map[string]*claim{}
	for i := range o.Routes {
		route, l := &o.Routes[i], o.Routes[i].Listener()
		if l == nil || route.Host == "" || route.Unattached != "" {
			continue
		}
		if _, known := meets[l]; !known {
			g, ok := gatewayClaims.Get(o, l.Gateway.Namespace, l.Gateway.Name)
			meets[l] = ok && slices.Contains(g.addresses, s.pool.first()) && s.meetsIngresses(o, s.pool.first(), l)
		}
		if !meets[l] {
			continue
		}
		if _, known := elders[route.Host]; !known {
			elders[route.Host] = c.ingressHolding(o, route.Host)
		}
		if elder := elders[route.Host]; elder != nil {
			yield(o, route, field, elder)
		} else if l.Hostname == "" && !held[route.Host] { // otherwise the listener holds it
			held[route.Host] = true
			c.holdForGateway(o, field, route.Host)
			o.Items = append(o.Items, &heldHost{route.Host, false})
		}
	}
	if c.keys != nil {
		c.record(o)
	}
}

// claimForIngress settles the hosts and the certificates of an Ingress.
func claimForIngress(o *resolve.Object) {
	c, elders := newClaim(o), map[string]*claim{}
	c.keys = []string{anyClaim}
	hold := func(field, host string) (elder *claim) {
		elder, known := elders[host]
		if known || host == "" {
			return elder
		}
		if elders[host] = c.gatewayHolding(o, host); elders[host] == nil {
			c.keys = append(c.keys, shared.keysFor(host)...)
			o.Items = append(o.Items, &heldHost{host, true})
			if hostname.IsWildcard(host) {
				warnOfPart(o, field, host, c, ofGateways.oldest(o, shared.below(host)))
			}
		}
		return elders[host]
	}
	offers := certificatesOf(o)
	for i := range o.Routes {
		route := &o.Routes[i]
		if route.Unattached != "" {
			continue
		}
		if elder := hold(route.Field, route.Host); elder != nil {
			yield(o, route, route.Field, elder)
		} else if route.Host != "" {
			c.keys = append(c.keys, ruled.at(route.Host))
		}
	}
	for _, offer := range offers {
		elder := hold(offer.field, offer.host)
		if elder == nil {
			elder = c.certifierOf(o, offer)
		}
		if elder != nil {
			conflictf(o, source.Warning, offer.field, "the older %s keeps its certificate for %s; take the host out of tls, or delete one of them", elder.origin.Ref, offer.host)
			continue
		}
		if c.pairs == nil {
			c.pairs = map[string]*keyPair{}
		}
		c.keys, c.pairs[offer.host] = append(c.keys, certified.at(offer.host)), offer.pair
		o.Items = append(o.Items, c.keyFor(o, offer))
	}
	c.record(o)
}
