package gateway

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// An offer is an Ingress's certificate for one host.
type offer struct {
	field, host string
	pair        *keyPair
}

// certificatesOf returns an Ingress's certificates. An entry without hosts is for
// those of the rules that no other entry covers.
func certificatesOf(o *resolve.Object) (offers []offer) {
	entries := o.Routes[0].TLS // every route lists them all
	if len(entries) == 0 {
		return nil
	}
	named, offered := map[string]bool{}, map[string]int{}
	for _, entry := range entries {
		for _, host := range entry.Hosts {
			named[host] = true
		}
	}
	rest := slices.IndexFunc(entries, func(entry source.TLS) bool { return len(entry.Hosts) == 0 })
	for i, entry := range entries {
		if entry.Secret == "" && !entry.Inline.Loaded() {
			continue // asks for the default certificate
		}
		field := fmt.Sprintf("spec.tls[%d]", i)
		pair, problem := pairOf(o, entry)
		if problem != nil {
			o.Findf(source.Warning, problem.Code, field+".secretName", "%s", problem.Message).
				Reason = string(gatewayv1.ListenerReasonInvalidCertificateRef)
			continue
		}
		hosts := slices.Clone(entry.Hosts)
		for j := 0; i == rest && j < len(o.Routes); j++ {
			if host := o.Routes[j].Host; !slices.ContainsFunc(oneLabel(host), func(p string) bool { return named[p] }) {
				hosts = append(hosts, host)
			}
		}
		for _, host := range hosts {
			if at, ok := offered[host]; ok {
				offers[at].pair = offers[at].pair.with(pair)
			} else {
				offered[host] = len(offers)
				offers = append(offers, offer{field, host, pair})
			}
		}
	}
	return offers
}

func pairOf(o *resolve.Object, entry source.TLS) (*keyPair, *source.Problem) {
	if !entry.Inline.Loaded() {
		return readPair(o, o.Origin.Namespace, entry.Secret)
	}
	data := entry.Inline.Reveal()
	pair, flaw := parsePair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey])
	if pair == nil {
		return nil, unusable(o.Origin.Ref, flaw+"; correct it")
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
