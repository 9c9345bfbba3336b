package proxy

import (
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/routefeed/routefeed/internal/grpckind"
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

	fields, places := weigh(r)
	switch {
	case fields > p.MaxHeaders:
		c.noteLongHead()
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
		restoreExpect(r)
		body = newPacedBody(w, r, p)
		defer body.finish()
		if r.TransferEncoding != nil {
			c.inChunks.Store(body)
			defer c.inChunks.Store(nil)
		}
		paced := *r // net/http goes on using the original's body
		paced.Body = body
		r = &paced
	}
	if r.ProtoMajor == 2 {
		stream := newPacedWriter(w, p)
		defer stream.finish()
		w = stream
	}
	p.Handler.ServeHTTP(w, r)
}

// restoreExpect puts back the header that net/http takes from an HTTP/2 request, so
// that the body is not asked for before a backend wants it. All that net/http keeps
// of it is a field of the body.
func restoreExpect(r *http.Request) {
	if r.ProtoMajor != 2 {
		return
	}
	if body := reflect.Indirect(reflect.ValueOf(r.Body)); body.Kind() == reflect.Struct {
		if waits := body.FieldByName("needsContinue"); waits.Kind() == reflect.Bool && waits.Bool() {
			r.Header.Set("Expect", "100-continue")
		}
	}
}

// weigh returns the number of a request's headers, and the places that it takes.
func weigh(r *http.Request) (fields, places int) {
	size := len(r.RequestURI)
	for name, values := range r.Header {
		for _, value := range values {
			fields, size = fields+1, size+fieldCost+len(name)+len(value)
		}
	}
	return fields, 1 + size/placeSize
}

// noteLongHead records a 431, which no observer sees.
func (c *clientConn) noteLongHead() {
	p, level := c.port, slog.LevelDebug
	p.Gate.Refused()
	p.longHeads.Do(func() { level = slog.LevelWarn })
	p.Logger.Log(p.requests, level, "refused a request whose headers are too large or too many", "status", http.StatusRequestHeaderFieldsTooLarge, "client", c.RemoteAddr().String())
}

// turnAway sends no body over HTTP/2, where a client could keep that waiting.
func turnAway(w http.ResponseWriter, r *http.Request, status int, message string) {
	if r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	} else if !grpckind.Is(r.Header) {
		w.WriteHeader(status)
		return
	}
	handler.Refuse(w, r, status, message)
}

// isStream reports whether a request's body is a stream of messages, which may be quiet.
func isStream(r *http.Request) bool {
	kind := r.Header.Get("Content-Type")
	return r.ProtoMajor == 2 && r.ContentLength < 0 && (grpckind.Is(r.Header) || strings.HasPrefix(kind, "application/connect+"))
}

// placesOf returns how many places at the gate a request of this connection has.
func (c *clientConn) placesOf(r *http.Request) int64 {
	switch {
	case c == nil:
		return 0
	case r.ProtoMajor == 1:
		return c.places.Load()
	}
	_, places := weigh(r)
	return int64(places)
}
