package ui

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A sample is a request for a route, without the values that may be credentials.
type sample struct {
	URL     string   `json:"url"`
	Method  string   `json:"method"`
	Headers []string `json:"headers,omitempty"`
}

// sampleOf returns a request that the route wins, or else one that it matches.
func (m *model) sampleOf(route *source.IngressValues) sample {
	s, query := sample{Method: cmp.Or(route.Method, http.MethodGet)}, url.Values{}
	for _, p := range route.Headers {
		if !isSecret(p) {
			s.Headers = append(s.Headers, p.Name+": "+exampleOf(p.Value, p.Regexp))
		}
	}
	for _, p := range route.Query {
		if !isSecret(p) {
			query.Add(p.Name, exampleOf(p.Value, p.Regexp))
		}
	}
	path := exampleOf(route.Path, route.PathType == source.PathRegexp)
	if g := route.GRPC; g != nil {
		s.Method, path = http.MethodPost, cmp.Or(exampleOf(g.Service, g.Regexp), "any")+"/"+cmp.Or(exampleOf(g.Method, g.Regexp), "any")
	}
	host := strings.Replace(cmp.Or(route.Host, "any.invalid"), "*", "any", 1)
	if stream, ok := source.Published(route).(*source.StreamRoute); ok {
		s.URL = fmt.Sprintf("%s://%s:%d", strings.ToLower(string(stream.Protocol)), host, cmp.Or(stream.ListensOn(), source.UsualDoor(true).Port))
		return s
	}
	door := route.Door(route.Host)
	with := func(path string) sample {
		s.URL = door.Scheme() + "://" + door.Authority(host) + "/" + strings.TrimPrefix(path, "/")
		if len(query) > 0 {
			s.URL += "?" + query.Encode()
		}
		return s
	}
	// Another route may have the shortest path for itself.
	for _, path := range []string{path, strings.TrimSuffix(path, "/") + "/any"} {
		if r, err := request.New(s.Method, with(path).URL, s.Headers...); err == nil {
			if supply(r, route); m.inspector.Explain(scopeOf(route), r).Route == route {
				return s
			}
		}
	}
	return with(path)
}

func exampleOf(value string, isPattern bool) string {
	if isPattern {
		return pattern.Example(value)
	}
	return value
}

// supply gives a request the values that a route needs and the page does not
// show. It returns the names of those headers and query parameters.
func supply(r *http.Request, route *source.IngressValues) (headers, parameters []string) {
	for _, p := range route.Headers {
		if isSecret(p) && r.Header.Get(p.Name) == "" {
			r.Header.Set(p.Name, exampleOf(p.Value, p.Regexp))
			headers = append(headers, p.Name)
		}
	}
	for _, p := range route.Query {
		if isSecret(p) && !r.URL.Query().Has(p.Name) {
			r.URL.RawQuery = strings.TrimPrefix(r.URL.RawQuery+"&"+url.Values{p.Name: {exampleOf(p.Value, p.Regexp)}}.Encode(), "&")
			parameters = append(parameters, p.Name)
		}
	}
	return headers, parameters
}

// scopeOf returns the Gateway or the class that serves a route.
func scopeOf(route *source.IngressValues) memory.Scope {
	if l := route.Listener(); l.OfGateway() {
		return memory.Scope{Source: route.Origin.Source, Namespace: l.Gateway.Namespace, Gateway: l.Gateway.Name}
	}
	class := cmp.Or(route.Entry, &source.Entry{}).Class
	return memory.Scope{Source: route.Origin.Source, Class: class, Ingresses: class == ""}
}
