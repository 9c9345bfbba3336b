package inspect

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/internal/leftover"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
)

// An outsider is an object whose routes no entry here serves, though something may: a
// mesh, a route that delegates to it, or an entry point that the adapter does not list.
type outsider struct {
	origin *source.Origin
	// rules and guards stand for what it says.
	rules, guards []string
}

func (d *differ) outsiders(s side) map[source.Ref]*outsider {
	all, served := map[source.Ref]*outsider{}, map[source.Ref]bool{}
	if !slices.ContainsFunc(d.snapshots[s].claims, func(route *source.IngressValues) bool { return route.Unattached != "" }) {
		return all
	}
	for _, route := range d.snapshots[s].claims {
		served[route.Origin.Ref] = served[route.Origin.Ref] || route.Unattached == ""
	}
	for _, route := range d.snapshots[s].claims {
		if served[route.Origin.Ref] || !d.coversHost(route.Host) {
			continue
		}
		ref := plainRef(route.Origin.Ref)
		if all[ref] == nil {
			all[ref] = &outsider{origin: route.Origin}
			for _, u := range d.unread[s].leftovers[route.Origin.Ref] {
				if u.Bearing == leftover.Restricts {
					all[ref].guards = append(all[ref].guards, u.Key+u.Digest)
				}
			}
		}
		all[ref].rules = append(all[ref].rules, textOf(route))
		for f := range route.AllFilters() {
			if f.IsGuard() {
				all[ref].guards = append(all[ref].guards, meaningOfGuard(route, f))
			}
		}
	}
	// One that a Gateway or a class has refused is served by nobody.
	for _, report := range d.snapshots[s].reports {
		if slices.ContainsFunc(report.Findings, func(f source.Finding) bool { return f.Code == source.CodeNotAttached && f.Severity == source.Error }) {
			delete(all, plainRef(report.Origin.Ref))
		}
	}
	return all
}

// textOf stands for a route that no request is known to reach.
func textOf(route *source.IngressValues) string {
	text, _ := json.Marshal([]any{route.Host, describe.Match(route), route.Filters, route.Timeouts, route.Retry}) // it is plain data
	for i := range route.Targets {
		text = append(text, describe.Share(route, &route.Targets[i])+describe.Target(&route.Targets[i], "")...)
	}
	return string(text)
}

// compareCanaries compares by their text the routes that only seem to have lost a
// conflict, since an unread annotation has their controller share the requests.
func (d *differ) compareCanaries() {
	var texts [sides]map[string][]string
	losers := map[string]*source.IngressValues{}
	for s, snapshot := range d.snapshots {
		texts[s] = map[string][]string{}
		isCanary := func(route *source.IngressValues) bool {
			return slices.ContainsFunc(d.unread[s].leftovers[route.Origin.Ref], func(l leftover.Setting) bool {
				return strings.HasSuffix(l.Key, "/canary") && l.Bearing != leftover.MayAffect
			})
		}
		for _, claim := range snapshot.lost {
			route := claim.route
			if !isCanary(route) && !isCanary(claim.winner) || !d.coversHost(route.Host) || !d.scopes[s].Includes(route) {
				continue
			}
			place, text := describe.Host(route)+route.Path, textOf(route)
			for _, l := range d.unread[s].leftovers[route.Origin.Ref] {
				text += source.JoinID(l.Key, l.Digest)
			}
			if texts[s][place] = append(texts[s][place], text); losers[place] == nil || describe.CompareRoutes(route, losers[place]) <= 0 {
				losers[place] = route
			}
		}
	}
	for _, place := range slices.Sorted(maps.Keys(losers)) {
		if route := losers[place]; !slices.Equal(sortedSet(texts[before][place]), sortedSet(texts[after][place])) {
			d.reportObject(ChangeUnread, true, findingOn(route, source.Warning, CodeUnsure,
				"this shares %s with another route as a canary does, and differs; --dialect nginx shows the requests", place))
		}
	}
}

