package command

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// whyNot says what comes closest to a request that no route matches.
func (c *matchCommand) whyNot(all *inventory, scope memory.Scope, r *http.Request) []string {
	const shown = 5
	if len(all.claims) == 0 {
		return []string{"there are no routes in " + c.input.describe()}
	}
	if unknown := c.scope.unknown(all); len(unknown) > 0 {
		return unknown
	}
	if protocol := request.StreamOf(r); protocol != "" {
		return all.streamHints(scope, protocol, hostOf(r))
	}
	var hints, paths []string
	add := func(hint string) {
		if len(hints) < shown && !slices.Contains(hints, hint) {
			hints = append(hints, hint)
		}
	}
	for _, verdict := range all.table.Explain(scope, r) {
		add(fmt.Sprintf("%s has %s, but %s", verdict.Route.Origin, verdict.Route, describe.Mismatch(verdict)))
	}
	for _, claim := range all.claimsOn(r) {
		if route := claim.route; route.Stream != nil {
			if route.Host != "" {
				add(fmt.Sprintf("%s has only %s", route.Origin, route))
			}
		} else if route.Unattached != "" {
			add(fmt.Sprintf("%s is not attached: %s", route.Origin, route.Unattached))
		} else if scope.Includes(route) {
			paths = append(paths, describePath(route).String())
		}
	}
	switch {
	case len(hints) > 0:
		return hints
	case len(paths) > 0:
		return []string{"the paths of " + hostOf(r) + " are " + some(sortedSet(paths))}
	}
	return []string{"no route has the host " + hostOf(r) + "; the hosts are " + some(all.hostsLike(hostOf(r)))}
}

// streamHints names the routes of a protocol, with the reason if one for the host is not attached.
func (all *inventory) streamHints(scope memory.Scope, protocol source.Protocol, host string) (hints []string) {
	var served []string
	for _, c := range all.claims {
		switch route := c.route; {
		case route.Stream == nil || route.Stream.Protocol != protocol:
		case c.effective() && scope.Includes(route):
			served = append(served, route.String())
		case route.Unattached != "" && hostname.Matches(route.Host, route.AnyDepth, host) && len(hints) == 0:
			hints = append(hints, fmt.Sprintf("%s is not attached: %s", route.Origin, route.Unattached))
		}
	}
	if len(served) == 0 {
		return append(hints, fmt.Sprintf("no %s route is in effect", protocol))
	}
	return append(hints, fmt.Sprintf("the %s routes are %s", protocol, some(sortedSet(served))))
}

func hostOf(r *http.Request) string {
	host, _ := hostname.Split(r.Host)
	return strings.ToLower(host)
}

// claimsOn returns the claims whose host covers the request's.
func (all *inventory) claimsOn(r *http.Request) []claim {
	host := hostOf(r)
	var claims []claim
	for _, c := range all.claims {
		if hostname.Matches(c.route.Host, c.route.AnyDepth, host) {
			claims = append(claims, c)
		}
	}
	return claims
}

// hostsLike returns all hosts, first those that share most of host's two ends.
func (all *inventory) hostsLike(host string) []string {
	hosts := all.distinct(describe.Host)
	shared := func(other string) int {
		shorter := min(len(host), len(other))
		front, back := 0, 0
		for front < shorter && host[front] == other[front] {
			front++
		}
		for front+back < shorter && host[len(host)-1-back] == other[len(other)-1-back] {
			back++
		}
		return front + back
	}
	slices.SortStableFunc(hosts, func(a, b string) int { return shared(b) - shared(a) })
	return hosts
}

// distinct returns the sorted values that the routes in effect have for a field.
func (all *inventory) distinct(field func(*source.IngressValues) string) []string {
	var values []string
	for _, c := range all.claims {
		if value := field(c.route); value != "" && c.effective() {
			values = append(values, value)
		}
	}
	return sortedSet(values)
}
