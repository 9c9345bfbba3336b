package inspect

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A pass compares two views, host by host.
type pass struct {
	*differ
	views  [sides]*view
	tables [sides]func() *memory.Table
	// via names the one Gateway, class or group that the views hold, if they are narrowed so.
	via, group string
	// lacks is true for a side without it, whose view is whole. What differs is then one
	// doubt, since nothing says where its clients go on that side.
	lacks     [sides]bool
	doubted   bool
	fallbacks map[string]*fallback
}

// A site is a class of hosts at a door.
type site struct {
	source.Door
	// name stands for the hosts whose most specific pattern is pattern.
	pattern, name string
	// ports narrow each side's listeners.
	ports [sides]int32
	// apart is true if only one side keeps the host from broader ones. What that
	// changes is reported for each such host.
	apart bool
}

// A pair identifies a difference by the two rules behind it.
type pair struct {
	rules     [sides]ruleID
	matches   [sides]string
	change    Change
	via, host string
}

// A fallback is what the rules of broader hosts do by themselves. Knowing it
// spares each of many hosts a walk through all of those.
type fallback struct {
	// same is true if the sides agree, also on what only a default backend takes.
	same, differs bool
	// unreported has the differences that no host has shown yet.
	unreported []pair
}

func (p *pass) run(ctx context.Context) {
	p.fallbacks = map[string]*fallback{}
	hosts := map[string]bool{"": true}
	for s, v := range p.views {
		if !p.lacks[s] {
			v.addHosts(hosts)
		}
	}
	for _, host := range p.options.Hosts {
		hosts[host] = true
	}
	// Broad hosts come first, so that their rules are reported on their own hosts.
	for _, host := range slices.SortedFunc(maps.Keys(hosts), func(a, b string) int {
		return cmp.Or(cmp.Compare(hostname.Specificity(a), hostname.Specificity(b)), strings.Compare(a, b))
	}) {
		if p.full() || p.doubted || ctx.Err() != nil {
			return
		}
		p.compareHost(ctx, host, sampleHost(host, false, p.fresh))
		if hostname.IsWildcard(host) {
			p.compareHost(ctx, host, sampleHost(host, true, p.fresh))
		}
	}
}

// coversHost reports whether any host of a pattern is to be compared.
func (d *differ) coversHost(host string) bool {
	return len(d.options.Hosts) == 0 || slices.ContainsFunc(d.options.Hosts, func(wanted string) bool {
		_, meet := hostname.Intersect(wanted, host)
		return meet
	})
}

func (p *pass) compareHost(ctx context.Context, host, name string) {
	if !p.coversHost(name) {
		return
	}
	doors := p.views[after].addDoors(p.views[before].addDoors([]source.Door{httpDoor}, name), name)
	// A difference is shown at its first door, and the usual two are the plainest.
	slices.SortFunc(doors, func(a, b source.Door) int {
		return cmp.Or(cmp.Compare(len(a.Authority("")), len(b.Authority(""))), cmp.Compare(a.Port, b.Port), strings.Compare(a.Scheme(), b.Scheme()))
	})
	for _, d := range slices.Compact(doors) {
		at := &site{Door: d, pattern: host, name: name, apart: p.views[before].fenced[host] != p.views[after].fenced[host]}
		for s, v := range p.views {
			at.ports[s] = v.portAt(d, p.views[1-s])
		}
		p.compareSite(ctx, at)
	}
}

// compareSite first walks the host's own rules, and those of broader hosts with
// them only where that can bring up something new.
func (p *pass) compareSite(ctx context.Context, at *site) {
	var own, broader [sides][]*bucket
	together := false
	for s, v := range p.views {
		own[s], broader[s] = v.open(at.name, at.pattern, at.Secure, at.ports[s])
		p.noteContested(slices.Concat(own[s], broader[s]))
		together = together || slices.ContainsFunc(broader[s], func(b *bucket) bool {
			return b.Ranked && slices.ContainsFunc(own[s], func(o *bucket) bool { return o.EntryID == b.EntryID })
		})
	}
	if !together {
		var known *fallback
		fallback := func() *fallback {
			if known == nil {
				known = p.fallbackOf(ctx, at, broader)
			}
			return known
		}
		p.walk(ctx, at, own, func(c *cell) bool {
			old, now := c.winners[before], c.winners[after]
			final := func(s side) bool { return len(broader[s]) == 0 || c.winners[s] != nil && !c.winners[s].Default }
			switch {
			case final(before) && final(after):
				p.report(at, c)
			case old == nil && now == nil:
				together = p.hasNews(at, fallback())
			default:
				together = old == nil || now == nil || !old.Default || !now.Default || !p.plainlyAlike(old.IngressValues, now.IngressValues) || !fallback().same
			}
			return !together && !p.full()
		})
	}
	if together {
		all := [sides][]*bucket{slices.Concat(own[before], broader[before]), slices.Concat(own[after], broader[after])}
		p.walk(ctx, at, all, func(c *cell) bool {
			p.report(at, c)
			return !p.full()
		})
	}
}

func (p *pass) noteContested(buckets []*bucket) {
	if p.via != "" || len(buckets) < 2 {
		return
	}
	first := balancerOf(buckets[0].rules[0].IngressValues)
	for _, b := range buckets[1:] {
		if owner := balancerOf(b.rules[0].IngressValues); owner != first {
			p.contested[first], p.contested[owner] = true, true
		}
	}
}

