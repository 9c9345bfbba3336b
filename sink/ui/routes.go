package ui

import (
	"errors"
	"net/http"
	"net/url"
	"slices"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

type routesView struct {
	tally[routeState]
	Routes []routeView `json:"routes"`
}

func (p *Page) answerRoutes(r *http.Request, parameters url.Values) (*routesView, error) {
	s, err := newSearch(parameters, "state", live, failing, lost, unattached)
	if err != nil {
		return nil, err
	}
	m, err := p.look(r.Context())
	if err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	views, found := []routeView{}, map[string]map[*source.IngressValues]bool{}
	for _, t := range s.terms {
		// Without a scheme it is a URL only if it is no part of a row.
		isText := false
		if t.url != "" && !request.HasScheme(t.url) {
			m.sorted.Scan(func(r *row) bool {
				isText = t.isIn(r.text)
				return !isText
			})
		}
		if t.url != "" && !isText {
			found[t.url] = m.routesFor(t.url)
		}
	}
	m.sorted.Scan(func(r *row) bool {
		if s.offer(r.text, r.state, func(t *term) bool { return t.unready && m.isUnready(r.route) || found[t.url][r.route] }) {
			views = append(views, m.viewRoute(r))
		}
		return true
	})
	return &routesView{s.tally(), views}, nil
}

type detailView struct {
	Route routeView `json:"route"`
	// The sample is a request to start from when trying the route.
	sample
	Filters      []string `json:"filters,omitempty"`
	Limits       []string `json:"limits,omitempty"`
	Certificates []string `json:"certificates,omitempty"`
	Labels       []string `json:"labels,omitempty"`
	// Annotations are the keys alone.
	Annotations []string `json:"annotations,omitempty"`
	// Neighbours are routes of the same host, this one among them. More counts
	// the rest.
	Neighbours []routeView   `json:"neighbours"`
	More       int           `json:"more"`
	Backends   []backendView `json:"backends"`
}

var errNoSuchRoute = errors.New("the feed has no such route")

func (p *Page) answerRoute(r *http.Request, _ url.Values) (*detailView, error) {
	m, err := p.look(r.Context())
	if err != nil {
		return nil, err
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	selected := m.byID[r.PathValue("id")]
	if selected == nil {
		return nil, errNoSuchRoute
	}
	route := selected.route
	neighbours, more := m.neighbours(selected)
	v := &detailView{
		Route: m.viewRoute(selected), sample: m.sampleOf(route), Filters: filtersOf(route), Limits: describe.Limits(route),
		Certificates: certificatesOf(route), More: more, Backends: m.viewBackends(neighbours...),
	}
	for _, n := range neighbours {
		v.Neighbours = append(v.Neighbours, m.viewRoute(n))
	}
	for name, value := range route.Origin.Labels.All() {
		v.Labels = append(v.Labels, name+"="+value)
	}
	for name := range route.Origin.Annotations.All() {
		v.Annotations = append(v.Annotations, name)
	}
	return v, nil
}

// neighbours returns as many rows of r's host as a picture can hold, and counts
// the others. The host's rows are cut into fixed runs, so that the picture holds
// still while the reader steps through one.
func (m *model) neighbours(r *row) (rows []*row, more int) {
	const run = 16
	ofHost := func(other *row) bool {
		same := other.route.Host == r.route.Host
		if same && other != r {
			rows = append(rows, other)
		}
		return same
	}
	m.sorted.Descend(r, ofHost)
	slices.Reverse(rows)
	start := len(rows) / run * run
	rows = append(rows, r)
	m.sorted.Ascend(r, ofHost)
	shown := rows[start:min(start+run, len(rows))]
	return shown, len(rows) - len(shown)
}

func filtersOf(route *source.IngressValues) (texts []string) {
	for _, f := range route.Filters {
		texts = append(texts, filterText(f))
	}
	for i := range route.Targets {
		t := &route.Targets[i]
		for _, f := range t.Filters {
			texts = append(texts, "for "+describe.Target(t, route.Origin.Namespace)+", "+filterText(f))
		}
	}
	return texts
}

// certificatesOf names Secrets. The page never has their data.
func certificatesOf(route *source.IngressValues) (names []string) {
	if tls, ok := route.Certificate(); ok && tls.Inline.Loaded() {
		names = append(names, "the object's own certificate")
	} else if ok && tls.Secret == "" {
		names = append(names, "the default certificate")
	} else if ok {
		names = append(names, route.Origin.Namespace+"/"+tls.Secret)
	}
	if l := route.Listener(); l != nil {
		for _, ref := range l.Certificates {
			names = append(names, ref.Namespace+"/"+ref.Name)
		}
	}
	return names
}

// routesFor returns the routes that come into question for a URL.
func (m *model) routesFor(url string) map[*source.IngressValues]bool {
	r, err := request.New(http.MethodGet, url)
	if err != nil {
		return nil
	}
	e := m.inspector.Explain(memory.Scope{}, r)
	routes := map[*source.IngressValues]bool{}
	if e.Matched {
		routes[m.byID[idOf(e.Route)].route] = true
	}
	for _, c := range e.Candidates {
		routes[m.byID[idOf(c.Route)].route] = true
	}
	return routes
}
