package memory

import (
	"github.com/routefeed/routefeed/internal/intern"
	"github.com/routefeed/routefeed/source"
)

// A writer builds the table's next epoch.
type writer struct {
	index   index
	census  census
	entries map[string]*source.Entry
	passing map[string]*source.Entry // the TLS listeners that have a hostname
	fences  map[fenceID]*fence
	// spellings has the spelling fence of each route that has one.
	spellings map[*node]*node
	extras    intern.Table[extraID, *extra]
	// epoch is the one being built. Nobody reads during the first.
	epoch uint64
	dead  []*node
	// changes counts the routes set in this epoch.
	changes int
	crowds  map[uint32]*crowd
}

// A fence is shared by all routes of an entry that own the same host.
type fence struct {
	node  *node
	users int
}

type fenceID struct {
	kind        kind
	entry, host string
	anyDepth    bool
	port        int32 // a listener may change its protocol and its port in one batch
}

func newWriter(size int) *writer {
	return &writer{
		index:     newIndex(size),
		census:    census{summary: summary{ports: map[portKey]struct{}{}}, byPort: map[portKey]int{}},
		entries:   map[string]*source.Entry{},
		passing:   map[string]*source.Entry{},
		fences:    map[fenceID]*fence{},
		spellings: map[*node]*node{},
	}
}

// nextView ends the epoch.
func (w *writer) nextView() *view {
	if w.epoch == 0 {
		w.index.sortLists()
	}
	for tag, c := range w.crowds {
		w.index.merge(tag, c.added)
	}
	v := &view{slots: w.index.slots, epoch: w.epoch, summary: w.census.summary, changed: make(chan struct{})}
	w.census.ownPorts = false
	w.epoch++
	return v
}

// unlinkDead removes the nodes that the published view no longer shows.
func (w *writer) unlinkDead() {
	for _, n := range w.dead {
		k := keyOf(n.kind, n.route)
		tag := k.hash()
		if c := w.crowds[tag]; c != nil {
			if c.swept {
				continue
			}
			c.swept = true
		}
		w.index.sweep(tag)
	}
	w.dead, w.crowds, w.changes = nil, nil, 0
}

func (w *writer) add(k key, route *source.IngressValues, extra *extra) *node {
	n := newNode(k, route, extra)
	n.life.Store(w.epoch << 1)
	tag := k.hash()
	if c := w.crowds[tag]; c != nil {
		c.added = append(c.added, n)
	} else {
		w.index.insert(tag, n, w.epoch > 0)
	}
	w.census.countNode(k, route, +1)
	return n
}

func (w *writer) kill(n *node) {
	n.life.Store(w.epoch<<1 | 1)
	w.dead = append(w.dead, n)
	w.census.countNode(keyOf(n.kind, n.route), n.route, -1)
}

// setRoute replaces the route with that ID. A nil route deletes it.
func (w *writer) setRoute(id string, old, route *source.IngressValues) error {
	w.changes++
	if old == nil {
		old = route
	}
	if n := w.findRoute(id, old); n != nil {
		w.kill(n)
		w.countOwner(n.route, -1)
		if f := w.spellings[n]; f != nil {
			w.kill(f)
			delete(w.spellings, n)
		}
	}
	if route == nil {
		return nil
	}
	extra := w.extraOf(route)
	if extra != nil && extra.err != nil {
		return extra.err
	}
	n := w.add(keyOf(kindOf(route), route), route, extra)
	w.countOwner(route, +1)
	w.fenceSpellings(n)
	return nil
}

// findRoute returns the live node with that ID, given any route that has it.
func (w *writer) findRoute(id string, like *source.IngressValues) *node {
	if w.epoch == 0 {
		return nil
	}
	k := keyOf(kindOf(like), like)
	tag := k.hash()
	if c := w.crowdAt(tag); c != nil {
		return c.byID[id] // a batch has each key once
	}
	for n := w.index.list(tag); n != nil; n = n.next.Load() {
		if !n.visibleIn(w.epoch) || !n.has(&k) {
			continue
		}
		if n.route == like || n.route.Path == like.Path && sameEntry(n.route.Entry, like.Entry) && n.route.ItemID() == id {
			return n
		}
	}
	return nil
}

func (w *writer) countOwner(route *source.IngressValues, delta int) {
	if route.OwnsHost && route.Host != "" {
		w.countFence(ownerFence, &source.IngressValues{Entry: route.Entry, Host: route.Host, AnyDepth: route.AnyDepth}, delta)
	}
}

// setEntry replaces the entry with that ID. A nil entry deletes it.
func (w *writer) setEntry(id string, entry *source.Entry) {
	w.countListener(w.entries[id], -1)
	w.countListener(entry, +1)
	if entry == nil {
		delete(w.entries, id)
	} else {
		w.entries[id] = entry
	}
}

// setStreamEntry has a TLS listener hide its hostname from a broader one for HTTPS.
func (w *writer) setStreamEntry(id string, entry *source.StreamEntry) {
	count := func(delta int) {
		if e := w.passing[id]; e != nil {
			w.countFence(listenerFence, &source.IngressValues{Entry: e, Host: e.Listener.Hostname, AnyDepth: true}, delta)
		}
	}
	count(-1)
	delete(w.passing, id)
	if entry != nil && entry.Listener.Protocol == source.ProtocolTLS && entry.Listener.Hostname != "" {
		w.passing[id] = &entry.Entry
		count(+1)
	}
}

func (w *writer) countListener(entry *source.Entry, delta int) {
	if entry == nil || entry.Listener == nil || entry.Listener.Assumed {
		return
	}
	l := entry.Listener
	w.census.countPort(l, l.Protocol == source.HTTPS, delta)
	if l.Hostname != "" {
		w.countFence(listenerFence, &source.IngressValues{Entry: entry, Host: l.Hostname, AnyDepth: true}, delta)
	}
}

// countFence adds or removes a user of the fence that has where's entry and host.
func (w *writer) countFence(k kind, where *source.IngressValues, delta int) {
	id := fenceID{kind: k, entry: where.Entry.ItemID(), host: where.Host, anyDepth: where.AnyDepth}
	if l := where.Listener(); l != nil {
		id.port = l.Port
	}
	f := w.fences[id]
	if f == nil {
		f = &fence{node: w.add(keyOf(k, where), where, nil)}
		w.fences[id] = f
	}
	if f.users += delta; f.users == 0 {
		w.kill(f.node)
		delete(w.fences, id)
	}
}
