package inspect

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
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
	if old == nil && now == nil || old != nil && now != nil && plainlyAlike(old, now) {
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
			if change := d.change(follow(old, memory.Scope{}, r), follow(now, memory.Scope{}, r), withPorts); change != "" {
				return change, r
			}
		}
	}
	if old == nil || now == nil {
		return "", nil
	}
	if !withPorts && len(old.Targets) > 0 && len(now.Targets) > 0 {
		d.doubt(now, "this or %s gives a port by name, and its Service is not in the files, so the ports were not compared; add the Service", nameRule(old))
	}
	if !sameExtensions(old, now) {
		d.doubt(now, "this and %s differ in filters that are not modelled", nameRule(old))
	}
	if !samplesSuffice(old, now, len(c.paths)) && !slices.Contains(d.options.Ignore, ChangeRewrite) {
		d.doubt(now, "this and %s build paths in different ways, one from a regular expression; they agree on every path tried, but may not on all", nameRule(old))
	}
	return "", nil
}

// plainlyAlike is a quick test for routes that only pass requests on.
func plainlyAlike(a, b *source.IngressValues) bool {
	return len(a.Filters)+len(b.Filters) == 0 && slices.EqualFunc(a.Targets, b.Targets, func(s, t source.Target) bool {
		return len(s.Filters)+len(t.Filters) == 0 && s.Weight == t.Weight && endAt(&s) == endAt(&t)
	})
}

// An end is a [Destination] in a form that can be compared.
type end struct {
	kind                              source.Kind
	namespace, name, portName, subset string
	port                              int32
	fails                             bool
	status                            int
	location, host, path              string
}

func endAt(t *source.Target) end {
	e := end{namespace: t.Namespace, name: t.Name, fails: t.Invalid != nil}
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
	for _, to := range o.Destinations {
		e := end{status: to.Status, location: to.Location, fails: to.Location == ""}
		if to.Target != nil && to.Location == "" {
			e = endAt(to.Target)
		}
		if number, ok := d.portNumbers[portName{e.namespace, e.name, e.portName}]; ok {
			e.port, e.portName = number, ""
		}
		if !withPorts {
			e.port, e.portName = 0, ""
		}
		if f := to.Forwarded; f != nil {
			e.host, e.path = strings.ToLower(f.Host), f.Path
		}
		shares[e] += to.Share
	}
	return shares
}

// change returns the first kind of difference that counts, or "".
func (d *differ) change(old, now Outcome, withPorts bool) Change {
	counts := func(c Change) Change {
		if slices.Contains(d.options.Ignore, c) {
			return ""
		}
		return c
	}
	switch {
	case !old.Matched && !now.Matched:
		return ""
	case !old.Matched:
		return counts(ChangeAdded)
	case !now.Matched:
		return counts(ChangeRemoved)
	}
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
		for f := range filtersOf(route) {
			if f.Redirect != nil && f.Redirect.Query != nil {
				return true
			}
		}
	}
	return false
}

func sameExtensions(a, b *source.IngressValues) bool {
	list := func(route *source.IngressValues) (names []string) {
		for f := range filtersOf(route) {
			if f.Extension != nil {
				names = append(names, describe.Filter(f))
			}
		}
		return names
	}
	return slices.Equal(list(a), list(b))
}

// samplesSuffice reports whether two routes that build the same paths from the
// samples of a cell do so from all its paths. Whole and prefix replacements are
// told apart by any two samples; groups can do anything.
func samplesSuffice(a, b *source.IngressValues, samples int) bool {
	hasGroups := false
	list := func(route *source.IngressValues) (rewrites []source.PathRewrite) {
		for f := range filtersOf(route) {
			var path *source.PathRewrite
			if f.Redirect != nil {
				path = f.Redirect.Path
			} else if f.Rewrite != nil {
				path = f.Rewrite.Path
			}
			if path != nil {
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
		return same && a.Path == b.Path
	}
	return same || samples > 1 || a.PathType != source.PathRegexp && b.PathType != source.PathRegexp
}
