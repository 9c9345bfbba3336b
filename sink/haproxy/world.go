package haproxy

import (
	"maps"
	"slices"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/resolve/keypairs"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// The world is the feed's present state, within the scope.
type world struct {
	routes       map[string]map[source.Key]*source.IngressValues // by host
	listeners    map[source.Key]*source.Listener
	backends     map[source.BackendID]*source.Backend
	certificates map[source.Key]*keypairs.Certificate
}

// news says what a batch has touched.
type news struct {
	// hosts are names. A wildcard or a listener bears on others, and sets everyHost.
	hosts     map[string]bool
	everyHost bool
	backends  []source.BackendID
	// routing is false for a batch of nothing but endpoints.
	routing, certificates, complete bool
}

func (w *world) reset() {
	*w = world{
		routes: map[string]map[source.Key]*source.IngressValues{}, listeners: map[source.Key]*source.Listener{},
		backends: map[source.BackendID]*source.Backend{}, certificates: map[source.Key]*keypairs.Certificate{},
	}
}

func (w *world) take(b *sink.Batch, scope *memory.Scope) *news {
	n := &news{hosts: map[string]bool{}, everyHost: b.Complete, certificates: b.Complete, complete: b.Complete}
	if b.Complete {
		w.reset()
	}
	for _, c := range b.Changes {
		item := c.New
		if item == nil {
			item = c.Old
		}
		switch item := item.(type) {
		case *source.IngressValues:
			if w.routes[item.Host] == nil {
				w.routes[item.Host] = map[source.Key]*source.IngressValues{}
			}
			if keep(w.routes[item.Host], c.Key, item, c.New != nil && scope.Includes(item)); len(w.routes[item.Host]) == 0 {
				delete(w.routes, item.Host)
			}
			n.hosts[item.Host], n.everyHost = true, n.everyHost || item.Host == "" || hostname.IsWildcard(item.Host)
		case *source.Entry:
			keep(w.listeners, c.Key, item.Listener, c.New != nil && item.Listener != nil)
			n.everyHost = true
		case *source.Backend:
			keep(w.backends, item.BackendID, item, c.New != nil)
			n.backends = append(n.backends, item.BackendID)
		case *keypairs.Certificate:
			keep(w.certificates, c.Key, item, c.New != nil && scope.Includes(&source.IngressValues{Entry: item.Entry, Origin: &source.Origin{Ref: item.Secret}}))
			n.certificates = true
		}
	}
	n.routing = n.everyHost || n.certificates || len(n.hosts) > 0
	return n
}

func keep[K comparable, V any](m map[K]V, key K, value V, wanted bool) {
	if wanted {
		m[key] = value
	} else {
		delete(m, key)
	}
}

// order returns the ordered view of the routes of some host patterns.
func (w *world) order(hosts map[string]bool) *memory.Order {
	var routes []*source.IngressValues
	for host := range hosts {
		routes = slices.AppendSeq(routes, maps.Values(w.routes[host]))
	}
	return memory.NewOrder(routes, slices.Collect(maps.Values(w.listeners)))
}