// doubtDefaultBackends notes the changed ones of Ingresses whose rules name hosts. Some
// controllers give them the requests for all other hosts too.
func (d *differ) doubtDefaultBackends() {
	old := map[source.Ref]*source.IngressValues{}
	for s, snapshot := range d.snapshots {
		for _, route := range snapshot.routes {
			if !route.Default || route.Host == "" || route.Decoded || len(route.Targets) != 1 || len(d.differences)+len(d.options.Hosts) > 0 {
				continue
			}
			if ref := plainRef(route.Origin.Ref); side(s) == before {
				old[ref] = route
			} else if twin := old[ref]; twin != nil && endAt(&twin.Targets[0]) != endAt(&route.Targets[0]) {
				d.reportObject(ChangeBackend, false, findingOn(route, source.Warning, CodeUnsure, "this differs, and some controllers give it the requests for hosts that no rule names"))
			}
		}
	}
}

// compareUnattached compares outsiders by what they say, since their requests are not known.
func (d *differ) compareUnattached() {
	if d.scopes[before] != d.scopes[after] { // which leaves all else out on purpose
		return
	}
	old, now := d.outsiders(before), d.outsiders(after)
	all := maps.Clone(old)
	maps.Copy(all, now)
	for _, ref := range slices.SortedFunc(maps.Keys(all), describe.CompareRefs) {
		o, a, b := all[ref].origin, old[ref], now[ref]
		f := source.Finding{Origin: o.Ref, File: o.File, Line: o.Line}
		const why = "; nothing here serves its routes, so which requests meet it is not known"
		switch {
		case a == nil || b == nil:
			if f.Message = "only one side has this as it is" + why; len(d.differences) == 0 {
				d.reportObject(ChangeUnread, false, f)
			}
		case !slices.Equal(sortedSet(a.guards), sortedSet(b.guards)):
			f.Message = "its guards or entry points differ" + why
			d.reportObject(ChangeAccess, true, f)
		case !slices.Equal(sortedSet(a.rules), sortedSet(b.rules)):
			f.Message = "its rules differ" + why
			d.reportObject(ChangeUnread, false, f)
		}
	}
}

// doubtUnseen notes the kinds that a source was not allowed to read, the fields that are
// not known, and the routes that are left out only by a guess at what their controller does.
func (d *differ) doubtUnseen() {
	for s, snapshot := range d.snapshots {
		for _, report := range snapshot.reports {
			for _, f := range report.Findings {
				mayRoute := strings.HasSuffix(f.Origin.Group, "networking.k8s.io") && strings.HasPrefix(f.Field, "spec.")
				if f.Code == source.CodeForbidden || f.Reason == foreign.ReasonUnknownField && mayRoute && len(d.options.Hosts) == 0 ||
					f.Code == source.CodeAmbiguous && f.Reason == attach.ReasonHostnameConflict {
					f.Code, f.Reason, f.Message = CodeUnsure, "", "on the "+side(s).String()+" side, "+f.Message
					d.doubts[f] = true
				}
			}
		}
	}
}

// doubtLostTLS notes the hosts whose Ingresses no longer ask for TLS. Whether a
// controller still answers HTTPS there is its own choice.
func (d *differ) doubtLostTLS() {
	// secure has the hosts of a side, and whether any route for one has TLS or a Gateway.
	var secure [sides]map[string]bool
	for s, snapshot := range d.snapshots {
		secure[s] = map[string]bool{}
		for _, route := range snapshot.routes {
			_, covered := route.Certificate()
			secure[s][route.Host] = secure[s][route.Host] || covered || side(s) == after && route.Listener() != nil
		}
	}
	lost := map[string]*source.IngressValues{}
	for _, route := range d.snapshots[after].routes {
		if known := lost[route.Host]; route.Host != "" && secure[before][route.Host] && !secure[after][route.Host] && d.coversHost(route.Host) &&
			(known == nil || describe.CompareRoutes(route, known) < 0) {
			lost[route.Host] = route
		}
	}
	for host, route := range lost {
		d.doubt(route, "only the old side has TLS for %s, so HTTPS may fail there or get the controller's default certificate", host)
	}
}