func (p *pass) walk(ctx context.Context, at *site, buckets [sides][]*bucket, visit func(*cell) bool) {
	var rules []*rule
	for _, b := range slices.Concat(buckets[:]...) {
		for _, r := range b.rules {
			if len(r.hostTests) > 0 {
				p.doubt(r.IngressValues, "the match on the Host header was tried only with the hosts that the routes name")
			}
			if meetsAll(r.hostTests, at.Authority(at.name)) {
				rules = append(rules, r)
			}
		}
	}
	if !(walk{fresh: p.fresh, visit: visit}).run(ctx, rules) {
		culprit := rules[max(slices.IndexFunc(rules, (*rule).hasRegexp), 0)].IngressValues
		p.doubt(culprit, "the regular expressions and conditions for the host %s are too intricate to try every case, so only samples were compared", describe.Host(culprit))
	}
}

func meetsAll(predicates []source.Predicate, text string) bool {
	return !slices.ContainsFunc(predicates, func(p source.Predicate) bool {
		if !p.Regexp {
			return p.Value != text
		}
		re, err := pattern.Compile(p.Value)
		return err != nil || !re.MatchString(text)
	})
}

func (p *pass) fallbackOf(ctx context.Context, at *site, buckets [sides][]*bucket) *fallback {
	key := []byte(at.Scheme() + at.Authority(""))
	for s := range sides {
		key = binary.AppendUvarint(append(key, ' '), uint64(len(buckets[s])))
		for _, b := range buckets[s] {
			key = binary.AppendUvarint(key, uint64(b.number))
		}
	}
	f := p.fallbacks[string(key)]
	if f != nil {
		return f
	}
	f = &fallback{same: true}
	p.fallbacks[string(key)] = f
	// What is alike on a host that nothing names is alike on all.
	anywhere := &site{Door: at.Door, name: sampleHost("", false, p.fresh)}
	p.walk(ctx, anywhere, buckets, func(c *cell) bool {
		isRule := func(r *rule) bool { return r != nil && !r.Default }
		if change, _ := p.examine(anywhere, c); change != "" {
			f.differs, f.unreported = true, append(f.unreported, p.pairOf(anywhere, c, change))
		}
		f.same = f.same && !f.differs && isRule(c.winners[before]) == isRule(c.winners[after])
		return true
	})
	return f
}

func (p *pass) hasNews(at *site, f *fallback) bool {
	for len(f.unreported) > 0 && p.reported[f.unreported[0]] {
		f.unreported = f.unreported[1:]
	}
	return len(f.unreported) > 0 || f.differs && at.apart
}

func (p *pass) pairOf(at *site, c *cell, change Change) pair {
	id := pair{change: change, via: p.via}
	if at.apart {
		id.host = at.pattern
	}
	for s, r := range c.winners {
		if r != nil {
			id.rules[s], id.matches[s] = idOf(r.IngressValues), describe.Match(r.IngressValues)
		}
	}
	return id
}

// report adds the cell's difference, if it has one that is new.
func (p *pass) report(at *site, c *cell) {
	if p.doubted || p.lacks[before] && c.winners[after] == nil || p.lacks[after] && c.winners[before] == nil {
		return
	}
	change, r := p.examine(at, c)
	if change == "" {
		return
	}
	id := p.pairOf(at, c, change)
	if p.reported[id] || p.via != "" && !p.isHidden(at, r) {
		return
	}
	// The table has the last word, so that the request is sure to show it.
	var outcomes [sides]Outcome
	for s, v := range p.views {
		scope := v.scope
		scope.Port = at.ports[s]
		outcomes[s] = Follow(p.tables[s](), scope, r)
	}
	if change = p.change(outcomes[before], outcomes[after], r, true); change != "" {
		if p.lacks[before] || p.lacks[after] {
			p.doubtLone(change, outcomes, r)
			return
		}
		p.reported[id] = true
		d := Difference{Change: change, Request: requestOf(r), Via: p.via, Old: outcomes[before], New: outcomes[after]}
		p.itemize(&d, r)
		d.showPastGuards()
		p.differences = append(p.differences, d)
		return
	}
	for s, winner := range c.winners {
		for _, route := range []*source.IngressValues{outcomes[s].Route, cmp.Or(winner, &rule{}).IngressValues} {
			if route != nil && route.PCRE != "" {
				p.doubt(route, "this pattern needs PCRE, so only samples of its paths were compared")
			}
		}
	}
}

func (p *pass) doubtLone(change Change, outcomes [sides]Outcome, r *http.Request) {
	s := before
	if p.lacks[before] {
		s = after
	}
	if p.doubted = outcomes[s].Route != nil; p.doubted {
		p.doubt(outcomes[s].Route, "only the %s side has the %s, and there %s gets another answer (%s) than the other side gives first; compare classes and Gateways one by one",
			s, p.via, requestOf(r), change)
	}
}

// isHidden reports whether another Gateway, class or group wins the request, on each side that has this one.
func (p *pass) isHidden(at *site, r *http.Request) bool {
	for s, v := range p.views {
		if p.lacks[s] {
			continue
		}
		scope := p.scopes[s]
		scope.Port = at.ports[s]
		if match, ok := p.snapshots[s].table().LookupIn(scope, r); !ok || v.scope.Includes(match.Route) && groupOf(match.Route).group == p.group {
			return false
		}
	}
	return true
}
