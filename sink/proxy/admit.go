package proxy

import (
	"net/http"
	"strings"

	"github.com/routefeed/routefeed/sink/handler"
)

const (
	// placeSize is how much memory in headers takes one more place at the gate.
	placeSize = 16 << 10
	// fieldCost is what a header takes beyond its text.
	fieldCost = 128
)

// ServeHTTP lets a request in, and bounds what its client can make it wait for.
func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connKey{}).(*clientConn)
	c.begin(r)
	var body *pacedBody
	defer func() { c.end(r.ProtoMajor == 1 && r.ContentLength != 0 && !body.ended()) }()

	fields, size := 0, len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			fields, size = fields+1, size+fieldCost+len(name)+len(value)
		}
	}
	places := 1 + size/placeSize
	switch {
	case fields > p.MaxHeaders:
		turnAway(w, r, http.StatusRequestHeaderFieldsTooLarge, "the request has too many headers")
		return
	case !p.Gate.Enter(places):
		w.Header().Set("Retry-After", "1")
		turnAway(w, r, errOverloaded.Status, errOverloaded.Message)
		return
	case r.ProtoMajor == 1:
		c.places.Add(int64(places)) // a tunnel gives them back early
		defer c.leave()
	default:
		defer p.Gate.Leave(places)
	}
	if _, ok := r.Header["Upgrade"]; ok {
		p.upgrades.RLock()
		defer p.upgrades.RUnlock()
	}
	if r.ContentLength != 0 {
		body = newPacedBody(w, r, p.PauseTimeout)
		defer body.alarm.retire()
		paced := *r // net/http goes on using the original's body
		paced.Body = body
		r = &paced
	}
	if r.ProtoMajor == 2 {
		stream := newPacedWriter(w, p.PauseTimeout)
		defer stream.finish()
		w = stream
	}
	p.Handler.ServeHTTP(w, r)
}

// turnAway sends no body over HTTP/2, where a client could keep that waiting.
func turnAway(w http.ResponseWriter, r *http.Request, status int, message string) {
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	} else if !isGRPC(r.Header) {
		w.WriteHeader(status)
		return
	}
	handler.Refuse(w, r, status, message)
}

// isStream reports whether a request's body is a stream of messages, which may be quiet.
func isStream(r *http.Request) bool {
	kind := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && r.ContentLength < 0 && (isGRPC(r.Header) || strings.HasPrefix(kind, "application/connect+"))
}

// hogs reports whether the gate is nearly full, and more than half of it waits for
// the pool. The rest is then kept for other backends.
func (c *clientConn) hogs(inFlight int64) bool {
	if c == nil || inFlight < 2 {
		return false
	}
	load := c.port.Gate.Load()
	return load.Requests > load.MaxRequests-load.MaxRequests/8 && inFlight > int64(load.MaxRequests/2)
}
