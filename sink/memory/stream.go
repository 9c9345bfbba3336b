package memory

import (
	"iter"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// LookupStream returns the route that wins a TLS or TCP connection, or a UDP
// datagram, on the scope's port. Without a port it looks at the listener that the
// scope names, and otherwise finds only routes without one. The server name is
// empty except for TLS.
//
// It allocates nothing for a name in lower case, and sees all of a batch at once.
// Unlike a request's lookup, it waits while a batch's streams are put in.
func (t *Table) LookupStream(scope Scope, protocol source.Protocol, serverName string) (*source.StreamRoute, bool) {
	host := strings.ToLower(strings.TrimSuffix(serverName, "."))
	x := &t.streams
	x.mu.RLock()
	defer x.mu.RUnlock()
	key := streamKey{protocol: protocol}
	if scope.Class == "" && !scope.Ingresses {
		key.namespace, key.gateway = scope.Namespace, scope.Gateway
	}
	if scope.Port == 0 && scope.Listener != "" {
		scope.Port = x.ports[source.ListenerName{Namespace: scope.Namespace, Gateway: scope.Gateway, Listener: scope.Listener}]
	}
	for key.host = range hostKeys(host) {
		var best *source.StreamRoute
		for _, key.port = range [...]int32{scope.Port, 0} {
			for _, route := range x.lists[key] {
				if hostname.Matches(route.Host, route.AnyDepth, host) && scope.includes(route.Origin, route.Entry) && !x.hides(route.Listener(), host) {
					if best == nil || compareStreams(route, best) < 0 {
						best = route
					}
					break
				}
			}
		}
		if best != nil {
			return best, true
		}
	}
	return nil, false
}

// Streams yields the TLS, TCP and UDP routes that the table had when it was
// called, in no particular order.
func (t *Table) Streams() iter.Seq[*source.StreamRoute] {
	t.streams.mu.RLock()
	defer t.streams.mu.RUnlock()
	return slices.Values(slices.Collect(maps.Values(t.streams.routes)))
}

// StreamBackend returns the endpoints behind a target of a route: those of the
// Service's UDP port for a UDP route, and otherwise as [Table.Backend] does.
func (t *Table) StreamBackend(route *source.StreamRoute, target *source.Target) (*source.Backend, bool) {
	id := route.Values().Backend(target)
	if route.Protocol != source.ProtocolUDP {
		return t.Backend(id)
	}
	t.streams.mu.RLock()
	backend, ok := t.streams.udp[id]
	t.streams.mu.RUnlock()
	if ok {
		return backend, true
	}
	id.Port = 0 // an ExternalName Service without ports
	return t.Backend(id)
}

// streamIndex holds the streams. Connections come far less often than requests,
// so plain maps under a lock do.
type streamIndex struct {
	mu     sync.RWMutex
	routes map[string]*source.StreamRoute
	// lists are in order of precedence. A Gateway's route is also in the one for all.
	lists map[streamKey][]*source.StreamRoute
	// listeners has those of TLS, TCP, UDP and HTTPS, and named counts the hostnames
	// of those that are told apart by the server name.
	listeners map[source.Key]*source.Listener
	named     map[streamKey]int
	ports     map[source.ListenerName]int32
	udp       map[source.BackendID]*source.Backend
}

type streamKey struct {
	protocol           source.Protocol
	namespace, gateway string
	port               int32
	// host is a name, or a wildcard without its star, or empty.
	host string
}

// hostKeys yields the keys of the patterns that may cover a host, the most specific first.
func hostKeys(host string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := range len(host) {
			if (i == 0) != (host[i] == '.') && len(host)-i <= maxServerName && !yield(host[i:]) {
				return
			}
		}
		yield("")
	}
}

// maxServerName bounds the work on a hostile name. No pattern is longer.
const maxServerName = 253

func listenerKey(l *source.Listener) streamKey {
	return streamKey{namespace: l.Gateway.Namespace, gateway: l.Gateway.Name, port: l.Port, host: strings.TrimPrefix(l.Hostname, "*")}
}

// hides reports whether a more specific listener on l's port takes the host.
func (x *streamIndex) hides(l *source.Listener, host string) bool {
	if l == nil || l.Protocol != source.ProtocolTLS {
		return false
	}
	own := listenerKey(l)
	key := own
	for key.host = range hostKeys(host) {
		if key == own || x.named[key] > 0 {
			break
		}
	}
	return key != own
}

func compareStreams(a, b *source.StreamRoute) int {
	order, _ := source.CompareStreams(a, b)
	return order
}

func (x *streamIndex) apply(b *sink.Batch) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if b.Complete || x.routes == nil {
		x.routes, x.lists, x.udp = map[string]*source.StreamRoute{}, map[streamKey][]*source.StreamRoute{}, map[source.BackendID]*source.Backend{}
		x.listeners, x.named, x.ports = map[source.Key]*source.Listener{}, map[streamKey]int{}, map[source.ListenerName]int32{}
	}
	for _, c := range b.Changes {
		switch c.Key.Type {
		case source.StreamItem:
			route, _ := c.New.(*source.StreamRoute)
			x.setRoute(c.Key.ID, route)
		case source.EntryItem, source.StreamEntryItem:
			x.setListener(c.Key, c.New)
		case source.UDPBackendItem:
			if backend, ok := c.New.(*source.UDPBackend); ok {
				x.udp[backend.BackendID] = &backend.Backend
			} else {
				delete(x.udp, c.Old.(*source.UDPBackend).BackendID)
			}
		}
	}
}

func keysOfStream(route *source.StreamRoute) []streamKey {
	all := streamKey{protocol: route.Protocol, port: route.ListensOn(), host: strings.TrimPrefix(route.Host, "*")}
	l := route.Listener()
	if l == nil {
		return []streamKey{all}
	}
	own := all
	own.namespace, own.gateway = l.Gateway.Namespace, l.Gateway.Name
	return []streamKey{all, own}
}

func (x *streamIndex) setRoute(id string, route *source.StreamRoute) {
	if old := x.routes[id]; old != nil {
		delete(x.routes, id)
		for _, key := range keysOfStream(old) {
			if x.lists[key] = slices.DeleteFunc(x.lists[key], func(r *source.StreamRoute) bool { return r == old }); len(x.lists[key]) == 0 {
				delete(x.lists, key)
			}
		}
	}
	if route == nil {
		return
	}
	x.routes[id] = route
	for _, key := range keysOfStream(route) {
		i, _ := slices.BinarySearchFunc(x.lists[key], route, compareStreams)
		x.lists[key] = slices.Insert(x.lists[key], i, route)
	}
}

func (x *streamIndex) setListener(key source.Key, item source.Item) {
	if old := x.listeners[key]; old != nil {
		delete(x.listeners, key)
		x.count(old, -1)
	}
	var l *source.Listener
	switch entry := item.(type) {
	case *source.Entry:
		l = entry.Listener
	case *source.StreamEntry:
		l = entry.Listener
	}
	if l != nil && l.Protocol != source.HTTP {
		x.listeners[key] = l
		x.count(l, +1)
	}
}

func (x *streamIndex) count(l *source.Listener, delta int) {
	name := source.ListenerName{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name, Listener: l.Name}
	switch {
	case !l.Protocol.IsStream():
	case delta > 0:
		x.ports[name] = l.Port
	default:
		delete(x.ports, name)
	}
	if key := listenerKey(l); l.Protocol == source.ProtocolTLS || l.Protocol == source.HTTPS {
		if x.named[key] += delta; x.named[key] == 0 {
			delete(x.named, key)
		}
	}
}
