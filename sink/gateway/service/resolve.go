package service

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var (
	infrastructures = resolve.NewInput(kinds.Gateway, func(g *gatewayv1.Gateway) (gatewayv1.GatewayInfrastructure, bool) {
		return ptr.Deref(g.Spec.Infrastructure, gatewayv1.GatewayInfrastructure{}), true
	})
	setPorts = resolve.NewResolvedInput(kinds.ListenerSet, func(d *source.Draft) ([]port, bool) { return portsOf(d), true })

	services       = resolve.NewInput(kinds.Service, func(s *corev1.Service) (*observed, bool) { return observe(s), true })
	endpointSlices = resolve.NewInput(kinds.EndpointSlice, func(s *discoveryv1.EndpointSlice) (*observed, bool) {
		o := observe(s)
		return o, o != nil
	})
)

// observed is what matters of an object that bears the mark.
type observed struct {
	uid string
	// resourceVersion makes an edit differ from the one before, even if
	// somebody has undone just that.
	resourceVersion     string
	labels, annotations map[string]string
	// routing has a line for each port and each address.
	routing []string
}

// observe returns nil for an object without the mark.
func observe(obj source.Object) *observed {
	if obj.GetAnnotations()[ownerMark] == "" {
		return nil
	}
	o := &observed{uid: string(obj.GetUID()), resourceVersion: obj.GetResourceVersion(), labels: obj.GetLabels(), annotations: obj.GetAnnotations()}
	switch obj := obj.(type) {
	case *corev1.Service:
		for _, p := range obj.Spec.Ports {
			o.routing = append(o.routing, fmt.Sprint(p.Name, " ", p.Port))
		}
	case *discoveryv1.EndpointSlice:
		for _, p := range obj.Ports {
			o.routing = append(o.routing, fmt.Sprint(ptr.Deref(p.Name, ""), " ", ptr.Deref(p.Port, 0)))
		}
		for _, e := range obj.Endpoints {
			o.routing = append(o.routing, e.Addresses...)
		}
	}
	return o
}

// includes leaves alone what others have added.
func (o *observed) includes(want *observed) bool {
	within := func(part, whole map[string]string) bool {
		for key, value := range part {
			if have, ok := whole[key]; !ok || have != value {
				return false
			}
		}
		return true
	}
	return within(want.labels, o.labels) && within(want.annotations, o.annotations) &&
		!slices.ContainsFunc(want.routing, func(line string) bool { return !slices.Contains(o.routing, line) })
}

// Describe implements [resolve.Resolver].
func (*Writer) Describe() resolve.Description {
	return resolve.Description{
		Name:     "gateway-service",
		Stage:    resolve.StageFinish,
		Inputs:   []resolve.Dependency{infrastructures, setPorts, services, endpointSlices},
		Subjects: []source.Resource{kinds.Gateway},
	}
}

// Resolve implements [resolve.Resolver].
func (w *Writer) Resolve(o *resolve.Object) error {
	g, ok := attach.GatewayFact.Get(o.Facts)
	if !ok || !o.Is(kinds.Gateway) || o.Origin.File != "" {
		return nil
	}
	name := Name(o.Origin.Name)
	seen, exists := services.Get(o, o.Origin.Namespace, name)
	var p *plan
	switch {
	case g.Controller != w.controller:
	case g.Excluded:
		// A slip in the settings must not cost the Gateway its cluster IP.
		if w.owns(seen) {
			o.Findf(source.Warning, source.CodeHeld, "", "this feed does not serve the class %q, so Service %s stays as it is; "+
				"correct the feed's classes, or delete the Service", g.Class, name)
		}
		return nil
	default:
		p = w.planFor(o, g)
	}
	if p != nil && exists && !w.owns(seen) {
		o.Findf(source.Warning, source.CodeConflict, "", "Service %s/%s belongs to somebody else, so the Gateway has none; rename one of them", o.Origin.Namespace, name)
		p = nil
	}
	w.compare(o, &kinds.Service, name, p.service(), seen)
	for _, family := range []discoveryv1.AddressType{discoveryv1.AddressTypeIPv4, discoveryv1.AddressTypeIPv6} {
		name := sliceName(name, family)
		seen, _ := endpointSlices.Get(o, o.Origin.Namespace, name)
		w.compare(o, &kinds.EndpointSlice, name, p.slice(family), seen)
	}
	return nil
}

func (w *Writer) owns(seen *observed) bool {
	return seen != nil && seen.annotations[ownerMark] == w.controller
}

// compare adds an edit unless the object is as wanted.
func (w *Writer) compare(o *resolve.Object, r *source.Resource, name string, want source.Object, seen *observed) {
	if want == nil && w.owns(seen) || want != nil && (seen == nil || !seen.includes(observe(want))) {
		o.Items = append(o.Items, &edit{r, o.Origin.Namespace, name, want, seen})
	}
}

// planFor returns nil for a Gateway without a port.
func (w *Writer) planFor(o *resolve.Object, g *attach.Gateway) *plan {
	p := &plan{controller: w.controller, gateway: o.Origin, class: g.Class, ports: portsOf(&o.Draft)}
	for _, set := range g.ListenerSets {
		ports, _ := setPorts.Get(o, set.Namespace, set.Name)
		p.ports = append(p.ports, ports...)
	}
	if len(p.ports) == 0 {
		return nil
	}
	slices.Sort(p.ports)
	p.ports = slices.Compact(p.ports)
	p.infrastructure, _ = infrastructures.Get(o, o.Origin.Namespace, o.Origin.Name)
	programming, _ := attach.ProgrammingFact.Get(o.Facts)
	for _, text := range programming.Addresses {
		if ip, err := netip.ParseAddr(text); err == nil && ip.IsGlobalUnicast() {
			p.addresses = append(p.addresses, ip)
		}
	}
	if len(p.addresses) == 0 {
		o.Findf(source.Warning, source.CodeUnsupported, "",
			"Service %s leads nowhere, since the Gateway has no IP address that other machines can reach; give it one", Name(o.Origin.Name))
	}
	return p
}

func portsOf(d *source.Draft) []port {
	ports := map[port]bool{}
	for _, item := range d.Items {
		if entry, ok := item.(*source.Entry); ok && entry.Listener != nil {
			p := port(entry.Listener.Port)
			if entry.Listener.Protocol == source.ProtocolUDP {
				p |= udpPort
			}
			ports[p] = true
		}
	}
	return slices.Sorted(maps.Keys(ports))
}
