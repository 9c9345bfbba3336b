package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A Request is an HTTP request, as far as routes look at it.
type Request struct {
	Method  string          `json:"method"`
	URL     string          `json:"url"`
	Headers []source.Header `json:"headers,omitempty"`
}

func requestOf(r *http.Request) Request {
	return Request{Method: cmp.Or(r.Method, http.MethodGet), URL: absoluteURL(r).String(), Headers: listHeaders(r.Header)}
}

// String returns "GET URL", with any headers in brackets.
func (r Request) String() string {
	text := r.Method + " " + r.URL
	for _, h := range r.Headers {
		text += " [" + h.Name + ": " + h.Value + "]"
	}
	return text
}

func listHeaders(h http.Header) (list []source.Header) {
	for _, name := range slices.Sorted(maps.Keys(h)) {
		for _, value := range h[name] {
			list = append(list, source.Header{Name: name, Value: value})
		}
	}
	return list
}

// absoluteURL has the scheme and the host that the table reads from r.
func absoluteURL(r *http.Request) *url.URL {
	u := *r.URL
	u.Scheme, u.Host, u.User = "http", cmp.Or(r.Host, u.Host), nil
	if r.TLS != nil || r.RequestURI == "" && (r.URL.Scheme == "https" || r.URL.Scheme == "wss") {
		u.Scheme = "https"
	}
	return &u
}

// An Outcome is what becomes of a request. It is zero if no route matches.
type Outcome struct {
	Matched bool                  `json:"matched"`
	Route   *source.IngressValues `json:"route,omitempty"`
	// Path is the request's path as it was matched: escaped and normalised.
	Path string `json:"path,omitempty"`
	// Destinations share the requests. Targets of weight 0 are left out.
	Destinations []Destination `json:"destinations,omitempty"`
}

// A Destination is where a share of the requests ends: at a target, in a
// redirect or in a failure.
type Destination struct {
	// Share is above 0. Those of an outcome add up to 1.
	Share float64 `json:"share"`
	// Target is nil if the route answers before it picks one.
	Target *source.Target `json:"target,omitempty"`
	// Backend has the target's endpoints, where they are known.
	Backend *source.Backend `json:"backend,omitempty"`
	// Forwarded is the request as the target gets it. It is nil after a redirect
	// or a failure.
	Forwarded *Forwarded `json:"forwarded,omitempty"`
	// Behind lists the filters on the way that routefeed does not model. Their own
	// controller may change or refuse the request, and routefeed's proxy refuses it.
	Behind []source.Extension `json:"behind,omitempty"`
	// Status and Location are those of a redirect.
	Status   int    `json:"status,omitempty"`
	Location string `json:"location,omitempty"`
	// Failure says why the requests fail.
	Failure string `json:"failure,omitempty"`
}

// Forwarded is a request after the filters of its route and its target.
type Forwarded struct {
	Host    string          `json:"host"`
	Path    string          `json:"path"`
	Query   string          `json:"query,omitempty"`
	Headers []source.Header `json:"headers,omitempty"`
	// Rewritten is true if a filter has changed the host or the path.
	Rewritten bool `json:"rewritten,omitempty"`
}

// String says in one line where the request ends.
func (o Outcome) String() string {
	if !o.Matched {
		return "no route"
	}
	parts := make([]string, len(o.Destinations))
	for i, d := range o.Destinations {
		if parts[i] = d.String(); len(parts) > 1 {
			parts[i] = describe.Percent(d.Share) + " " + parts[i]
		}
	}
	return strings.Join(parts, ", ")
}

// String describes the destination without its share.
func (d Destination) String() string {
	text := d.end()
	for _, e := range d.Behind {
		text += " behind " + strings.TrimSpace(e.Kind+" "+e.Name)
	}
	return text
}

