package inspect

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/source"
)

// A Request is an HTTP request, as far as routes look at it. That of a stream has only a URL.
type Request struct {
	Method  string          `json:"method"`
	URL     string          `json:"url"`
	Headers []source.Header `json:"headers,omitempty"`
}

func requestOf(r *http.Request) Request {
	if request.StreamOf(r) != "" {
		return Request{URL: r.URL.String()}
	}
	return Request{Method: cmp.Or(r.Method, http.MethodGet), URL: absoluteURL(r).String(), Headers: listHeaders(r.Header)}
}

// String returns "GET URL", with any headers in brackets.
func (r Request) String() string {
	text := strings.TrimSpace(r.Method + " " + r.URL)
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
	// Forwarded is the request as the target gets it. It is nil if no request can
	// get there.
	Forwarded *Forwarded `json:"forwarded,omitempty"`
	// Behind says where each guard on the way is written, and Guards what it asks
	// for. Any of them may refuse the request.
	Behind []source.Extension `json:"behind,omitempty"`
	Guards []string           `json:"guards,omitempty"`
	// Status is set where routefeed's proxy answers by itself, and Location with a redirect.
	Status   int    `json:"status,omitempty"`
	Location string `json:"location,omitempty"`
	// Failure says why the requests fail. Beside Forwarded, the cause is an unread
	// guard, past which only its own controller would forward them.
	Failure string `json:"failure,omitempty"`

	// verdict and past are as if every guard let the request in, unread ones too.
	verdict source.Verdict
	past    *Forwarded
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
	if len(d.Guards) == 0 {
		return d.end()
	}
	return d.end() + " behind " + strings.Join(d.Guards, ", ")
}

func (d Destination) end() string {
	switch {
	case d.Location != "":
		return fmt.Sprint("redirect ", d.Status, " to ", d.Location)
	case d.Status == http.StatusNoContent:
		return "answer 204 to the CORS preflight"
	case d.Target != nil && d.Target.Invalid != nil:
		return describe.Target(d.Target, "") + " [" + string(d.Target.Invalid.Code) + "]"
	case d.Forwarded == nil && d.Status == 0:
		return "refused: " + d.Failure
	case d.Forwarded == nil:
		return fmt.Sprint("fails with ", d.Status, ": ", d.Failure)
	case d.Forwarded.Rewritten:
		return describe.Target(d.Target, "") + " as " + d.Forwarded.Host + d.Forwarded.Path
	}
	return describe.Target(d.Target, "")
}
