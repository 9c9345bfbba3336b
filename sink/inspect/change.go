package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// examine returns a request that the cell's winners treat differently. If there
// is none, it notes what it cannot be sure of.
func (d *differ) examine(at *site, c *cell) (Change, *http.Request) {
	var routes [sides]*source.IngressValues
	for s, r := range c.winners {
		if r != nil {
			routes[s] = r.IngressValues
		}
	}
	old, now := routes[before], routes[after]
	for s := range sides {
		d.doubtPatternRank(s, at, c)
	}
	d.noteMigration(old, now)
	if old == nil && now == nil || old != nil && now != nil && d.plainlyAlike(old, now) {
		return "", nil
	}
	// A port's name and a number can be compared only through the Service.
	withPorts := old == nil || now == nil || d.hasUnknownPort(old) == d.hasUnknownPort(now)
	for _, withQuery := range []bool{false, true} {
		if withQuery && !setsQuery(old) && !setsQuery(now) {
			break
		}
		for _, path := range c.paths {
			r := c.request(at.Scheme(), at.Authority(at.name), path)
			if withQuery {
				r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+d.fresh+"=1", "&")
			}
			was, is := follow(old, memory.Scope{}, r), follow(now, memory.Scope{}, r)
			if change := d.change(was, is, r, withPorts); change != "" && !d.isHabit(change, old, now, r) {
				return change, r
			}
			d.lookPastFailure(was, is, r)
		}
	}
	if old == nil || now == nil {
		return "", nil
	}
	d.doubtOutcomes(old, now, c.request(at.Scheme(), at.Authority(at.name), c.paths[0]))
	if !withPorts && len(old.Targets) > 0 && len(now.Targets) > 0 {
		d.doubt(now, "this or %s gives a port by name, and its Service is not in the files, so the ports were not compared; add the Service", nameRule(old))
	}
	if !samplesSuffice(old, now, at.Scheme(), len(c.paths)) && !slices.Contains(d.options.Ignore, ChangeRewrite) {
		d.doubt(now, "this and %s build paths in different ways, one from a regular expression; they agree on every path tried, but may not on all", nameRule(old))
	}
	return "", nil
}

// isUnrouted is also true for a route that only stands for the lack of one, as a dialect's may.
func (o Outcome) isUnrouted() bool {
	return !o.Matched || len(o.Route.Targets) == 0 && o.Destinations[0].verdict.Status == http.StatusNotFound
}

// isHabit reports whether a change comes only from how nginx reads paths and spells
// redirects. Those are defaults, which have their note.
func (d *differ) isHabit(change Change, old, now *source.IngressValues, r *http.Request) bool {
	if old == nil || now == nil || old.Decoded == now.Decoded {
		return false
	}
	if path := urlpath.Of(r.URL); change == ChangeRewrite {
		return urlpath.Decoded(path) != path
	}
	a, b := follow(old, memory.Scope{}, r).Destinations[0], follow(now, memory.Scope{}, r).Destinations[0]
	if change != ChangeRedirect || a.Status != b.Status || a.Location == b.Location || plainLocation(a.Location) != plainLocation(b.Location) {
		return false
	}
	habitual, s := old, before
	if now.Decoded {
		habitual, s = now, after
	}
	// A location that is written out may well mean its slash.
	keepsPath := slices.ContainsFunc(habitual.Filters, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.Path == nil })
	if keepsPath {
		d.defaults[s]["drop the final slash of a redirect"] = true
	}
	return keepsPath || strings.Count(strings.TrimSuffix(a.Location, "/"), "/") == len("//")
}

var usualPort = regexp.MustCompile(`^(http://[^/?]*):80(/|\?|$)|^(https://[^/?]*):443(/|\?|$)`)

func plainLocation(location string) string {
	return strings.TrimRight(usualPort.ReplaceAllString(location, "$1$2$3$4"), "/")
}

// doubtOutcomes notes what may be a difference between two routes that show none.
func (d *differ) doubtOutcomes(oldRoute, newRoute *source.IngressValues, r *http.Request) {
	old, now := follow(oldRoute, memory.Scope{}, r), follow(newRoute, memory.Scope{}, r)
	for s, route := range [sides]*source.IngressValues{oldRoute, newRoute} {
		if route.Decoded && oldRoute.Decoded != newRoute.Decoded {
			d.defaults[s]["read // and %2F in a path as /"] = true
		}
	}
	if _, doubt := d.move(old, now, r); doubt && !slices.Contains(d.options.Ignore, ChangeEntry) {
		d.doubts[source.Finding{Code: CodeUnsure, Severity: source.Warning, Message: fmt.Sprintf(
			"routes move from %s to %s, which other clients may reach; if that is meant, pass --ignore entry", nameAddress(oldRoute), nameAddress(newRoute))}] = true
	}
	if only, _ := d.unreadApart(old, now); !slices.Contains(d.options.Ignore, ChangeUnread) {
		for s, route := range [sides]*source.IngressValues{oldRoute, newRoute} {
			for _, text := range only[s] {
				f := findingOn(route, source.Warning, CodeUnsure, "some requests meet this only on the %s side, and what it does is not known: %s", side(s), text)
				f.Field, f.Line = "", route.Origin.Line
				d.doubts[f] = true
			}
		}
	}
}

