package gateway

import (
	"slices"

	"github.com/routefeed/routefeed/internal/keypair"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// An offer is an Ingress's certificate for one host.
type offer struct {
	field, host string
	pair        *keyPair
}

// certificatesOf returns an Ingress's certificates, one offer for each host.
func certificatesOf(o *resolve.Object) (offers []offer) {
	offered := map[string]int{}
	for one := range keypair.Offers(o, pairOf) {
		if at, ok := offered[one.Host]; ok {
			offers[at].pair = offers[at].pair.with(one.Pair)
		} else {
			offered[one.Host] = len(offers)
			offers = append(offers, offer{one.Field, one.Host, one.Pair})
		}
	}
	return offers
}

func pairOf(o *resolve.Object, entry source.TLS) (*keyPair, *source.Problem) {
	if !entry.Inline.Loaded() {
		return readPair(o, o.Origin.Namespace, entry.Secret)
	}
	pair, flaw := parsePair(entry.Inline.Reveal(), source.Ref{})
	if pair == nil {
		return nil, keypair.Flawed(o.Origin.Ref, flaw)
	}
	return pair, nil
}

// certifierOf returns the older Ingress whose broader certificate stays in use for
// an offer's host, or nil. It does where the host is another namespace's, and where
// only that certificate is valid for the host. Among offers for the same host the
// feed elects the oldest.
func (c *claim) certifierOf(o *resolve.Object, offer offer) *claim {
	if offer.host == "" {
		return nil
	}
	patterns := oneLabel(offer.host)
	for _, pattern := range slices.Concat(patterns[1:], []string{""}) {
		elder := ofIngresses.oldest(o, certified.at(pattern))
		if !elder.before(c) {
			continue
		}
		if elder.pairs[pattern].covers(offer.host) && !offer.pair.covers(offer.host) {
			return elder
		}
		if owner := ofIngresses.oldest(o, ruled.atEach(patterns)...); owner.before(c) && owner.origin.Namespace != c.origin.Namespace {
			return elder
		}
		break
	}
	return nil
}

// keyFor returns an offer's item. Only the namespace that has a host's certificate
// can add another kind of key to it.
func (c *claim) keyFor(o *resolve.Object, offer offer) *hostKey {
	elder := ofIngresses.oldest(o, certified.at(offer.host))
	if elder.before(c) && elder.origin.Source == c.origin.Source && elder.origin.Namespace == c.origin.Namespace {
		if held := elder.pairs[offer.host]; !held.hasKindOf(offer.pair) {
			return &hostKey{host: offer.host, pair: held.with(offer.pair), joint: true}
		}
	}
	return &hostKey{host: offer.host, pair: offer.pair}
}

func (p *keyPair) covers(host string) bool { return p.certificate.Leaf.VerifyHostname(host) == nil }

// yieldsFallback reports whether an older Ingress has a certificate for the hosts
// that nobody claims, which a listener without a hostname would take.
func (s *Server) yieldsFallback(o *resolve.Object, c *claim, l *source.Listener) bool {
	if l.Protocol != source.HTTPS || l.Hostname != "" || !slices.Contains(c.addresses, s.pool.first()) || !s.meetsIngresses(o, s.pool.first(), l) {
		return false
	}
	elder := ofIngresses.oldest(o, certified.at(""))
	if elder.before(c) {
		conflictf(o, source.Warning, "spec.listeners", "on the shared address, the older %s keeps its certificate for any host, so the listener %q serves only the hostnames of its routes; use another port or address",
			elder.origin.Ref, l.Name)
	}
	return elder.before(c)
}
