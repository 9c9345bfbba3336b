package inspect

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// maxRedirects is where browsers give up.
const maxRedirects = 20

// followRedirects reports the winner of a cell if its redirect keeps coming back to it.
func (c *contest) followRedirects(f *fate, name string, cell *cell) {
	route := cell.winners[before].IngressValues
	l := route.Listener()
	// A load balancer in front may set a header anew, and the scheme of an assumed
	// listener is not known.
	if f.loops || len(route.Headers) > 0 || l != nil && l.Assumed ||
		!slices.ContainsFunc(route.Filters, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.FromScheme == "" }) {
		return
	}
	d := httpDoor
	if l != nil {
		d = l.Door()
	}
	for _, path := range cell.paths {
		r := cell.request(d.Scheme(), d.Authority(name), path)
		if trail := endlessTrail(c.snapshot.table(), route, r); trail != nil {
			f.loops = true
			c.findings = append(c.findings, findingOn(route, source.Error, CodeRedirectLoop,
				"the redirect never ends: %s and so on; keep the rule from matching the URL that it leads to, as with a sectionName in parentRefs or a narrower path",
				strings.Join(trail[:3], " -> ")))
			return
		}
	}
}

// endlessTrail returns the URLs that a client would visit, if route keeps
// recurring among them without end.
func endlessTrail(table *memory.Table, route *source.IngressValues, r *http.Request) (trail []string) {
	scope, name, recurs := ownerOf(route), r.URL.Hostname(), false
	for range maxRedirects {
		trail = append(trail, r.URL.String())
		scope.Port = doorOfURL(r.URL).Port
		o := Follow(table, scope, r)
		// Another name leads back here only if a route says that it is served here.
		if len(o.Destinations) != 1 || o.Destinations[0].Location == "" || r.URL.Hostname() != name && o.Route.Host != r.URL.Hostname() {
			return nil
		}
		recurs = recurs || len(trail) > 1 && idOf(o.Route) == idOf(route)
		next, err := url.Parse(o.Destinations[0].Location)
		if err != nil {
			return nil
		}
		method := r.Method
		if o.Destinations[0].Status < http.StatusTemporaryRedirect {
			method = http.MethodGet
		}
		r = &http.Request{Method: method, URL: next, Host: next.Host}
	}
	if !recurs {
		return nil
	}
	return trail
}

// ownerOf returns the scope of the Gateway or class that serves a route. Assumed
// listeners answer any scheme, so only their names keep them apart.
func ownerOf(route *source.IngressValues) memory.Scope {
	l := route.Listener()
	if !l.OfGateway() {
		class := cmp.Or(route.Entry, &source.Entry{}).Class
		return memory.Scope{Class: class, Ingresses: class == ""}
	}
	scope := memory.Scope{Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}
	if l.Assumed {
		scope.Listener = l.Name
	}
	return scope
}
