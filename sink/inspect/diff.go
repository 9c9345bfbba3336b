package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/few"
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
	// AllGaps asks for the doubts with [CodeIncomplete] also beside differences.
	AllGaps bool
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
	// CodeIncomplete says that no difference was found, but an error has left a route
	// out or closed it, an API server would refuse an object, a side has no route, or none is for
	// one of the hosts to compare.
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
// Services, and other projects' objects such as policies and HelmReleases, are compared by
// their text, if the files were read with the manifest source's option WithUnread.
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
		reported: map[pair]bool{}, doubts: map[source.Finding]bool{}, contested: map[balancer]bool{},
		defaults: [sides]map[string]bool{{}, {}}, noted: map[string]bool{},
		hidden: map[source.Finding]bool{}, migrated: map[address]map[string]*source.IngressValues{},
	}
	d.fresh, d.portNumbers = freshWord(d.snapshots[:]...), portNumbers(d.snapshots[:]...)
	d.settleDefaults()
	aged := d.snapshots[before].knowsAges() && d.snapshots[after].knowsAges()
	for s, scope := range [sides]memory.Scope{options.OldScope, options.NewScope} {
		scope.Scheme, scope.Port = "", 0
		d.scopes[s] = scope
		d.snapshots[s].routes = slices.DeleteFunc(d.snapshots[s].routes, func(route *source.IngressValues) bool { return !scope.Includes(route) })
		d.snapshots[s].streams = slices.DeleteFunc(d.snapshots[s].streams, func(route *source.StreamRoute) bool { return !scope.Includes(route.Values()) })
		d.unread[s], d.addresses[s] = newUnreadIndex(d.snapshots[s], aged), d.snapshots[s].addresses(scope)
	}
	all := &pass{differ: d}
	for s, snapshot := range d.snapshots {
		all.views[s], all.tables[s] = newView(side(s), d.scopes[s], snapshot.routes, snapshot.listeners), snapshot.table
	}
	all.run(ctx)
	d.compareContested(ctx, all)
	d.compareStreams()
	d.compareForeign()
	d.compareServices()
	d.compareUnattached()
	d.compareCanaries()
	d.doubtDefaultBackends()
	d.doubtMigration()
	d.doubtInputs()
	d.doubtSections()
	d.doubtLostTLS()
	d.compareCertificates()
	d.doubtUnseen()
	if len(d.differences) == 0 || options.AllGaps {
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
	relations   [sides]*relations // made on first use

	differences []Difference
	reported    map[pair]bool
	doubts      map[source.Finding]bool
	// hidden has the doubts about what a failure on both sides may hide.
	hidden map[source.Finding]bool
	// migrated has for each Gateway the ingress classes whose requests it takes over, by a route of each.
	migrated map[address]map[string]*source.IngressValues
	notes    []string
	noted    map[string]bool
	// defaults has what each side's controller does unasked, and the other's does not.
	defaults [sides]map[string]bool
	// contested has those that share a host with another.
	contested map[balancer]bool
}

// A balancer is a Gateway, a class, or one of a class's groups.
type balancer struct {
	memory.Scope
	group string
}

func balancerOf(route *source.IngressValues) balancer {
	return balancer{ownerOf(route), groupOf(route).group}
}

func (b balancer) name() string {
	if b.group != "" {
		return "group " + b.group + " of " + nameOwner(b.Scope)
	}
	return nameOwner(b.Scope)
}

func (d *differ) full() bool { return d.options.Limit > 0 && len(d.differences) > d.options.Limit }

// compareContested compares by themselves the Gateways, classes and groups that another
// may hide, since clients reach each at its own address.
func (d *differ) compareContested(ctx context.Context, whole *pass) {
	type holdings struct {
		routes    [sides][]*source.IngressValues
		listeners [sides][]*source.Listener
	}
	all, grouped := map[balancer]*holdings{}, map[memory.Scope]bool{}
	for owner := range d.contested {
		all[owner], grouped[owner.Scope] = &holdings{}, grouped[owner.Scope] || owner.group != ""
	}
	for s, snapshot := range d.snapshots {
		for _, route := range snapshot.routes {
			if h := all[balancerOf(route)]; h != nil {
				h.routes[s] = append(h.routes[s], route)
			}
		}
		for _, l := range snapshot.listeners {
			if h := all[balancer{Scope: memory.Scope{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}}]; h != nil && inScope(d.scopes[s], l) {
				h.listeners[s] = append(h.listeners[s], l)
			}
		}
	}
	for _, owner := range slices.SortedFunc(maps.Keys(all), func(a, b balancer) int { return strings.Compare(a.name(), b.name()) }) {
		h := all[owner]
		p := &pass{differ: d, via: owner.name(), group: owner.group, views: whole.views, tables: whole.tables}
		for s := range sides {
			if p.lacks[s] = len(h.routes[s])+len(h.listeners[s]) == 0; p.lacks[s] {
				continue
			}
			p.views[s] = newView(s, owner.Scope, h.routes[s], h.listeners[s])
			if grouped[owner.Scope] { // no scope tells the groups of a class apart
				p.tables[s] = sync.OnceValue(func() *memory.Table { return tableOfRoutes(h.routes[s]) })
			}
		}
		p.run(ctx)
	}
}

func tableOfRoutes(routes []*source.IngressValues) *memory.Table {
	items := make([]source.Item, len(routes))
	for i, route := range routes {
		items[i] = route
	}
	return tableOf(items)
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

// reportObject reports a change in an object as a difference if it is sure to make
// one, and otherwise as a doubt.
func (d *differ) reportObject(change Change, sure bool, f source.Finding) {
	switch f.Severity = source.Warning; {
	case slices.Contains(d.options.Ignore, change):
	case sure:
		f.Code = source.CodeUnmodelled
		d.differences = append(d.differences, Difference{Change: change, Object: &f})
	default:
		f.Code = CodeUnsure
		d.doubts[f] = true
	}
}

// listSome names the first few.
func listSome(texts []string) string { return few.List(3, texts) }

func (d *differ) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !d.noted[text] {
		d.notes, d.noted[text] = append(d.notes, text), true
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