// plainlyAlike is a quick test for routes that only pass requests on.
func (d *differ) plainlyAlike(a, b *source.IngressValues) bool {
	from, to := addressOf(a), addressOf(b)
	mayMove := from != to && (from.gateway == to.gateway || d.addresses[after][from.withoutClass()] == inUse || from.isInside() && !to.isInside())
	mayMove = mayMove || from == to && groupOf(a) != groupOf(b)
	return !mayMove && a.Decoded == b.Decoded && len(d.unread[before].onAnyTarget(a))+len(d.unread[after].onAnyTarget(b)) == 0 && len(a.Filters)+len(b.Filters) == 0 && a.Timeouts == b.Timeouts && a.Retry == nil && b.Retry == nil && slices.EqualFunc(a.Targets, b.Targets, func(s, t source.Target) bool {
		return len(s.Filters)+len(t.Filters) == 0 && s.Weight == t.Weight && s.Invalid == nil && endAt(&s) == endAt(&t)
	})
}

// An end is a [Destination] in a form that can be compared.
type end struct {
	kind                              source.Kind
	namespace, name, portName, subset string
	port                              int32
	fails, onPods                     bool
	status                            int
	location, host, path              string
}

func endAt(t *source.Target) end {
	e := end{namespace: t.Namespace, name: t.Name, fails: t.Invalid != nil, onPods: t.Type == source.TargetPodPort}
	if t.Resource != nil {
		e.kind = *t.Resource
	}
	if !e.fails {
		if e.port, e.subset = t.Port, t.Subset; t.Port == 0 {
			e.portName = t.PortName
		}
	}
	return e
}

// ends returns the share of each end.
func (d *differ) ends(o Outcome, withPorts bool) map[end]float64 {
	shares := make(map[end]float64, len(o.Destinations))
	for i := range o.Destinations {
		shares[d.endOf(&o.Destinations[i], withPorts)] += o.Destinations[i].Share
	}
	return shares
}

// endOf looks past the guards, which are compared by themselves.
func (d *differ) endOf(to *Destination, withPorts bool) end {
	v := &to.verdict
	e := end{fails: true}
	switch {
	case v.Action == source.Answer:
		return end{status: v.Status, location: v.Location}
	case v.Target != nil && (v.Action == source.Forward || v.Target.Invalid != nil):
		e = endAt(v.Target)
	}
	if number, ok := d.portNumbers[portName{e.namespace, e.name, e.portName}]; ok {
		e.port, e.portName = number, ""
	}
	if !withPorts {
		e.port, e.portName = 0, ""
	}
	if f := to.past; f != nil {
		e.host, e.path = strings.ToLower(f.Host), f.Path
	}
	return e
}

// change returns the first kind of difference that counts, or "".
// Without a request it takes no account of classes and Gateways.
func (d *differ) change(old, now Outcome, r *http.Request, withPorts bool) Change {
	counts := func(c Change) Change {
		if slices.Contains(d.options.Ignore, c) {
			return ""
		}
		return c
	}
	switch {
	case old.isUnrouted() && now.isUnrouted():
		return ""
	case old.isUnrouted():
		return counts(ChangeAdded)
	case now.isUnrouted():
		return counts(ChangeRemoved)
	}
	setting := func(c Change) Change {
		if lost, gained := d.settingsApart(counts(c), old, now, withPorts); len(lost)+len(gained) > 0 {
			return c
		}
		return ""
	}
	var moved, unread Change
	if r != nil {
		if sure, _ := d.move(old, now, r); sure {
			moved = counts(ChangeEntry)
		}
	}
	if _, sure := d.unreadApart(old, now); sure {
		unread = counts(ChangeUnread)
	}
	change := cmp.Or(setting(ChangeAccess), moved, d.changeOfEnds(old, now, withPorts, counts), setting(ChangeFilter), setting(ChangeTimeout), setting(ChangeRetry), unread)
	if r != nil && counts(ChangeRedirect) != "" && (change == "" || change == ChangeRedirect) {
		return d.settleHTTPS(change, [sides]Outcome{old, now}, r)
	}
	return change
}

