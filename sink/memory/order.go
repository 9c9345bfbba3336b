package memory

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// An Order is the ordered view of some routes: for each entry and host, the rules
// in the order in which the first match wins. It settles ranks, owned hosts, the
// depth of wildcards, default backends, the fall-through to broader hosts and the
// isolation of listeners as a [Table] does, for whoever writes routes down for
// another program or reasons about them.
//
// An Order does not change, and what it returns is shared.
type Order struct {
	groups []*Group
	byHost map[string][]*Group
	// named has the listeners with a hostname, which hide broader ones.
	named map[listenerPlace]*source.Listener
}

// A Group holds the routes of one entry for one host pattern.
type Group struct {
	// Entry is nil for the class without a name. EntryID is its ItemID.
	Entry   *source.Entry
	EntryID string
	// Host and AnyDepth are those of all its routes.
	Host     string
	AnyDepth bool
	// Routes are in the order of [source.CompareInEntry], so default backends are last.
	Routes []*source.IngressValues
	// OwnsHost is true if requests for Host reach no broader group of the entry.
	OwnsHost bool
	// Ranked is true if any route of the entry has a rank. The rules of a broader
	// group may then come before those of this one.
	Ranked bool
}

type listenerPlace struct {
	gateway source.Ref
	port    int32
	host    string
}

// Order returns the ordered view of the table as it is now.
func (t *Table) Order() *Order {
	t.mu.Lock()
	routes := t.routes()
	var listeners []*source.Listener
	for _, entry := range t.writer.entries {
		if entry.Listener != nil {
			listeners = append(listeners, entry.Listener)
		}
	}
	t.mu.Unlock()
	return NewOrder(routes, listeners)
}

// NewOrder returns the ordered view of the winning routes of a feed. The listeners
// are all of that feed's, since one without routes still hides a broader one.
func NewOrder(routes []*source.IngressValues, listeners []*source.Listener) *Order {
	o := &Order{byHost: map[string][]*Group{}, named: map[listenerPlace]*source.Listener{}}
	for _, l := range listeners {
		if l.Hostname != "" && !l.Assumed {
			o.named[listenerPlace{l.Gateway, l.Port, l.Hostname}] = l
		}
	}
	type place struct {
		entry, host string
		anyDepth    bool
	}
	byPlace, ids, ranked := map[place]*Group{}, map[*source.Entry]string{}, map[string]bool{}
	for _, route := range routes {
		id, ok := ids[route.Entry]
		if !ok {
			id = route.Entry.ItemID()
			ids[route.Entry] = id
		}
		at := place{id, route.Host, route.AnyDepth}
		g := byPlace[at]
		if g == nil {
			g = &Group{Entry: route.Entry, EntryID: id, Host: route.Host, AnyDepth: route.AnyDepth}
			byPlace[at], o.groups = g, append(o.groups, g)
		}
		g.Routes, g.OwnsHost = append(g.Routes, route), g.OwnsHost || route.OwnsHost && route.Host != ""
		if route.Rank != nil {
			ranked[id] = true
		}
	}
	slices.SortFunc(o.groups, func(a, b *Group) int {
		if order := cmp.Or(strings.Compare(a.EntryID, b.EntryID), strings.Compare(a.Host, b.Host)); order != 0 || a == b {
			return order
		} else if a.AnyDepth {
			return 1
		}
		return -1
	})
	for _, g := range o.groups {
		slices.SortFunc(g.Routes, inEntry)
		g.Ranked, o.byHost[g.Host] = ranked[g.EntryID], append(o.byHost[g.Host], g)
	}
	return o
}

// inEntry also orders the routes that no request can tell apart, so that the view
// is the same for the same routes.
func inEntry(a, b *source.IngressValues) int {
	if order, _ := source.CompareInEntry(a, b); order != 0 || a == b {
		return order
	}
	return strings.Compare(a.ItemID(), b.ItemID())
}

// Groups returns all groups, ordered by entry and host.
func (o *Order) Groups() []*Group { return o.groups }

// Reach yields the groups of all entries that take requests for a host name, the
// most specific first. A listener's scheme and port are left to the caller.
func (o *Order) Reach(name string) iter.Seq[*Group] {
	return func(yield func(*Group) bool) {
		var owned []string
		for pattern, deep := range PatternsOver(name) {
			ownedAbove := owned
			for _, g := range o.byHost[pattern] {
				if deep && !g.AnyDepth || slices.Contains(ownedAbove, g.EntryID) || o.Hiding(g.Routes[0].Listener(), name) != nil {
					continue
				}
				if g.OwnsHost {
					owned = append(owned, g.EntryID)
				}
				if !yield(g) {
					return
				}
			}
		}
	}
}

// Rules returns the routes of an entry that a request for a host name can reach.
// The first whose path and conditions it meets wins. Among the winners of several
// entries [source.Compare] decides.
func (o *Order) Rules(entry *source.Entry, name string) []*source.IngressValues {
	var rules []*source.IngressValues
	id, groups := entry.ItemID(), 0
	for g := range o.Reach(name) {
		if g.EntryID != id {
			continue
		}
		if groups++; groups == 1 {
			rules = slices.Clip(g.Routes)
		} else {
			rules = append(rules, g.Routes...)
		}
	}
	if groups > 1 {
		slices.SortFunc(rules, inEntry)
	}
	return rules
}

// Hiding returns the listener that takes the requests for a host name from l, or
// nil if there is none or l is nil.
func (o *Order) Hiding(l *source.Listener, name string) *source.Listener {
	if l == nil || len(o.named) == 0 {
		return nil
	}
	for pattern := range PatternsOver(name) {
		if hostname.Specificity(pattern) <= hostname.Specificity(l.Hostname) {
			break
		}
		if better := o.named[listenerPlace{l.Gateway, l.Port, pattern}]; better != nil {
			return better
		}
	}
	return nil
}

// Hosts returns, sorted, the host patterns that the view tells apart: those of the
// routes and of the listeners, and the empty one. All names with the same most
// specific pattern, at the same depth, have the same rules; see [StandIn].
func (o *Order) Hosts() []string {
	hosts := map[string]bool{"": true}
	for host := range o.byHost {
		hosts[host] = true
	}
	for at := range o.named {
		hosts[at.host] = true
	}
	return slices.Sorted(maps.Keys(hosts))
}

// StandIn returns a name to ask an [Order] about, for all those that a pattern covers
// and no more specific one does. With deep a wildcard stands for several labels.
func StandIn(pattern string, deep bool) string {
	const label = "?" // in no route's host
	switch {
	case !hostname.IsWildcard(pattern):
		return cmp.Or(pattern, label)
	case deep:
		return label + "." + label + pattern[1:]
	}
	return label + pattern[1:]
}

// PatternsOver yields the host patterns that may cover a lower-case name without a
// port, the most specific first, and for each whether it has to stand for several
// labels.
func PatternsOver(name string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		if name != "" && !yield(name, false) {
			return
		}
		deep := false
		for i := 1; i < len(name); i++ {
			if name[i] != '.' {
				continue
			}
			if !yield("*"+name[i:], deep) {
				return
			}
			deep = true
		}
		yield("", false)
	}
}
