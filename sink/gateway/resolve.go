package gateway

import (
	"net/netip"
	"slices"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Describe implements [resolve.Resolver].
func (s *Server) Describe() resolve.Description {
	inputs := []resolve.Dependency{secrets, configMaps, reserved}
	for _, ranking := range slices.Concat(ofGateways, ofIngresses, ofClasses) {
		inputs = append(inputs, ranking)
	}
	return resolve.Description{
		Name:     "gateway",
		Stage:    resolve.StageCheck + 5, // after the grants, and before whatever reports on the outcome
		Inputs:   inputs,
		Subjects: []source.Resource{kinds.Gateway, kinds.ListenerSet, kinds.IngressClass},
	}
}

// Resolve implements [resolve.Resolver]. It checks certificates and assigns
// addresses, and rejects the listeners that cannot be served.
func (s *Server) Resolve(o *resolve.Object) error {
	switch g, ok := attach.GatewayFact.Get(o.Facts); {
	case ok && !g.Excluded:
		s.resolveListeners(o, g)
	case o.Is(kinds.IngressClass) && slices.ContainsFunc(o.Items, isEntry):
		s.offerIngressPorts(o)
	case o.Binding != nil && o.Binding.Gateways:
		s.claimForRoute(o)
	case slices.ContainsFunc(o.Routes, func(r source.IngressValues) bool { return r.Unattached == "" }):
		claimForIngress(o)
	}
	return nil
}

func overTLS(l *source.Listener) bool {
	return l.Protocol == source.HTTPS || l.Protocol == source.ProtocolTLS
}

func isEntry(item source.Item) bool { return item.ItemType() == source.EntryItem }

func (s *Server) resolveListeners(o *resolve.Object, g *attach.Gateway) {
	attach.CheckReferences(o, func(ref attach.Reference) (problem *source.Problem) {
		if ref.Use == attach.CACertificate {
			_, problem = readCAs(o, ref.To)
			return problem
		}
		pair, problem := readPair(o, ref.To.Namespace, ref.To.Name)
		if pair != nil && ref.Use == attach.ClientCertificate {
			o.Items = append(o.Items, &ownKey{g.Gateway, pair})
		}
		return problem
	})
	for _, l := range listenersOf(o) {
		if overTLS(l) && !l.Passthrough && len(l.Certificates) == 0 {
			attach.RejectListener(o, l.Name, string(gatewayv1.ListenerReasonUnsupportedValue),
				"this controller has no default certificate; add tls.certificateRefs")
		}
	}

	c := newClaim(o)
	c.gateway = g.Gateway
	if o.Is(kinds.Gateway) {
		programming := s.assign(o, c, g.Addresses)
		attach.ProgrammingFact.Set(&o.Facts, programming)
	} else if parent, ok := gatewayClaims.Get(o, g.Gateway.Namespace, g.Gateway.Name); ok {
		if c.addresses = parent.addresses; c.before(parent) {
			c.origin.Created = parent.origin.Created // it has held nothing before its Gateway came
		}
		s.occupy(o, c)
	}
	c.record(o)
	for _, l := range listenersOf(o) {
		offerListener(o, l, c.addresses, s.yieldsFallback(o, c, l))
	}
}

func offerListener(o *resolve.Object, from *source.Listener, addresses []netip.Addr, yields bool) {
	l := listener{gateway: from.Gateway, hostname: from.Hostname, yields: yields, stream: from.Protocol.IsStream(), passthrough: from.Passthrough}
	if l.secure = overTLS(from); l.stream && !l.secure {
		l.raw = from.Protocol
	}
	for _, ref := range from.Certificates {
		if ref.Invalid != nil {
			continue
		}
		if pair, _ := readPair(o, ref.Namespace, ref.Name); pair != nil {
			l.pairs = append(l.pairs, pair)
		}
	}
	if validation, ok := attach.FrontendTLS.Get(from.Attachments); ok {
		l.allowInsecure = validation.AllowInsecure
		for _, ca := range validation.CAs {
			if ca.Invalid == nil {
				cas, _ := readCAs(o, ca.Ref)
				l.clientCAs = append(l.clientCAs, cas...)
			}
		}
		if l.clientCAs == nil {
			l.pairs = nil // never serve without the validation that was asked for
		}
	}
	for _, address := range addresses {
		l.address = netip.AddrPortFrom(address, uint16(from.Port))
		o.Items = append(o.Items, new(l))
	}
}