// itemize fills in all that one side of a difference has and the other lacks.
func (d *differ) itemize(diff *Difference, r *http.Request) {
	if !diff.Old.Matched || !diff.New.Matched {
		return
	}
	for _, kind := range Changes() {
		var only [sides][]string
		switch {
		case slices.Contains(d.options.Ignore, kind):
		case kind == ChangeEntry:
			if sure, _ := d.move(diff.Old, diff.New, r); sure {
				only = [sides][]string{{nameAddress(diff.Old.Route)}, {nameAddress(diff.New.Route)}}
			}
		case kind == ChangeUnread:
			only, _ = d.unreadApart(diff.Old, diff.New)
		default:
			only[before], only[after] = d.settingsApart(kind, diff.Old, diff.New, true)
		}
		for i, text := range only[after] {
			if slices.Contains(only[before], text) { // a text may leave out values, which may be secret
				only[after][i] += " (changed)"
			}
		}
		diff.Lost, diff.Gained = append(diff.Lost, only[before]...), append(diff.Gained, only[after]...)
	}
}

func (d *differ) changeOfEnds(old, now Outcome, withPorts bool, counts func(Change) Change) Change {
	a, b := d.ends(old, withPorts), d.ends(now, withPorts)
	// The margin is for the rounding in sums of shares.
	sameShare := func(x, y float64) bool { return math.Abs(x-y) < 1e-14 }
	anyShare := func(_, _ float64) bool { return true }
	redirects := func(e end) end { return end{status: e.status, location: e.location} }
	targets := func(e end) end {
		e.host, e.path = "", ""
		return e
	}
	switch {
	case maps.EqualFunc(a, b, sameShare):
		return ""
	case !maps.EqualFunc(merged(a, redirects), merged(b, redirects), anyShare):
		return counts(ChangeRedirect)
	case !maps.EqualFunc(merged(a, targets), merged(b, targets), anyShare):
		return counts(ChangeBackend)
	case maps.EqualFunc(merged(a, targets), merged(b, targets), sameShare):
		return counts(ChangeRewrite)
	case counts(ChangeWeight) == "" && !maps.EqualFunc(a, b, anyShare):
		return counts(ChangeRewrite)
	}
	return counts(ChangeWeight)
}

// merged adds up the shares of the ends that look the same.
func merged(shares map[end]float64, look func(end) end) map[end]float64 {
	sums := make(map[end]float64, len(shares))
	for e, share := range shares {
		sums[look(e)] += share
	}
	return sums
}

type portName struct{ namespace, service, name string }

// portNumbers lets the Services of one side name the ports of the other.
func portNumbers(snapshots ...*snapshot) map[portName]int32 {
	numbers := map[portName]int32{}
	for _, s := range snapshots {
		for _, b := range s.backends {
			if b.PortName != "" {
				numbers[portName{b.Namespace, b.Name, b.PortName}] = b.Port
			}
		}
	}
	return numbers
}

func (d *differ) hasUnknownPort(route *source.IngressValues) bool {
	return slices.ContainsFunc(route.Targets, func(t source.Target) bool {
		e := endAt(&t)
		return e.portName != "" && d.portNumbers[portName{e.namespace, e.name, e.portName}] == 0
	})
}

func setsQuery(route *source.IngressValues) bool {
	if route != nil {
		for f := range route.AllFilters() {
			if f.Redirect != nil && f.Redirect.Query != nil {
				return true
			}
		}
	}
	return false
}

// samplesSuffice reports whether two routes that build the same paths from the
// samples of a cell do so from all its paths. Whole and prefix replacements are
// told apart by any two samples; groups can do anything.
func samplesSuffice(a, b *source.IngressValues, scheme string, samples int) bool {
	hasGroups := false
	list := func(route *source.IngressValues) (rewrites []source.PathRewrite) {
		// No request gets past a redirect of the route's own.
		last := slices.IndexFunc(route.Filters, func(f source.Filter) bool {
			return f.Redirect != nil && (f.Redirect.FromScheme == "" || f.Redirect.FromScheme == scheme)
		})
		if last >= 0 {
			route = &source.IngressValues{Filters: route.Filters[:last+1]}
		}
		for f := range route.AllFilters() {
			if path := f.PathRewrite(); path != nil {
				rewrites, hasGroups = append(rewrites, *path), hasGroups || path.Type == source.RewriteGroups
			}
		}
		return rewrites
	}
	same := slices.Equal(list(a), list(b))
	switch {
	case a.PathType == source.PathExact || b.PathType == source.PathExact:
		return true
	case hasGroups:
		return same && (a.Path == b.Path || !slices.ContainsFunc(list(a), func(p source.PathRewrite) bool { return p.Pattern == "" }))
	}
	return same || samples > 1 || a.PathType != source.PathRegexp && b.PathType != source.PathRegexp
}
