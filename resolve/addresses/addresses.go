// Package addresses publishes the addresses that controllers have written into
// the status of Gateways and Ingresses, for sinks such as DNS.
//
// They are items of their own, so a Gateway's new address is one change however
// many routes it has. [KeyOf] leads from a route to its item.
package addresses

import (
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// ItemType is the item type of *[Item].
const ItemType source.ItemType = "addresses"

// An Item says where a Gateway or an Ingress is reached. An object without an
// address has none. Both lists are sorted, without duplicates.
type Item struct {
	Object    source.Ref   `json:"object"`
	IPs       []netip.Addr `json:"ips,omitempty"`
	Hostnames []string     `json:"hostnames,omitempty"`
}

// ItemType returns [ItemType].
func (*Item) ItemType() source.ItemType { return ItemType }

// ItemID identifies the object.
func (a *Item) ItemID() string { return a.Object.ID() }

// KeyOf returns the key of the item with a route's addresses: its Gateway's,
// also if a ListenerSet lies between them, or else its own object's.
func KeyOf(route *source.IngressValues) source.Key {
	object := route.Origin.Ref
	if route.Listener().OfGateway() {
		object = route.Entry.Listener.Gateway
	}
	return source.KeyOf(&Item{Object: object})
}

// A status holds addresses as a controller wrote them.
type status struct{ ips, hostnames []string }

func (s status) orNone() (status, bool) { return s, len(s.ips)+len(s.hostnames) > 0 }

var (
	gateways = resolve.NewInput(kinds.Gateway, func(g *gatewayv1.Gateway) (status, bool) {
		var s status
		for _, a := range g.Status.Addresses {
			switch ptr.Deref(a.Type, gatewayv1.IPAddressType) {
			case gatewayv1.IPAddressType:
				s.ips = append(s.ips, a.Value)
			case gatewayv1.HostnameAddressType:
				s.hostnames = append(s.hostnames, a.Value)
			default: // only its controller knows what it means
			}
		}
		return s.orNone()
	})
	ingresses = resolve.NewInput(kinds.Ingress, func(ing *networkingv1.Ingress) (status, bool) {
		var s status
		for _, a := range ing.Status.LoadBalancer.Ingress {
			if a.IP != "" {
				s.ips = append(s.ips, a.IP)
			}
			if a.Hostname != "" {
				s.hostnames = append(s.hostnames, a.Hostname)
			}
		}
		return s.orNone()
	})
)

// An Option configures the resolver.
type Option func(*config)

type config struct{ name string }

// WithName gives the resolver another name. A sink that needs addresses can then
// embed one of its own, and works whether or not the feed has another.
func WithName(name string) Option { return func(c *config) { c.name = name } }

// New returns the resolver, by default named "addresses".
func New(opts ...Option) resolve.Resolver {
	c := config{name: "addresses"}
	for _, opt := range opts {
		opt(&c)
	}
	return resolve.New(resolve.Description{
		Name:     c.name,
		Stage:    resolve.StageFinish,
		Inputs:   []resolve.Dependency{gateways, ingresses},
		Subjects: []source.Resource{kinds.Gateway},
	}, func(o *resolve.Object) error {
		switch {
		case selection.Excluded(o):
		case o.Is(kinds.Gateway):
			emit(o, gateways, "status.addresses")
		case o.Is(kinds.Ingress):
			emit(o, ingresses, "status.loadBalancer.ingress")
		}
		return nil
	})
}

func emit(o *resolve.Object, from *resolve.Input[status], field string) {
	s, ok := from.Get(o, o.Origin.Namespace, o.Origin.Name)
	if !ok {
		return
	}
	item := &Item{Object: o.Origin.Ref}
	for _, text := range s.ips {
		if ip, err := netip.ParseAddr(text); err == nil {
			item.IPs = append(item.IPs, ip)
		} else {
			o.Findf(source.Warning, source.CodeInvalid, field, "%q is not an IP address and is left out; check the controller that wrote it", text)
		}
	}
	for _, name := range s.hostnames {
		item.Hostnames = append(item.Hostnames, strings.TrimSuffix(strings.ToLower(name), "."))
	}
	slices.SortFunc(item.IPs, netip.Addr.Compare)
	slices.Sort(item.Hostnames)
	item.IPs, item.Hostnames = slices.Compact(item.IPs), slices.Compact(item.Hostnames)
	key := source.KeyOf(item)
	offered := slices.ContainsFunc(o.Items, func(other source.Item) bool { return source.KeyOf(other) == key })
	if !offered && len(item.IPs)+len(item.Hostnames) > 0 {
		o.Items = append(o.Items, item)
	}
}
