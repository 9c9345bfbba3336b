package inspect

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// A connection is what a stream route is chosen by.
type connection struct {
	protocol   source.Protocol
	serverName string
	port       int32
}

// connectionOf takes an HTTPS request for the TLS connection that it comes in. It
// reports false for plain HTTP.
func connectionOf(scope memory.Scope, r *http.Request) (connection, bool) {
	u := absoluteURL(r)
	c := connection{protocol: request.StreamOf(r)}
	if c.protocol == "" && cmp.Or(scope.Scheme, u.Scheme) == "https" {
		c.protocol = source.ProtocolTLS
	}
	host, port := hostname.Split(u.Host)
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); c.protocol == source.ProtocolTLS && err != nil { // an address is not sent
		c.serverName = strings.ToLower(host)
	}
	c.port = cmp.Or(scope.Port, port, source.UsualDoor(true).Port)
	return c, c.protocol != ""
}

func (c connection) request() *http.Request {
	authority := cmp.Or(c.serverName, "*")
	if c.port != 0 {
		authority = net.JoinHostPort(authority, strconv.Itoa(int(c.port)))
	}
	return &http.Request{URL: &url.URL{Scheme: strings.ToLower(string(c.protocol)), Host: authority}, Host: authority}
}

func (c connection) lookUp(table *memory.Table, scope memory.Scope) *source.StreamRoute {
	scope.Port = c.port
	route, _ := table.LookupStream(scope, c.protocol, c.serverName)
	return route
}

// streamOutcome reports false for a request that is left to the HTTP route, which
// may be nil. An ingress class passes TLS through before it looks at any request.
func streamOutcome(table *memory.Table, scope memory.Scope, r *http.Request, http *source.IngressValues) (Outcome, bool) {
	c, ok := connectionOf(scope, r)
	if !ok {
		return Outcome{}, false
	}
	route := c.lookUp(table, scope)
	if request.StreamOf(r) == "" && (route == nil || http != nil && ownerOf(http) != ownerOf(route.Values())) {
		return Outcome{}, false
	}
	client, _ := netip.ParseAddrPort(r.RemoteAddr)
	return followStream(table, route, c, client.Addr().Unmap()), true
}

// followStream works out what a route, which may be nil, does with a connection.
func followStream(table *memory.Table, route *source.StreamRoute, c connection, client netip.Addr) Outcome {
	if route == nil {
		return Outcome{}
	}
	// Shares, targets and guards are those of a request that says nothing.
	o := follow(route.Values(), memory.Scope{}, &http.Request{URL: &url.URL{Host: c.serverName, Path: "/"}, ContentLength: -1})
	o.Path = ""
	for i := range o.Destinations {
		d := &o.Destinations[i]
		d.Status, d.past = 0, nil
		if d.Forwarded == nil {
			continue
		}
		d.Forwarded = &Forwarded{Host: c.serverName}
		d.Backend, _ = table.StreamBackend(route, d.Target)
		switch {
		case slices.ContainsFunc(guardsOf(&d.verdict), func(f *source.Filter) bool { return !f.IsUnread() && !policy.OnStreams(f) }):
			d.Forwarded, d.Failure = nil, "a guard needs a request, which a stream does not have"
		case client.IsValid() && d.Failure == "" && route.Barrier(d.Target, client, policy.OnStreams) != nil:
			d.Forwarded, d.Failure = nil, "a guard refuses the client"
		}
	}
	return o
}

// streamCandidates returns the routes that are for a connection, and do not get it.
func (in *Inspector) streamCandidates(scope memory.Scope, c connection, winner *source.IngressValues) (candidates []Candidate) {
	covers := func(route *source.IngressValues) bool {
		return route.Stream != nil && route.Stream.Protocol == c.protocol && hostname.Matches(route.Host, route.AnyDepth, c.serverName)
	}
	for stream := range in.table.Streams() {
		route, port := stream.Values(), stream.ListensOn()
		if !covers(route) || !scope.Includes(route) || winner != nil && winner.Stream == route.Stream {
			continue
		}
		own := c.lookUp(in.table, ownerOf(route))
		switch {
		case port != 0 && port != c.port:
			candidates = append(candidates, Candidate{route, Mismatched, string(memory.MismatchPort), "it is served on the port " + strconv.Itoa(int(port)), nil})
		case own == nil || winner == nil || winner.Stream == nil:
			candidates = append(candidates, Candidate{route, Mismatched, string(memory.MismatchListener), "a listener with a more specific hostname takes the connection", nil})
		default:
			_, by := source.Compare(winner, route)
			candidates = append(candidates, Candidate{route, Lost, string(by), whyLost(winner, by), winner})
		}
	}
	for _, idle := range in.idle {
		switch route := idle.route; {
		case !covers(route):
		case idle.winner == nil:
			candidates = append(candidates, Candidate{Route: route, Verdict: NotAttached, Message: route.Unattached})
		case scope.Includes(route) && winner != nil && idle.winner.Stream == winner.Stream:
			_, by := source.Compare(winner, route)
			candidates = append(candidates, Candidate{route, Conflicted, string(by), "the match is the same, and " + whyLost(winner, by), winner})
		}
	}
	slices.SortFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(cmp.Compare(a.Verdict, b.Verdict), compareRoutes(a.Route, b.Route))
	})
	return candidates
}

