package ui

import (
	"cmp"
	"net/http"
	"net/url"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

const maxCandidates = 100

type explanationView struct {
	Method string `json:"method"`
	URL    string `json:"url"`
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
	e := m.inspector.Explain(memory.Scope{}, asked)
	v := &explanationView{
		Method: e.Request.Method, URL: e.Request.URL, More: max(len(e.Candidates)-maxCandidates, 0),
		Destinations: []destinationView{}, Backends: []backendView{}, Candidates: []candidateView{},
	}
	if e.Matched {
		winner := m.byID[idOf(e.Route)]
		v.Route, v.Backends = new(m.viewRoute(winner)), m.viewBackends(winner)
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
	return v, nil
}

func viewDestination(route *source.IngressValues, d inspect.Destination) destinationView {
	v := destinationView{Share: describe.Percent(d.Share), Status: d.Status, Location: d.Location, Failure: d.Failure, Guards: d.Guards}
	if t := d.Target; t != nil {
		if v.Target = describe.Target(t, route.Origin.Namespace); t.Invalid != nil {
			v.Failure = problemText(t.Invalid)
		}
	}
	if f := d.Forwarded; f != nil {
		if v.Forwarded = f.Host + f.Path; f.Query != "" {
			v.Forwarded += "?" + f.Query
		}
	}
	return v
}
