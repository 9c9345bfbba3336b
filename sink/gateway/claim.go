package gateway

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/match/ports"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Each object records what it occupies, and yields to older ones. That settles,
// because none heeds what a younger one has recorded.
var (
	claimFact     = source.NewAttachment[*claim]("occupiedPorts")
	gatewayClaims = claimsOf(kinds.Gateway)

	ofListeners = party{rank(gatewayClaims), rank(claimsOf(kinds.ListenerSet))}
	ofGateways  = slices.Concat(ofListeners, party{rank(claimsOf(kinds.HTTPRoute)), rank(claimsOf(kinds.GRPCRoute)), rank(claimsOf(kinds.TLSRoute))})
	ofIngresses = party{rank(claimsOf(kinds.Ingress))}
	ofClasses   = party{rank(claimsOf(kinds.IngressClass))}
)

// A claim is what one object occupies.
type claim struct {
	// origin holds only what precedence needs.
	origin source.Origin
	// gateway is the object itself or the parent of a ListenerSet, and else zero.
	gateway   source.Ref
	addresses []netip.Addr
	// keys name what is occupied. Rivals look under the keys that they would clash with.
	keys []string
	// pairs are an Ingress's certificates, by host.
	pairs map[string]*keyPair
}

func newClaim(o *resolve.Object) *claim {
	return &claim{origin: source.Origin{Ref: o.Origin.Ref, Created: o.Origin.Created}}
}

func (c *claim) compare(other *claim) int { return c.origin.Compare(&other.origin) }

// before reports whether c, which may be nil, comes before other.
func (c *claim) before(other *claim) bool { return c != nil && c.compare(other) < 0 }

// older returns the older of two claims, either of which may be nil.
func older(a, b *claim) *claim {
	if a == nil || b.before(a) {
		return b
	}
	return a
}

// record shows the claim to other objects.
func (c *claim) record(o *resolve.Object) {
	slices.Sort(c.keys)
	c.keys = slices.Compact(c.keys)
	claimFact.Set(&o.Facts, c)
}

func claimsOf(r source.Resource) *resolve.Input[*claim] {
	return resolve.NewResolvedInput(r, func(d *source.Draft) (*claim, bool) { return claimFact.Get(d.Facts) })
}

// A party has the claims of some kinds.
type party []resolve.Ranking[*claim]

func rank(claims *resolve.Input[*claim]) resolve.Ranking[*claim] {
	return resolve.NewRanking(claims, func(c *claim) []string { return c.keys }, (*claim).compare)
}

// oldest returns the oldest claim under any of the keys, or nil.
func (p party) oldest(o *resolve.Object, keys ...string) (oldest *claim) {
	for _, ranking := range p {
		for _, key := range keys {
			first, _ := ranking.First(o, key)
			oldest = older(oldest, first)
		}
	}
	return oldest
}

// elder returns the oldest claim of another Gateway under the keys, if that comes before c.
func (c *claim) elder(o *resolve.Object, keys ...string) (elder *claim) {
	for _, ranking := range ofListeners {
		for _, key := range keys {
			switch first, _ := ranking.First(o, key); {
			case !first.before(c):
			case first.gateway != c.gateway:
				elder = older(elder, first)
			default: // another Gateway may be next in line
				for _, other := range ranking.List(o, key) {
					if other.gateway != c.gateway && other.before(c) {
						elder = older(elder, other)
					}
				}
			}
		}
	}
	return elder
}

// A place is where hostnames are claimed: a port of an address, or a name for several.
type place string

func placeOf(address netip.Addr, port int32) place {
	return place(netip.AddrPortFrom(address, uint16(port)).String())
}

// placeFor keeps UDP apart, whose ports are not those of TCP.
func placeFor(address netip.Addr, l *source.Listener) place {
	if l.Protocol == source.ProtocolUDP {
		return placeOf(address, l.Port) + "/udp"
	}
	return placeOf(address, l.Port)
}

// speaks is the key of those that use the place for a protocol.
func (p place) speaks(protocol source.Protocol) string { return string(p) + " " + string(protocol) }

// at is the key of those that claim exactly this pattern.
func (p place) at(pattern string) string { return string(p) + " =" + pattern }

// below is the key of those whose narrower pattern this one covers.
func (p place) below(pattern string) string { return string(p) + " <" + pattern }

// keysFor returns the keys of a claim to a pattern.
func (p place) keysFor(pattern string) []string {
	keys := []string{p.at(pattern)}
	for _, broad := range broader(pattern) {
		keys = append(keys, p.below(broad))
	}
	return keys
}

// covering returns the keys of the claims that have all hosts of a pattern.
func (p place) covering(pattern string) []string {
	keys := []string{p.at(pattern)}
	for _, broad := range broader(pattern) {
		keys = append(keys, p.at(broad))
	}
	return keys
}

// broader returns the other patterns that cover a pattern, from the narrowest to the empty one.
func broader(pattern string) (patterns []string) {
	for rest := strings.TrimPrefix(pattern, "*."); rest != ""; {
		if _, rest, _ = strings.Cut(rest, "."); rest != "" {
			patterns = append(patterns, "*."+rest)
		} else {
			patterns = append(patterns, "")
		}
	}
	return patterns
}

// clash says why older objects leave a listener no room on an address, if so.
//
// Within a Gateway the more specific hostname wins. Between Gateways that would
// let a newcomer take another owner's traffic, so there hostnames must not overlap.
func (s *Server) clash(o *resolve.Object, c *claim, address netip.Addr, l *source.Listener) string {
	p := placeFor(address, l)
	for _, protocol := range ports.Rivals[l.Protocol] {
		elder := c.elder(o, p.speaks(protocol))
		if ingresses := ingressesOn(o, p.speaks(protocol)); ingresses.before(c) {
			elder = older(elder, ingresses)
		}
		if elder != nil {
			return fmt.Sprintf("%s uses the port %d for %s", elder.origin.Ref, l.Port, protocol)
		}
	}
	if elder := c.elder(o, append(p.covering(l.Hostname), p.below(l.Hostname))...); elder != nil {
		return fmt.Sprintf("%s uses the port %d for an overlapping hostname", elder.origin.Ref, l.Port)
	}
	if s.meetsIngresses(o, address, l) {
		if elder := c.ingressHolding(o, l.Hostname); elder != nil {
			return fmt.Sprintf("%s has the host %s", elder.origin.Ref, l.Hostname)
		}
	}
	return ""
}

// occupy adds the object's listeners to c, and rejects those that clash.
func (s *Server) occupy(o *resolve.Object, c *claim) {
	for _, address := range c.addresses {
		for _, l := range listenersOf(o) {
			if why := s.clash(o, c, address, l); why != "" {
				attach.RejectListener(o, l.Name, string(gatewayv1.ListenerReasonPortUnavailable),
					fmt.Sprintf("on the shared address %s, the older %s; use another port, hostname or address", address, why))
			}
		}
	}
	for _, address := range c.addresses {
		for _, l := range listenersOf(o) {
			p := placeFor(address, l)
			c.keys = append(append(c.keys, p.speaks(l.Protocol)), p.keysFor(l.Hostname)...)
			if s.meetsIngresses(o, address, l) {
				c.holdForGateway(o, "spec.listeners", l.Hostname)
			}
		}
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
