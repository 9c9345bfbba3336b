package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// DiffOptions narrow a comparison. The zero value compares everything.
type DiffOptions struct {
	// OldScope and NewScope choose each side's entries. Scheme and Port are not used.
	OldScope, NewScope memory.Scope
	// Hosts are the only ones to compare: names, or wildcards of any depth.
	Hosts []string
	// Ignore lists the kinds of difference that do not count.
	Ignore []Change
	// Limit, if positive, ends the search after that many differences.
	Limit int
}

// A Comparison says where two sets of routes behave differently.
type Comparison struct {
	// Differences has a request for each pair of an old and a new rule that treat
	// the same requests differently, ordered by host and path.
	Differences []Difference `json:"differences"`
	// Doubts say where a difference may have been missed. If both lists are empty,
	// the two sides route every request alike.
	Doubts []source.Finding `json:"doubts"`
	// Notes say what holds for all routes, and does not count as a difference.
	Notes []string `json:"notes,omitempty"`
	// Truncated is true if there are more differences than the limit.
	Truncated bool `json:"truncated,omitempty"`
}

// Alike reports whether the two sides are proven to route every request alike.
func (c Comparison) Alike() bool { return len(c.Differences)+len(c.Doubts) == 0 }

// Incomplete reports whether a doubt has the code [CodeIncomplete].
func (c Comparison) Incomplete() bool {
	return slices.ContainsFunc(c.Doubts, func(f source.Finding) bool { return f.Code == CodeIncomplete })
}

// A Difference is a request that the two sides treat differently.
type Difference struct {
	Change  Change  `json:"change"`
	Request Request `json:"request,omitzero"`
	// Object stands in place of the request and the outcomes if the difference is in
	// an object that no plugin reads, so that its requests are not known.
	Object *source.Finding `json:"object,omitempty"`
	// Via names the Gateway or the class that the request has to be sent to, if on
	// both sides another one has a route that takes precedence.
	Via string  `json:"via,omitempty"`
	Old Outcome `json:"old"`
	New Outcome `json:"new"`
	// Lost and Gained are what only the old and only the new side has: classes or
	// Gateways, guards, filters, timeouts, retries and what is unread. They cover all
	// those kinds that are not ignored, whichever comes first as the Change.
	Lost   []string `json:"lost,omitempty"`
	Gained []string `json:"gained,omitempty"`
}

// A Change is a kind of difference. Of several, the first here that is not
// ignored counts, though redirect, backend and weight each hide the next.
type Change string

// The changes.
const (
	ChangeAdded    Change = "added"    // only the new side has a route
	ChangeRemoved  Change = "removed"  // only the old side has one
	ChangeAccess   Change = "access"   // a guard is added, lost or changed
	ChangeEntry    Change = "entry"    // another class or Gateway serves the request
	ChangeRedirect Change = "redirect" // only one side redirects, or the status or the location differs
	ChangeBackend  Change = "backend"  // the targets differ, or one fails on only one side
	ChangeWeight   Change = "weight"   // the same targets get other shares
	ChangeRewrite  Change = "rewrite"  // a target gets another host or path
	ChangeFilter   Change = "filter"   // headers, mirrors, CORS or tuning differ
	ChangeTimeout  Change = "timeout"  // a timeout differs
	ChangeRetry    Change = "retry"    // the retries differ
	ChangeUnread   Change = "unread"   // an annotation or an object differs that no plugin reads
)

// Changes returns all kinds of difference, in order.
func Changes() []Change {
	return []Change{ChangeAdded, ChangeRemoved, ChangeAccess, ChangeEntry, ChangeRedirect, ChangeBackend, ChangeWeight, ChangeRewrite, ChangeFilter, ChangeTimeout, ChangeRetry, ChangeUnread}
}

// The codes of a [Comparison]'s doubts.
const (
	CodeUnsure source.Code = "unsure" // something could not be compared
	// CodeIncomplete says that an error has left a route out, that a side has no
	// route, or that none is for one of the hosts to compare. Only a comparison without
	// differences has it.
	CodeIncomplete source.Code = "incomplete"
)

// Diff compares what two feeds do with every request, whatever objects say so.
// It derives requests from the hosts, ports, paths and conditions of both, and
// confirms each difference by a lookup. Endpoints and certificates are not
// compared.
//
// HTTPS requests count for the hosts that either side has TLS for, and a port
// that one side's listeners have lost counts as closed there.
//
// Other projects' objects, such as policies and HelmReleases, are compared by their
// text, if the files were read with the manifest source's option WithUnread.
//
// The two inspectors may be the same, with different scopes. Diff fails if an
// option is invalid or ctx ends.
func Diff(ctx context.Context, oldRoutes, newRoutes *Inspector, options DiffOptions) (Comparison, error) {
	options.Hosts = slices.Clone(options.Hosts)
	for i, host := range options.Hosts {
		route := source.IngressValues{Host: host}
		if err := route.Normalize(); err != nil {
			return Comparison{}, err
		}
		options.Hosts[i] = route.Host
	}
	d := &differ{
		options: options, snapshots: [sides]*snapshot{oldRoutes.snapshot(), newRoutes.snapshot()},
		reported: map[pair]bool{}, doubts: map[source.Finding]bool{}, contested: map[memory.Scope]bool{},
		defaults: [sides]map[string]bool{{}, {}},
	}
	d.fresh, d.portNumbers = freshWord(d.snapshots[:]...), portNumbers(d.snapshots[:]...)
	for s, scope := range [sides]memory.Scope{options.OldScope, options.NewScope} {
		scope.Scheme, scope.Port = "", 0
		d.scopes[s] = scope
		d.snapshots[s].routes = slices.DeleteFunc(d.snapshots[s].routes, func(route *source.IngressValues) bool { return !scope.Includes(route) })
		d.snapshots[s].streams = slices.DeleteFunc(d.snapshots[s].streams, func(route *source.StreamRoute) bool { return !scope.Includes(route.Values()) })
		d.unread[s], d.addresses[s] = newUnreadIndex(d.snapshots[s]), d.snapshots[s].addresses(scope)
	}
	all := &pass{differ: d}
	for s, snapshot := range d.snapshots {
		all.views[s] = newView(side(s), d.scopes[s], snapshot.routes, snapshot.listeners)
	}
	all.run(ctx)
	d.compareContested(ctx)
	d.compareStreams()
	d.compareForeign()
	d.compareExternalNames()
	d.doubtInputs()
	d.doubtLostTLS()
	if len(d.differences) == 0 {
		d.doubtGaps()
	}
	if err := ctx.Err(); err != nil {
		return Comparison{}, err
	}
	return d.result(), nil
}

