package inspect

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A bucket is a group of the ordered view, with its routes as rules.
type bucket struct {
	*memory.Group
	number   int
	listener *source.Listener
	rules    []*rule
}

// A layout is the ordered view of one side.
type layout struct {
	*memory.Order
	buckets map[*memory.Group]*bucket
}

func newLayout(s side, routes []*source.IngressValues, listeners []*source.Listener) *layout {
	order := memory.NewOrder(routes, listeners)
	l := &layout{order, make(map[*memory.Group]*bucket, len(order.Groups()))}
	lanes := map[string]int{}
	for i, g := range order.Groups() {
		if g.Ranked && lanes[g.EntryID] == 0 {
			lanes[g.EntryID] = (len(lanes)+1)*int(sides) + int(s)
		}
		b := &bucket{Group: g, number: i, listener: g.Routes[0].Listener(), rules: make([]*rule, len(g.Routes))}
		for j, route := range g.Routes {
			b.rules[j] = newRule(route, s)
			if g.Ranked {
				b.rules[j].lane = lanes[g.EntryID]
			}
		}
		l.buckets[g] = b
	}
	return l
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
		for _, l := range slices.Concat(s.listeners, s.streamListeners) {
			note(l.Hostname)
		}
		for _, route := range s.streams {
			note(route.Host)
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
