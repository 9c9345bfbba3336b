package endpoints

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/routefeed/routefeed/internal/placement"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var services = resolve.NewInput(kinds.Service, trimService)

type service struct {
	ports []port
	// udp is the same Service with its UDP ports, if it has any.
	udp             *service
	clusterIPs      []netip.Addr
	externalName    string
	publishNotReady bool
	ipv6, sameZone  bool
}

// A port is a port of a Service or of an EndpointSlice.
type port struct {
	name, appProtocol string
	number            int32
	// onPods is 0 where only the pods know it.
	onPods int32
	udp    bool
}

func isTCP(protocol corev1.Protocol) bool { return protocol == "" || protocol == corev1.ProtocolTCP }

func trimService(s *corev1.Service) (*service, bool) {
	svc := serviceOf(s, false)
	if slices.ContainsFunc(s.Spec.Ports, func(p corev1.ServicePort) bool { return p.Protocol == corev1.ProtocolUDP }) {
		svc.udp = serviceOf(s, true)
	}
	return svc, true
}

// forUDP returns the Service as a UDP route sees it.
func (s *service) forUDP() *service {
	switch {
	case s.udp != nil:
		return s.udp
	case s.anyPort():
		return s
	}
	return &service{}
}

func serviceOf(s *corev1.Service, udp bool) *service {
	svc := &service{publishNotReady: s.Spec.PublishNotReadyAddresses}
	for _, p := range s.Spec.Ports {
		if (udp && p.Protocol == corev1.ProtocolUDP || !udp && isTCP(p.Protocol)) && !slices.ContainsFunc(svc.ports, func(seen port) bool { return seen.number == p.Port }) {
			svc.ports = append(svc.ports, port{p.Name, ptr.Deref(p.AppProtocol, ""), p.Port, podPortOf(p), udp})
		}
	}
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		svc.externalName = s.Spec.ExternalName
		return svc
	}
	ips := s.Spec.ClusterIPs
	if len(ips) == 0 {
		ips = []string{s.Spec.ClusterIP}
	}
	for _, text := range ips {
		// A headless Service has "None", and a manifest usually nothing.
		if ip, err := netip.ParseAddr(text); err == nil {
			svc.clusterIPs = append(svc.clusterIPs, ip)
		}
	}
	if len(s.Spec.IPFamilies) > 0 {
		svc.ipv6 = s.Spec.IPFamilies[0] == corev1.IPv6Protocol
	} else {
		svc.ipv6 = len(svc.clusterIPs) > 0 && svc.clusterIPs[0].Is6()
	}
	// PreferSameNode falls back to the zone, and PreferClose is the old name for that.
	svc.sameZone = slices.Contains([]string{"PreferClose", "PreferSameZone", "PreferSameNode"}, ptr.Deref(s.Spec.TrafficDistribution, ""))
	return svc
}

func podPortOf(p corev1.ServicePort) int32 {
	if p.TargetPort.StrVal != "" {
		return 0
	}
	return cmp.Or(p.TargetPort.IntVal, p.Port)
}

// portTo returns the Service's port that leads to a port of its pods. Only where
// the Service names its pods' ports does the route have to read the slices.
func (r *resolver) portTo(o *resolve.Object, s *service, t *source.Target) (int32, bool) {
	if i := slices.IndexFunc(s.ports, func(p port) bool { return p.onPods == t.Port }); i >= 0 {
		return s.ports[i].number, true
	}
	for _, p := range s.ports {
		if p.onPods != 0 || r.noSlices {
			continue
		}
		for _, part := range slicesByService.List(o, serviceKey(t.Namespace, t.Name)) {
			if slices.ContainsFunc(part.ports, func(own port) bool { return own.name == p.name && own.onPods == t.Port }) {
				return p.number, true
			}
		}
	}
	return t.Port, s.anyPort()
}

// anyPort reports whether the Service is a mere DNS alias, which need not list ports.
func (s *service) anyPort() bool { return s.externalName != "" && len(s.ports) == 0 }

func (s *service) portOf(t *source.Target) (int32, bool) {
	for _, p := range s.ports {
		if t.PortName != "" && p.name == t.PortName || t.PortName == "" && p.number == t.Port {
			return p.number, true
		}
	}
	return t.Port, s.anyPort() && t.Port != 0
}

func (s *service) portAdvice() string {
	if len(s.ports) == 0 {
		return "add it to the Service"
	}
	choices := make([]string, len(s.ports))
	for i, p := range s.ports {
		choices[i] = strconv.Itoa(int(p.number))
		if p.name != "" {
			choices[i] += " (" + p.name + ")"
		}
	}
	return "add it to the Service or use " + strings.Join(choices, " or ")
}

// place attaches a placement, unless it would say nothing.
func (s *service) place(b *source.Backend, p port, hints map[netip.Addr][]string) {
	where := placement.Placement{IPv6: s.ipv6, SameZone: s.sameZone, Hints: hints}
	if s.externalName != "" && p.onPods != p.number {
		where.ExternalPort = p.onPods
	}
	if s.ipv6 || s.sameZone || hints != nil || where.ExternalPort != 0 {
		placement.Attachment.Set(&b.Attachments, where)
	}
}

func (r *resolver) emitBackends(o *resolve.Object) {
	svc, ok := services.Get(o, o.Origin.Namespace, o.Origin.Name)
	if !ok {
		return
	}
	var parts []*slice
	if !r.noSlices && svc.externalName == "" {
		parts = slicesByService.List(o, serviceKey(o.Origin.Namespace, o.Origin.Name))
	}
	var hints map[netip.Addr][]string
	for _, part := range parts {
		o.Findings = append(o.Findings, part.findings...)
		if hints == nil {
			hints = maps.Clone(part.hints)
		} else {
			maps.Copy(hints, part.hints)
		}
	}
	ports := svc.ports
	if svc.anyPort() {
		ports = []port{{}}
	}
	if svc.udp != nil {
		ports = slices.Concat(ports, svc.udp.ports)
	}
	for _, p := range ports {
		backend := &source.Backend{
			BackendID:    source.BackendID{Source: o.Origin.Source, Namespace: o.Origin.Namespace, Name: o.Origin.Name, Port: p.number},
			PortName:     p.name,
			AppProtocol:  p.appProtocol,
			ClusterIPs:   svc.clusterIPs,
			ExternalName: svc.externalName,
		}
		svc.place(backend, p, hints)
		if join(backend, p.udp, parts, svc.publishNotReady); p.udp {
			o.Items = append(o.Items, &source.UDPBackend{Backend: *backend})
		} else {
			o.Items = append(o.Items, backend)
		}
	}
}
