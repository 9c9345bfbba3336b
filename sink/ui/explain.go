package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/few"
	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

const maxCandidates = 100

type explanationView struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	// Harmless are the request's headers that do not look like credentials.
	Harmless []string `json:"harmless,omitempty"`
	// If the request is a route's sample, Through is that route's entry, and the others
	// name the headers and query parameters for which its own values stand in.
	Through         string   `json:"through,omitempty"`
	SuppliedHeaders []string `json:"suppliedHeaders,omitempty"`
	SuppliedQuery   []string `json:"suppliedQuery,omitempty"`
	// Miss says what is at fault if no route matches.
	Miss string `json:"miss,omitempty"`
	// Hint says that the routes' controller may answer otherwise.
	Hint string `json:"hint,omitempty"`
	// Route is nil if none matches.
	Route        *routeView        `json:"route,omitempty"`
	Destinations []destinationView `json:"destinations"`
	Backends     []backendView     `json:"backends"`
	// More counts the candidates that are left out.
	Candidates []candidateView `json:"candidates"`
	More       int             `json:"more"`
}

type destinationView struct {
	Share  string `json:"share"`
	Target string `json:"target,omitempty"`
	// Forwarded is the host, path and query that the target gets.
	Forwarded string `json:"forwarded,omitempty"`
	Status    int    `json:"status,omitempty"`
	Location  string `json:"location,omitempty"`
	Failure   string `json:"failure,omitempty"`
	// Guards may each refuse the request.
	Guards []string `json:"guards,omitempty"`
}

type candidateView struct {
	Route   routeView       `json:"route"`
	Verdict inspect.Verdict `json:"verdict"`
	Rule    string          `json:"rule,omitempty"`
	Message string          `json:"message"`
}

func (p *Page) answerExplain(r *http.Request, parameters url.Values) (*explanationView, error) {
	asked, err := request.New(cmp.Or(parameters.Get("method"), http.MethodGet), parameters.Get("url"), parameters["header"]...)
	if err != nil {
		return nil, badRequest{err}
	}
	m, err := p.look(r.Context())
	if err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	v := &explanationView{Destinations: []destinationView{}, Backends: []backendView{}, Candidates: []candidateView{}}
	for _, header := range parameters["header"] {
		if name, value, _ := strings.Cut(header, ":"); !isSecret(source.Predicate{Name: name, Value: strings.TrimSpace(value)}) {
			v.Harmless = append(v.Harmless, header)
		}
	}
	var scope memory.Scope
	if id := parameters.Get("route"); id != "" {
		r := m.byID[id]
		if r == nil {
			return nil, errNoSuchRoute
		}
		if v.SuppliedHeaders, v.SuppliedQuery = supply(asked, r.route); r.state != unattached {
			scope, v.Through = scopeOf(r.route), r.route.Entry.String()
		}
	}
	e := m.inspector.Explain(scope, asked)
	v.Method, v.URL, v.More = e.Request.Method, e.Request.URL, max(len(e.Candidates)-maxCandidates, 0)
	if e.Matched {
		winner := m.byID[idOf(e.Route)]
		v.Route, v.Backends = new(m.viewRoute(winner)), m.viewBackends(winner)
		v.Hint = controller.DialectHint([]*source.IngressValues{e.Route})
	} else {
		routes := m.routesOfHost(asked)
		v.Miss, v.Hint = miss(asked, routes, len(e.Candidates)), controller.DialectHint(routes)
	}
	for _, d := range e.Destinations {
		v.Destinations = append(v.Destinations, viewDestination(e.Route, d))
	}
	for _, c := range e.Candidates[:len(e.Candidates)-v.More] {
		var secrets secretValues
		secrets.add(c.Route)
		secrets.add(c.LostTo)
		v.Candidates = append(v.Candidates, candidateView{m.viewRoute(m.byID[idOf(c.Route)]), c.Verdict, c.Rule, secrets.hide(c.Message)})
	}
	if len(v.SuppliedQuery) > 0 {
		v.hideQueries()
	}
	return v, nil
}

func (v *explanationView) hideQueries() {
	hide := func(url *string) { *url = rawQuery.ReplaceAllLiteralString(*url, "?"+hidden) }
	hide(&v.URL)
	for i := range v.Destinations {
		hide(&v.Destinations[i].Forwarded)
		hide(&v.Destinations[i].Location)
	}
}

func hostOf(r *http.Request) string {
	host, _ := hostname.Split(strings.ToLower(r.Host))
	return host
}

// routesOfHost returns the attached routes for the host of a request.
func (m *model) routesOfHost(r *http.Request) (routes []*source.IngressValues) {
	host := hostOf(r)
	m.sorted.Scan(func(r *row) bool {
		if r.state != unattached && r.route.Stream == nil && hostname.Matches(r.route.Host, r.route.AnyDepth, host) {
			routes = append(routes, r.route)
		}
		return true
	})
	return routes
}

// miss says whether the host, the path or something else keeps a request from all routes.
func miss(r *http.Request, ofHost []*source.IngressValues, candidates int) string {
	switch protocol := request.StreamOf(r); {
	case protocol != "" && candidates > 0:
		return fmt.Sprintf("There are %s routes, but none takes this. Each is listed below.", protocol)
	case protocol != "":
		return fmt.Sprintf("No %s route is for %s.", protocol, r.Host)
	case candidates > 0:
		return "The host and the path have routes, but none takes this request. Each is listed below."
	}
	if len(ofHost) == 0 {
		return "No route has the host " + hostOf(r) + "."
	}
	var paths []string
	for _, route := range ofHost {
		paths = append(paths, cmp.Or(readablePath(route.Path), route.Path))
	}
	slices.Sort(paths)
	return "The host has routes, but none for this path. Its paths are " + few.List(8, slices.Compact(paths)) + "."
}

func viewDestination(route *source.IngressValues, d inspect.Destination) destinationView {
	v := destinationView{Share: describe.Percent(d.Share), Status: d.Status, Location: d.Location, Failure: d.Failure, Guards: d.Guards}
	if t := d.Target; t != nil {
		if v.Target = describe.Target(t, route.Origin.Namespace); t.Invalid != nil {
			v.Failure = problemText(t.Invalid)
		}
	}
	if f := d.Forwarded; f != nil && route.Stream == nil {
		if v.Forwarded = f.Host + f.Path; f.Query != "" {
			v.Forwarded += "?" + f.Query
		}
	}
	return v
}
