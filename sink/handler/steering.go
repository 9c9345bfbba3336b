package handler

import (
	"crypto/tls"
	"net/http"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// Steering is how handlers have the proxy forward one request. What the backend's own
// settings say comes first. The zero value changes nothing.
type Steering struct {
	Upstream *policy.Upstream
	// HashKey is the value of Upstream.HashBy.
	HashKey string
	// TLS is used if the backend speaks TLS. Requests with the same one share
	// connections, so make it once.
	TLS *tls.Config
	// Endpoint, if it is that of a usable endpoint, gets the first try. Reached is set
	// by the proxy once an endpoint has answered. All replicas agree on these numbers.
	Endpoint, Reached uint64
}

// OnAnswer has edit change the header of the answer, whoever gives it, after the
// route's filters. It is cheaper than a wrapped writer, and also covers WebSockets.
func (c *Call) OnAnswer(edit func(http.Header, *Call)) { c.edits = append(c.edits, edit) }

// EditAnswer runs what [Call.OnAnswer] has been given, for a proxy to call.
func (c *Call) EditAnswer(h http.Header) {
	for _, edit := range c.edits {
		edit(h, c)
	}
}

// Withhold keeps one of the client's headers from the backend, and leaves it to later
// handlers. The backend gets it after all if one of those gives it another value.
func (c *Call) Withhold(name string) {
	c.withheld = append(c.withheld, source.Header{Name: name, Value: c.Request.Header.Get(name)})
}

// RemoveWithheld removes from h what [Call.Withhold] has named.
func (c *Call) RemoveWithheld(h http.Header) {
	for _, w := range c.withheld {
		if h.Get(w.Name) == w.Value {
			h.Del(w.Name)
		}
	}
}

// Each returns the middleware that has serve handle each request.
func Each(serve func(w http.ResponseWriter, r *http.Request, next http.Handler)) Middleware {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serve(w, r, next) })
	}
}
