package endpoints

import (
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var slicesByService = resolve.NewIndex(resolve.NewInput(kinds.EndpointSlice, trimSlice),
	func(s *slice) []string { return []string{s.service} })

func serviceKey(namespace, name string) string { return namespace + "/" + name }

type slice struct {
	service string
	ports   []port
	// endpoints have no port yet.
	endpoints []source.Endpoint
	// hints has the zones of the endpoints that have any.
	hints map[netip.Addr][]string
	// findings are reported on the Service.
	findings []source.Finding
}

func trimSlice(es *discoveryv1.EndpointSlice) (*slice, bool) {
	name := es.Labels[discoveryv1.LabelServiceName]
	if name == "" {
		return nil, false
	}
	s := &slice{service: serviceKey(es.Namespace, name)}
	warnf := func(code source.Code, format string, args ...any) {
		s.findings = append(s.findings, source.Finding{Severity: source.Warning, Code: code,
			Message: "EndpointSlice " + es.Namespace + "/" + es.Name + ": " + fmt.Sprintf(format, args...)})
	}
	if es.AddressType == discoveryv1.AddressTypeFQDN {
		warnf(source.CodeUnsupported, "addressType: Kubernetes gives FQDN no meaning, so the slice is left out; list IP addresses or use an ExternalName Service")
		return s, true
	}
	for i, p := range es.Ports {
		switch protocol := ptr.Deref(p.Protocol, ""); {
		case p.Port == nil || !isTCP(protocol) && protocol != corev1.ProtocolUDP:
		case *p.Port < 1 || *p.Port > math.MaxUint16:
			warnf(source.CodeInvalid, "ports[%d]: the port %d is left out; use one from 1 to 65535", i, *p.Port)
		default:
			s.ports = append(s.ports, port{ptr.Deref(p.Name, ""), ptr.Deref(p.AppProtocol, ""), *p.Port, *p.Port, protocol == corev1.ProtocolUDP})
		}
	}
	s.endpoints = make([]source.Endpoint, 0, len(es.Endpoints))
	for i := range es.Endpoints {
		e := &es.Endpoints[i]
		var text string
		if len(e.Addresses) > 0 {
			text = e.Addresses[0] // the others have no meaning
		}
		ip, err := netip.ParseAddr(text)
		if err != nil || !ofFamily(ip, es.AddressType) {
			warnf(source.CodeInvalid, "endpoints[%d]: %q is not an %s address and is left out; correct it", i, text, cmp.Or(es.AddressType, "IP"))
			continue
		}
		s.endpoints = append(s.endpoints, endpointOf(e, ip))
		for _, zone := range ptr.Deref(e.Hints, discoveryv1.EndpointHints{}).ForZones {
			if s.hints == nil {
				s.hints = map[netip.Addr][]string{}
			}
			s.hints[ip] = append(s.hints[ip], zone.Name)
		}
	}
	return s, true
}

func ofFamily(ip netip.Addr, family discoveryv1.AddressType) bool {
	return ip.Zone() == "" && (family != discoveryv1.AddressTypeIPv4 || ip.Is4()) && (family != discoveryv1.AddressTypeIPv6 || ip.Is6())
}

func endpointOf(e *discoveryv1.Endpoint, ip netip.Addr) source.Endpoint {
	endpoint := source.Endpoint{
		Address:     netip.AddrPortFrom(ip, 0),
		Ready:       ptr.Deref(e.Conditions.Ready, true),
		Serving:     ptr.Deref(e.Conditions.Serving, true),
		Terminating: ptr.Deref(e.Conditions.Terminating, false),
		Node:        ptr.Deref(e.NodeName, ""),
		Zone:        ptr.Deref(e.Zone, ""),
	}
	if e.TargetRef != nil && e.TargetRef.Kind == kinds.Pod.Kind.Kind {
		endpoint.Pod = e.TargetRef.Name
	}
	return endpoint
}

// join fills in a backend's endpoints. Each slice gives its own number for the
// port's name, so they may differ during a rollout.
func join(b *source.Backend, udp bool, parts []*slice, forceReady bool) {
	for _, part := range parts {
		i := slices.IndexFunc(part.ports, func(p port) bool { return p.name == b.PortName && p.udp == udp })
		if i < 0 {
			continue
		}
		b.AppProtocol = cmp.Or(b.AppProtocol, part.ports[i].appProtocol)
		b.Endpoints = slices.Grow(b.Endpoints, len(part.endpoints))
		for _, e := range part.endpoints {
			e.Address = netip.AddrPortFrom(e.Address.Addr(), uint16(part.ports[i].number))
			e.Ready = e.Ready || forceReady
			b.Endpoints = append(b.Endpoints, e)
		}
	}
	// An address is in two slices while it moves, or when a new pod has taken
	// it over from one that is going: the healthier copy counts.
	slices.SortStableFunc(b.Endpoints, func(x, y source.Endpoint) int {
		return cmp.Or(x.Address.Compare(y.Address), health(y)-health(x))
	})
	b.Endpoints = slices.CompactFunc(b.Endpoints, func(x, y source.Endpoint) bool { return x.Address == y.Address })
}

func health(e source.Endpoint) (score int) {
	for _, good := range [...]bool{e.Ready, !e.Terminating, e.Serving} {
		if score *= 2; good {
			score++
		}
	}
	return score
}
