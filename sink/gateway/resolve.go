package gateway

import (
	"fmt"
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
	return resolve.Description{
		Name:     "gateway",
		Stage:    resolve.StageCheck + 5, // after the grants, and before whatever reports on the outcome
		Inputs:   []resolve.Dependency{secrets, configMaps, reserved, gatewayClaims, setClaims},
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
	case len(o.Routes) > 0 && o.Routes[0].Unattached == "":
		offerHostKeys(o)
	}
	return nil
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
		if l.Protocol == source.HTTPS && len(l.Certificates) == 0 {
			attach.RejectListener(o, l.Name, string(gatewayv1.ListenerReasonUnsupportedValue),
				"this controller has no default certificate; add tls.certificateRefs")
		}
	}

	c := &claim{gateway: source.Origin{Ref: g.Gateway, Created: o.Origin.Created}}
	if o.Is(kinds.Gateway) {
		programming := s.assign(o, c, g.Addresses)
		attach.ProgrammingFact.Set(&o.Facts, programming)
	} else if parent, ok := gatewayClaims.Get(o, g.Gateway.Namespace, g.Gateway.Name); ok {
		c.gateway, c.addresses = parent.gateway, parent.addresses
		c.occupy(o)
	}
	claimFact.Set(&o.Facts, c)
	for _, l := range listenersOf(o) {
		offerListener(o, l, c.addresses)
	}
}

func offerListener(o *resolve.Object, from *source.Listener, addresses []netip.Addr) {
	l := listener{gateway: from.Gateway, hostname: from.Hostname}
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
		l.socketID = socketID{netip.AddrPortFrom(address, uint16(from.Port)), from.Protocol == source.HTTPS}
		o.Items = append(o.Items, new(l))
	}
}

// offerIngressPorts gives equal items for every class, so they share the ports.
func (s *Server) offerIngressPorts(o *resolve.Object) {
	for i, port := range [...]uint16{s.ingressHTTP, s.ingressHTTPS} {
		if port != 0 {
			o.Items = append(o.Items, &listener{socketID: socketID{netip.AddrPortFrom(s.pool.first(), port), i == 1}})
		}
	}
}

// offerHostKeys offers an Ingress's certificates. An entry without hosts is for
// those of the rules that no other entry covers.
func offerHostKeys(o *resolve.Object) {
	entries := o.Routes[0].TLS // every route lists them all
	if len(entries) == 0 {
		return
	}
	offered := map[string]bool{}
	for i, entry := range entries {
		if entry.Secret == "" {
			continue // asks for the default certificate
		}
		pair, problem := readPair(o, o.Origin.Namespace, entry.Secret)
		if problem != nil {
			o.Findf(source.Warning, problem.Code, fmt.Sprintf("spec.tls[%d].secretName", i), "%s", problem.Message).
				Reason = string(gatewayv1.ListenerReasonInvalidCertificateRef)
			continue
		}
		hosts := slices.Clone(entry.Hosts)
		for j := range o.Routes {
			if own, _ := o.Routes[j].Certificate(); len(entry.Hosts)+len(own.Hosts) == 0 && own.Secret == entry.Secret {
				hosts = append(hosts, o.Routes[j].Host)
			}
		}
		for _, host := range hosts {
			if !offered[host] {
				offered[host] = true
				o.Items = append(o.Items, &hostKey{host, pair})
			}
		}
	}
}
