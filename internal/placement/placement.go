// Package placement picks among the endpoints of a backend by IP family and zone.
package placement

import (
	"net/netip"
	"slices"

	"github.com/routefeed/routefeed/source"
)

// Attachment is on the backends whose Service says more about where
// traffic goes than which endpoints there are.
var Attachment = source.NewAttachment[Placement]("placement")

// A Placement is what a Service and its EndpointSlices say about which endpoints to use.
type Placement struct {
	// IPv6 is set if that is the Service's first family.
	IPv6 bool `json:"ipv6,omitempty"`
	// SameZone is set if its trafficDistribution prefers close endpoints.
	SameZone bool `json:"sameZone,omitempty"`
	// Hints has the zones that an endpoint is meant to serve.
	Hints map[netip.Addr][]string `json:"hints,omitempty"`
	// ExternalPort is the targetPort of an ExternalName Service, if it is another.
	ExternalPort int32 `json:"externalPort,omitempty"`
}

// Nearest returns the usable endpoints for a proxy in a zone, which may be empty.
// They are of one IP family, since a dual-stack pod is listed twice. Hints count as
// they do for kube-proxy: if all endpoints have some, and one is for the zone.
// The caller must not change the result.
func Nearest(b *source.Backend, zone string) []source.Endpoint {
	p, _ := Attachment.Get(b.Attachments)
	endpoints := prefer(b.Usable(), func(e source.Endpoint) bool { return e.Address.Addr().Is6() == p.IPv6 })
	switch {
	case zone == "":
	case len(p.Hints) == 0 && p.SameZone:
		return prefer(endpoints, func(e source.Endpoint) bool { return e.Zone == zone })
	case !slices.ContainsFunc(endpoints, func(e source.Endpoint) bool { return p.Hints[e.Address.Addr()] == nil }):
		return prefer(endpoints, func(e source.Endpoint) bool { return slices.Contains(p.Hints[e.Address.Addr()], zone) })
	}
	return endpoints
}

// prefer returns the wanted endpoints, or all if none is.
func prefer(all []source.Endpoint, wanted func(source.Endpoint) bool) []source.Endpoint {
	if !slices.ContainsFunc(all, wanted) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(e source.Endpoint) bool { return !wanted(e) })
}
