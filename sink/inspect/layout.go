package inspect

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/source"
)

// A bucket holds the rules of one entry for one host pattern.
type bucket struct {
	place
	number   int
	listener *source.Listener
	// ranked is true if any rule of the entry has a rank.
	ranked   bool
	ownsHost bool
	rules    []*rule
}

type place struct {
	entry, host string
	anyDepth    bool
}

// A layout sorts the routes of one side by host and entry.
type layout struct {
	byHost  map[string][]*bucket
	byPlace map[place]*bucket
	// named has the listeners with a hostname, which hide broader ones.
	named map[listenerPlace]*source.Listener
}

type listenerPlace struct {
	gateway source.Ref
	port    int32
	host    string
}

func newLayout(s side, routes []*source.IngressValues, listeners []*source.Listener) *layout {
	l := &layout{byHost: map[string][]*bucket{}, byPlace: map[place]*bucket{}, named: map[listenerPlace]*source.Listener{}}
	for _, listener := range listeners {
		if listener.Hostname != "" {
			l.named[listenerPlace{listener.Gateway, listener.Port, listener.Hostname}] = listener
		}
	}
	ids, ranked := map[*source.Entry]string{}, map[string]bool{}
	for _, route := range routes {
		id, ok := ids[route.Entry]
		if !ok {
			id = route.Entry.ItemID()
			ids[route.Entry] = id
		}
		at := place{id, route.Host, route.AnyDepth}
		b := l.byPlace[at]
		if b == nil {
			b = &bucket{place: at, number: len(l.byPlace), listener: route.Listener()}
			l.byPlace[at], l.byHost[at.host] = b, append(l.byHost[at.host], b)
		}
		b.rules, b.ownsHost = append(b.rules, newRule(route, s)), b.ownsHost || route.OwnsHost
		if route.Rank != nil {
			ranked[id] = true
		}
	}
	lanes := map[string]int{}
	for i, id := range slices.Sorted(maps.Keys(ranked)) {
		lanes[id] = (i+1)*int(sides) + int(s)
	}
	for _, buckets := range l.byHost {
		slices.SortFunc(buckets, func(a, b *bucket) int { return strings.Compare(a.entry, b.entry) })
		for _, b := range buckets {
			if b.ranked = ranked[b.entry]; b.ranked {
				for _, r := range b.rules {
					r.lane = lanes[b.entry]
				}
			}
		}
	}
	return l
}

// patternsOver yields the host patterns that may cover a name, the most specific
// first, and for each whether it has to stand for several labels.
func patternsOver(name string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		if !yield(name, false) {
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

// hiding returns the listener that takes the requests for a name from this one.
func (l *layout) hiding(listener *source.Listener, name string) *source.Listener {
	if listener == nil || len(l.named) == 0 {
		return nil
	}
	for pattern := range patternsOver(name) {
		if hostname.Specificity(pattern) <= hostname.Specificity(listener.Hostname) {
			break
		}
		if better := l.named[listenerPlace{listener.Gateway, listener.Port, pattern}]; better != nil {
			return better
		}
	}
	return nil
}

// sampleHost returns a name that the pattern covers, and no more specific one.
// Fresh is a label that no pattern has.
func sampleHost(pattern string, deep bool, fresh string) string {
	switch {
	case pattern == "":
		return fresh + "." + fresh
	case !hostname.IsWildcard(pattern):
		return pattern
	case deep:
		return fresh + "." + fresh + pattern[1:]
	}
	return fresh + pattern[1:]
}

// freshWord returns a word that occurs nowhere in the routes and listeners, to
// stand for all that they do not name.
func freshWord(snapshots ...*snapshot) string {
	const word = "other"
	var taken []string
	note := func(texts ...string) {
		for _, text := range texts {
			if strings.Contains(text, word) {
				taken = append(taken, text)
			}
		}
	}
	for _, s := range snapshots {
		for _, l := range s.listeners {
			note(l.Hostname)
		}
		for _, route := range s.routes {
			note(route.Host, route.Path)
			for _, p := range route.Query {
				note(p.Name)
			}
			for f := range route.AllFilters() {
				if r := f.Redirect; r != nil {
					note(r.Host, cmp.Or(r.Path, &source.PathRewrite{}).Value, *cmp.Or(r.Query, new("")))
				} else if r := f.Rewrite; r != nil {
					note(r.Host, cmp.Or(r.Path, &source.PathRewrite{}).Value)
				}
			}
		}
	}
	all, fresh := strings.Join(taken, " "), word
	for n := 2; strings.Contains(all, fresh); n += 1 + n/10 {
		fresh = word + strconv.Itoa(n)
	}
	return fresh
}
