package nameserver

import (
	"iter"
	"net/netip"
	"slices"
	"strings"

	"github.com/miekg/dns"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/source"
)

// names holds the routed hosts, in lower case and with a final dot.
type names struct {
	routes map[string]map[source.Key]door
	// below counts the routed hosts under each name.
	below     map[string]int
	addresses map[source.Key]*addresses.Item
}

// A door is what DNS needs of a route.
type door struct {
	addresses source.Key
	anyDepth  bool
}

func newNames() *names {
	return &names{map[string]map[source.Key]door{}, map[string]int{}, map[source.Key]*addresses.Item{}}
}

// setRoute adds or replaces a route, or with nil removes it.
func (n *names) setRoute(host string, key source.Key, route *source.IngressValues) {
	if host == "" {
		return // a route for any host names none
	}
	name := dns.Fqdn(host)
	doors := n.routes[name]
	if route != nil {
		if doors == nil {
			doors = map[source.Key]door{}
			n.routes[name] = doors
			n.count(name, 1)
		}
		doors[key] = door{addresses.KeyOf(route), route.AnyDepth}
	} else if delete(doors, key); doors != nil && len(doors) == 0 {
		delete(n.routes, name)
		n.count(name, -1)
	}
}

func (n *names) count(name string, step int) {
	for _, parent := range parents(name) {
		if n.below[parent] += step; n.below[parent] == 0 {
			delete(n.below, parent)
		}
	}
}

func (n *names) setAddresses(key source.Key, item *addresses.Item) {
	if n.addresses[key] = item; item == nil {
		delete(n.addresses, key)
	}
}

// parents yields the names above name but the root, nearest first, each with
// the number of labels in between.
func parents(name string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for i, start := range dns.Split(name) {
			if i > 0 && !yield(i, name[start:]) {
				return
			}
		}
	}
}

// A node is all that is known of one name.
type node struct {
	exists bool
	ips    []netip.Addr
	// alias is set only if there are no ips, since a CNAME allows no other record.
	alias string
}

// find looks for the routes that a request for name would meet: those of the
// name itself, else those of the longest wildcard that is deep enough.
func (n *names) find(name string) node {
	found := n.gather(name, n.routes[name], 0)
	for depth, parent := range parents(name) {
		if !found.exists {
			found = n.gather(name, n.routes["*."+parent], depth)
		}
	}
	// NXDOMAIN would deny the names below too (RFC 8020).
	found.exists = found.exists || n.below[name] > 0
	return found
}

func (n *names) gather(name string, doors map[source.Key]door, depth int) (found node) {
	var aliases []string
	for _, d := range doors {
		if depth > 1 && !d.anyDepth {
			continue
		}
		found.exists = true
		if item := n.addresses[d.addresses]; item != nil {
			found.ips, aliases = append(found.ips, item.IPs...), append(aliases, item.Hostnames...)
		}
	}
	slices.SortFunc(found.ips, netip.Addr.Compare)
	found.ips = slices.Compact(found.ips)
	aliases = slices.DeleteFunc(aliases, func(alias string) bool { return !isHostname(alias) || dns.Fqdn(alias) == name })
	if len(found.ips) == 0 && len(aliases) > 0 {
		found.alias = dns.Fqdn(slices.Min(aliases))
	}
	return found
}

func isHostname(name string) bool {
	_, fits := dns.IsDomainName(name)
	return fits && len(validation.IsDNS1123Subdomain(strings.ToLower(strings.TrimSuffix(name, ".")))) == 0
}
