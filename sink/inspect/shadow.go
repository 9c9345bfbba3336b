package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink/inspect/internal/partition"
	"github.com/routefeed/routefeed/source"
)

// A contest finds the rules that never win. It looks at each entry by itself,
// since two Gateways or classes have addresses of their own.
type contest struct {
	*layout
	snapshot *snapshot
	fresh    string
	fates    map[ruleID]*fate
	// byPath has the rules of the buckets that narrower hosts fall through to.
	byPath   map[*bucket]*pathIndex
	findings []source.Finding
}

// A ruleID is shared by the routes that one written rule has for one host: on
// several listeners, or for the cases of a canary.
type ruleID struct {
	origin      *source.Origin
	field, host string
	order       int32
}

func idOf(route *source.IngressValues) ruleID {
	if route.Field == "" {
		return ruleID{origin: route.Origin, host: route.Host, order: route.Order}
	}
	return ruleID{origin: route.Origin, field: route.Field, host: route.Host}
}

// A fate is what is known against a rule.
type fate struct {
	route *source.IngressValues
	// wins is also true where that could not be ruled out.
	wins, loops bool
	rivals      []*source.IngressValues
	// hiddenBy takes the rule's host from its listener.
	hiddenBy *source.Listener
}

// maxRivals is how many of those that beat a rule are named.
const maxRivals = 3

func (s *snapshot) contestFindings(ctx context.Context) []source.Finding {
	c := &contest{
		layout: newLayout(before, s.routes, s.listeners), snapshot: s, fresh: freshWord(s),
		fates: make(map[ruleID]*fate, len(s.routes)), byPath: map[*bucket]*pathIndex{},
	}
	for _, g := range c.Groups() {
		c.judge(ctx, c.buckets[g])
	}
	for _, f := range c.fates {
		if !f.wins {
			c.findings = append(c.findings, f.finding())
		}
	}
	return c.findings
}

func (c *contest) fateOf(r *rule) *fate {
	id := idOf(r.IngressValues)
	f := c.fates[id]
	if f == nil {
		f = &fate{route: r.IngressValues}
		c.fates[id] = f
	}
	return f
}

// judge tries a bucket's rules on the host where they have the fewest rivals.
func (c *contest) judge(ctx context.Context, b *bucket) {
	name := sampleHost(b.Host, b.AnyDepth, c.fresh)
	better := c.Hiding(b.listener, name)
	fates := make(map[*rule]*fate, len(b.rules))
	for _, r := range b.rules {
		f := c.fateOf(r)
		fates[r], f.hiddenBy = f, cmp.Or(f.hiddenBy, better)
		f.wins = f.wins || better == nil && len(r.hostTests) > 0
	}
	if better != nil {
		return
	}
	rules := slices.DeleteFunc(append(c.broaderRivals(b, name), b.rules...), func(r *rule) bool { return len(r.hostTests) > 0 })
	complete := walk{
		fresh: c.fresh,
		visit: func(cell *cell) bool {
			if f := fates[cell.winners[before]]; f != nil {
				f.wins = true
				c.followRedirects(f, name, cell)
			}
			return true
		},
		beaten: func(loser, winner *rule) {
			if f := fates[loser]; f != nil && !f.wins {
				f.addRival(winner.IngressValues)
			}
		},
	}.run(ctx, rules)
	if complete {
		return
	}
	gaveUp := false
	for _, r := range rules {
		if f := fates[r]; f != nil && !f.wins {
			if f.wins = true; !gaveUp {
				gaveUp = true
				c.findings = append(c.findings, findingOn(r.IngressValues, source.Note, CodeShadowed,
					"the patterns and conditions of the host %s are too intricate to tell whether this rule, and any like it, can win", describe.Host(r.IngressValues)))
			}
		}
	}
}

func (f *fate) addRival(route *source.IngressValues) {
	if len(f.rivals) <= maxRivals && !slices.ContainsFunc(f.rivals, func(known *source.IngressValues) bool { return idOf(known) == idOf(route) }) {
		f.rivals = append(f.rivals, route)
	}
}

// broaderRivals returns the rules of the entry's broader hosts that could cover
// one of the bucket's. They can beat only a default backend, or by their rank.
func (c *contest) broaderRivals(b *bucket, name string) (rivals []*rule) {
	exposed := b.rules
	if !b.Ranked {
		exposed = slices.DeleteFunc(slices.Clone(exposed), func(r *rule) bool { return !r.Default })
	}
	if len(exposed) == 0 {
		return nil
	}
	for g := range c.Reach(name) {
		if g.EntryID == b.EntryID && hostname.Specificity(g.Host) < hostname.Specificity(b.Host) {
			rivals = append(rivals, c.pathsOf(c.buckets[g]).over(exposed)...)
		}
	}
	return rivals
}

// A pathIndex spares each narrow host a look at all rules of a broad one.
type pathIndex struct {
	all       []*rule
	literal   map[partition.Pattern][]*rule
	hasRegexp bool
}

func (c *contest) pathsOf(b *bucket) *pathIndex {
	x := c.byPath[b]
	if x == nil {
		x = &pathIndex{all: b.rules, literal: map[partition.Pattern][]*rule{}}
		for _, r := range b.rules {
			x.literal[r.paths[0]], x.hasRegexp = append(x.literal[r.paths[0]], r), x.hasRegexp || r.hasPathRegexp()
		}
		c.byPath[b] = x
	}
	return x
}

// over returns the rules that may help to cover any of the given ones. Among
// literal paths, no number of longer ones covers a prefix.
func (x *pathIndex) over(rules []*rule) (found []*rule) {
	if x.hasRegexp || slices.ContainsFunc(rules, (*rule).hasPathRegexp) {
		return x.all
	}
	seen := map[partition.Pattern]bool{}
	try := func(p partition.Pattern) {
		if !seen[p] {
			seen[p], found = true, append(found, x.literal[p]...)
		}
	}
	for _, r := range rules {
		try(r.paths[0])
		path := r.paths[0].Text
		for end := len(path); end >= 0; end = strings.LastIndexByte(path[:end], '/') {
			try(partition.Pattern{Kind: partition.Prefix, Text: path[:end]})
		}
	}
	return found
}

func (f *fate) finding() source.Finding {
	route, severity := f.route, source.Warning
	if route.Default {
		severity = source.Note // a spare one does no harm
	}
	what := describe.Match(route)
	switch {
	case len(f.rivals) > 0:
		return findingOn(route, severity, CodeShadowed, "%s can never win: all its requests go to %s; change the match or remove the rule", what, f.listRivals())
	case f.hiddenBy != nil:
		return findingOn(route, severity, CodeShadowed,
			"%s can never win: the listener %q of %s has a more specific hostname than %q, and takes all its requests; attach the route to that one",
			what, f.hiddenBy.Name, f.hiddenBy.Parent, route.Listener().Name)
	case route.PathType == source.PathRegexp:
		return findingOn(route, severity, CodeShadowed,
			"%s can never win: no request meets its match; a pattern must cover the whole escaped path, from its first slash and without the query", what)
	}
	return findingOn(route, severity, CodeShadowed, "%s can never win: no request meets all its conditions; change them or remove the rule", what)
}

func (f *fate) listRivals() string {
	var names []string
	for _, rival := range f.rivals[:min(len(f.rivals), maxRivals)] {
		_, by := source.CompareInEntry(rival, f.route)
		names = append(names, fmt.Sprintf("%s (%s, by %s)", describe.Match(rival), nameRule(rival), by))
	}
	if len(f.rivals) > maxRivals {
		names = append(names, "others")
	}
	return strings.Join(names, " or ")
}
