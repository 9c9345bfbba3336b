package openshift

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// maxPorts bounds the ports of one Service that a Route without a port uses.
const maxPorts = 16

var servicePorts = resolve.NewInput(kinds.Service, func(s *corev1.Service) (ports []int32, _ bool) {
	for _, p := range s.Spec.Ports {
		if (p.Protocol == "" || p.Protocol == corev1.ProtocolTCP) && len(ports) < maxPorts {
			ports = append(ports, p.Port)
		}
	}
	return ports, true
})

// Describe implements [resolve.Resolver].
func (*Adapter) Describe() resolve.Description {
	return resolve.Description{Name: "openshift", Stage: resolve.StageAttach, Inputs: []resolve.Dependency{claims, servicePorts}}
}

// Resolve implements [resolve.Resolver]. It admits a Route unless an older one has
// its host, and finds the ports of one that names none.
func (a *Adapter) Resolve(o *resolve.Object) error {
	c, ok := claimFact.Get(o.Facts)
	if !ok {
		return nil
	}
	read, _ := readFact.Get(o.Facts)
	dialect.MarkRead(o, read...)
	var elder *claim
	if !a.config.SharedHosts {
		elder = c.owner(o)
	}
	if elder == nil {
		elder = c.twin(o)
	}
	if elder != nil {
		yield(o, c, elder)
		return nil
	}
	rank := c.rank(o)
	for i := range o.Routes {
		route := &o.Routes[i]
		if route.Targets = withPorts(o, route.Targets); route.Stream == nil {
			route.Rank = rank
		}
	}
	return nil
}

func yield(o *resolve.Object, c, elder *claim) {
	why := fmt.Sprintf("the older %s has the host %s", elder.origin.Ref, elder.pattern)
	o.Findf(source.Error, source.CodeConflict, "spec.host", "%s, so none of %s%s is served; use another host, or in the same namespace another path", why, c.pattern, c.path).
		Reason = "HostAlreadyClaimed"
	claimFact.Set(&o.Facts, nil)
	for i := range o.Routes {
		o.Routes[i].Unattached = why
	}
}

// withPorts shares the weight of a target without a port among all its Service's,
// and gives that of a missing Service to the others, as the router does.
func withPorts(o *resolve.Object, written []source.Target) (targets []source.Target) {
	ports, found, scale := make([][]int32, len(written)), make([]bool, len(written)), 1
	for i, t := range written {
		if ports[i], found[i] = servicePorts.Get(o, t.Namespace, t.Name); t.Port != 0 || t.PortName != "" || ports[i] == nil {
			ports[i] = []int32{t.Port}
		}
		if scale%len(ports[i]) != 0 {
			scale *= len(ports[i])
		}
	}
	for i, t := range written {
		if !found[i] && slices.Contains(found, true) {
			t.Weight = 0
		}
		if len(ports[i]) > 1 {
			o.Findf(source.Warning, source.CodeAmbiguous, t.Field, "without spec.port, requests go to all %d ports of the Service %s; name one", len(ports[i]), t.Name)
		}
		t.Weight *= int32(scale / len(ports[i]))
		for _, t.Port = range ports[i] {
			targets = append(targets, t)
		}
	}
	return targets
}