func (d Destination) end() string {
	switch {
	case d.Location != "":
		return fmt.Sprint("redirect ", d.Status, " to ", d.Location)
	case d.Target == nil:
		return "fails: " + d.Failure
	case d.Target.Invalid != nil:
		return describe.Target(d.Target, "") + " [" + string(d.Target.Invalid.Code) + "]"
	case d.Forwarded != nil && d.Forwarded.Rewritten:
		return describe.Target(d.Target, "") + " as " + d.Forwarded.Host + d.Forwarded.Path
	}
	return describe.Target(d.Target, "")
}

// lookUp returns the outcome of a request, with its backends.
func lookUp(table *memory.Table, scope memory.Scope, r *http.Request) Outcome {
	match, _ := table.LookupIn(scope, r)
	o := follow(match.Route, scope, r)
	for i := range o.Destinations {
		if d := &o.Destinations[i]; d.Forwarded != nil {
			d.Backend, _ = table.Backend(o.Route.Backend(d.Target))
		}
	}
	return o
}

// follow works out what a route, which may be nil, does with a request.
func follow(route *source.IngressValues, scope memory.Scope, r *http.Request) Outcome {
	if route == nil {
		return Outcome{}
	}
	o := Outcome{Matched: true, Route: route, Path: urlpath.Of(r.URL)}
	arrived := absoluteURL(r)
	host := arrived.Host
	arrived.Scheme = cmp.Or(scope.Scheme, arrived.Scheme)
	if l := route.Listener(); l != nil && l.Port != 0 {
		arrived.Host = net.JoinHostPort(arrived.Hostname(), strconv.Itoa(int(l.Port)))
	}
	if d, ok := o.redirect(route.Filters, arrived); ok {
		o.Destinations = []Destination{d}
		return o
	}
	var total float64
	for _, t := range route.Targets {
		total += float64(t.Weight)
	}
	if total == 0 {
		o.Destinations = []Destination{{Share: 1, Failure: "the route has no backend that takes requests"}}
	}
	for i := range route.Targets {
		t := &route.Targets[i]
		if t.Weight == 0 {
			continue
		}
		d, redirected := o.redirect(t.Filters, arrived)
		switch {
		case t.Invalid != nil:
			d = Destination{Failure: t.Invalid.Message}
		case !redirected:
			filters := slices.Concat(route.Filters, t.Filters)
			d.Forwarded, d.Behind = o.forward(host, r, filters), extensionsIn(filters)
		}
		d.Share, d.Target = float64(t.Weight)/total, t
		o.Destinations = append(o.Destinations, d)
	}
	return o
}

func extensionsIn(filters []source.Filter) (extensions []source.Extension) {
	for _, f := range filters {
		if f.Extension != nil {
			extensions = append(extensions, *f.Extension)
		}
	}
	return extensions
}

func (o *Outcome) redirect(filters []source.Filter, arrived *url.URL) (Destination, bool) {
	for _, f := range filters {
		if f.Redirect == nil {
			continue
		}
		if location, ok := f.Redirect.Location(o.Route, arrived, o.Path); ok {
			return Destination{Share: 1, Status: f.Redirect.Status, Location: location}, true
		}
	}
	return Destination{}, false
}

func (o *Outcome) forward(host string, r *http.Request, filters []source.Filter) *Forwarded {
	out := &Forwarded{Host: host, Path: o.Path, Query: r.URL.RawQuery}
	header := http.Header{}
	maps.Copy(header, r.Header.Clone())
	for _, f := range filters {
		switch {
		case f.RequestHeaders != nil:
			for _, h := range f.RequestHeaders.Set {
				header.Set(h.Name, h.Value)
			}
			for _, h := range f.RequestHeaders.Add {
				header.Add(h.Name, h.Value)
			}
			for _, name := range f.RequestHeaders.Remove {
				header.Del(name)
			}
			out.Host = cmp.Or(header.Get("Host"), out.Host)
			header.Del("Host")
		case f.Rewrite != nil:
			out.Host = cmp.Or(f.Rewrite.Host, out.Host)
			if f.Rewrite.Path != nil {
				out.Path = f.Rewrite.Path.Apply(o.Route, o.Path)
			}
		}
	}
	out.Headers, out.Rewritten = listHeaders(header), out.Host != host || out.Path != o.Path
	return out
}