// streamFindings reports the TLS routes whose server name another listener takes.
func (s *snapshot) streamFindings() (findings []source.Finding) {
	for _, route := range s.streams {
		c := connection{route.Protocol, strings.Replace(route.Host, "*", "any-name", 1), route.ListensOn()}
		if l := route.Listener(); l != nil && !l.Assumed && route.Host != "" {
			if winner := c.lookUp(s.table(), ownerOf(route.Values())); winner == nil || winner.Entry.ItemID() != route.Entry.ItemID() {
				findings = append(findings, findingOn(route.Values(), source.Warning, CodeShadowed,
					"%s never gets a connection through the listener %q, since one with a more specific hostname takes them; attach the route to that one", route, l.Name))
			}
		}
	}
	return findings
}

// compareStreams tries, for each route and listener of either side, a connection of
// each sort that it tells from others. Each Gateway or class that both sides have is
// compared by itself, since clients reach it at its own address.
func (d *differ) compareStreams() {
	type probe struct {
		connection
		owner memory.Scope
	}
	var probes []probe
	var owners [sides]map[memory.Scope]bool
	add := func(s side, owner memory.Scope, protocol source.Protocol, pattern string, port int32) {
		owners[s][owner] = true
		for _, name := range d.serverNames(protocol, pattern) {
			probes = append(probes, probe{connection{protocol, name, port}, owner})
		}
	}
	for s := range sides {
		owners[s] = map[memory.Scope]bool{}
		for _, route := range d.snapshots[s].streams {
			port := route.ListensOn()
			if port == 0 && !route.Listener().OfGateway() {
				port = source.UsualDoor(true).Port
			}
			add(s, ownerOf(route.Values()), route.Protocol, route.Host, port)
		}
	}
	if len(probes) == 0 {
		return
	}
	for s := range sides {
		for _, l := range slices.Concat(d.snapshots[s].listeners, d.snapshots[s].streamListeners) {
			if (l.Protocol == source.HTTPS || l.Protocol == source.ProtocolTLS) && inScope(d.scopes[s], l) {
				add(s, memory.Scope{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}, source.ProtocolTLS, l.Hostname, l.Port)
			}
		}
	}
	slices.SortFunc(probes, func(a, b probe) int {
		return cmp.Or(cmp.Compare(len(a.serverName), len(b.serverName)), cmp.Compare(a.serverName, b.serverName),
			cmp.Compare(a.protocol, b.protocol), cmp.Compare(a.port, b.port), cmp.Compare(nameOwner(a.owner), nameOwner(b.owner)))
	})
	compared := map[[sides]*source.StreamRoute]bool{}
	for _, p := range probes {
		var routes [sides]*source.StreamRoute
		for s := range sides {
			if owners[s][p.owner] {
				routes[s] = p.lookUp(d.snapshots[s].table(), p.owner)
			}
			if !owners[s][p.owner] || routes[s] != nil && !d.scopes[s].Includes(routes[s].Values()) {
				routes[s] = p.lookUp(d.snapshots[s].table(), d.scopes[s])
			}
		}
		if !compared[routes] && !d.full() {
			compared[routes] = true
			d.compareStream(p.connection, routes)
		}
	}
}

// serverNames returns names that stand for all those of a pattern which count.
func (d *differ) serverNames(protocol source.Protocol, pattern string) (names []string) {
	if protocol != source.ProtocolTLS {
		if len(d.options.Hosts) > 0 {
			return nil
		}
		return []string{""}
	}
	patterns := []string{pattern}
	if len(d.options.Hosts) > 0 {
		patterns = nil
		for _, host := range d.options.Hosts {
			if both, ok := hostname.Intersect(host, pattern); ok {
				patterns = append(patterns, both)
			}
		}
	}
	for _, p := range patterns {
		switch {
		case p == "":
			names = append(names, d.fresh)
		case hostname.IsWildcard(p):
			names = append(names, d.fresh+p[1:], d.fresh+"."+d.fresh+p[1:])
		default:
			names = append(names, p)
		}
	}
	return names
}

func (d *differ) compareStream(c connection, routes [sides]*source.StreamRoute) {
	diff := Difference{
		Old: followStream(d.snapshots[before].table(), routes[before], c, netip.Addr{}),
		New: followStream(d.snapshots[after].table(), routes[after], c, netip.Addr{}),
	}
	r, both := c.request(), diff.Old.Matched && diff.New.Matched
	withPorts := !both || d.hasUnknownPort(diff.Old.Route) == d.hasUnknownPort(diff.New.Route)
	diff.Change = d.change(diff.Old, diff.New, r, withPorts)
	d.itemize(&diff, r)
	if both && !slices.Contains(d.options.Ignore, ChangeFilter) {
		switch old, now := describe.Handling(diff.Old.Route), describe.Handling(diff.New.Route); {
		case old == now:
		case assumed(routes[before]) || assumed(routes[after]):
			d.doubt(diff.New.Route, "a Gateway is not in the files, so it is not known what the targets get; add it")
		default:
			diff.Change, diff.Lost, diff.Gained = cmp.Or(diff.Change, ChangeFilter), append(diff.Lost, old), append(diff.Gained, now)
		}
	}
	switch {
	case diff.Change != "":
		diff.Request = requestOf(r)
		d.differences = append(d.differences, diff)
	case both:
		d.doubtOutcomes(diff.Old.Route, diff.New.Route, r)
		if !withPorts {
			d.doubt(diff.New.Route, "this or %s gives a port by name, and its Service is not in the files, so the ports were not compared; add the Service", nameRule(diff.Old.Route))
		}
	}
}

func assumed(route *source.StreamRoute) bool {
	return route.Listener() != nil && route.Listener().Assumed
}