// A differ is the state of one comparison.
type differ struct {
	options     DiffOptions
	snapshots   [sides]*snapshot
	scopes      [sides]memory.Scope
	fresh       string
	portNumbers map[portName]int32
	unread      [sides]*unreadIndex
	addresses   [sides]map[address]presence

	differences []Difference
	reported    map[pair]bool
	doubts      map[source.Finding]bool
	notes       []string
	// defaults has what each side's controller does unasked, and the other's does not.
	defaults [sides]map[string]bool
	// contested has the Gateways and classes that share a host with another.
	contested map[memory.Scope]bool
}

func (d *differ) full() bool { return d.options.Limit > 0 && len(d.differences) > d.options.Limit }

// compareContested compares by themselves the Gateways and classes of both sides
// that another may hide, since clients reach each at its own address.
func (d *differ) compareContested(ctx context.Context) {
	type holdings struct {
		routes    [sides][]*source.IngressValues
		listeners [sides][]*source.Listener
	}
	all := map[memory.Scope]*holdings{}
	for owner := range d.contested {
		all[owner] = &holdings{}
	}
	for s, snapshot := range d.snapshots {
		for _, route := range snapshot.routes {
			if h := all[ownerOf(route)]; h != nil {
				h.routes[s] = append(h.routes[s], route)
			}
		}
		for _, l := range snapshot.listeners {
			if h := all[memory.Scope{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}]; h != nil && inScope(d.scopes[s], l) {
				h.listeners[s] = append(h.listeners[s], l)
			}
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(all), func(a, b memory.Scope) int { return strings.Compare(nameOwner(a), nameOwner(b)) }) {
		h := all[owner]
		if len(h.routes[before])+len(h.listeners[before]) == 0 || len(h.routes[after])+len(h.listeners[after]) == 0 {
			continue
		}
		p := &pass{differ: d, via: nameOwner(owner)}
		for s := range sides {
			p.views[s] = newView(s, owner, h.routes[s], h.listeners[s])
		}
		p.run(ctx)
	}
}

func nameOwner(owner memory.Scope) string {
	switch {
	case owner.Gateway != "":
		return strings.TrimSuffix("Gateway "+owner.Namespace+"/"+owner.Gateway+"/"+owner.Listener, "/")
	case owner.Class != "":
		return "class " + owner.Class
	}
	return "Ingresses"
}

func (d *differ) doubt(route *source.IngressValues, format string, args ...any) {
	d.doubts[findingOn(route, source.Warning, CodeUnsure, format, args...)] = true
}

func (d *differ) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(d.notes, text) {
		d.notes = append(d.notes, text)
	}
}

func (d *differ) result() Comparison {
	for s, defaults := range d.defaults {
		if len(defaults) > 0 {
			d.note("the %s side's controller does this unasked, which counts as no difference: %s", side(s), strings.Join(slices.Sorted(maps.Keys(defaults)), "; "))
		}
	}
	c := Comparison{Notes: d.notes, Differences: append([]Difference{}, d.differences...), Truncated: d.full()}
	if c.Truncated {
		c.Differences = c.Differences[:d.options.Limit]
	}
	place := func(d Difference) string {
		_, rest, _ := strings.Cut(d.Request.URL, "://")
		return rest
	}
	slices.SortStableFunc(c.Differences, func(a, b Difference) int {
		return cmp.Or(strings.Compare(a.Via, b.Via), strings.Compare(place(a), place(b)))
	})
	c.Doubts = slices.AppendSeq([]source.Finding{}, maps.Keys(d.doubts))
	slices.SortFunc(c.Doubts, describe.CompareFindings)
	return c
}

func (s side) String() string { return [sides]string{"old", "new"}[s] }

// doubtInputs notes what one side has, the other lacks, and no route expresses.
func (d *differ) doubtInputs() {
	var blind [sides]map[blindSpot]source.Finding
	for s, snapshot := range d.snapshots {
		blind[s] = snapshot.blindSpots(d.coversHost)
	}
	for s := range sides {
		for spot, f := range blind[s] {
			if _, shared := blind[1-s][spot]; !shared {
				f.Code, f.Severity, f.Message = CodeUnsure, source.Warning, fmt.Sprintf("only the %s side has this: %s", s, f.Message)
				d.doubts[f] = true
			}
		}
	}
}
