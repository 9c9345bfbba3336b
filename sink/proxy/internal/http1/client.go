// Package http1 is the proxy's client for HTTP/1.1. It writes a request and reads
// the answer on the caller's goroutine, and leaves the parsing to net/http.
//
// A connection is used again only if the request was written whole, the answer was
// read to its end, and not a byte has come since.
package http1

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const sweepInterval = 5 * time.Second

// A Client sends requests to the address in their URL, and keeps its connections.
// It is safe for concurrent use.
type Client struct {
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// TLS, if set, is spoken on each connection.
	TLS *tls.Config
	// MaxIdle bounds the unused connections. Beyond it the oldest is closed.
	MaxIdle int

	private bool

	mu       sync.Mutex
	servers  map[string]*server // by address
	byAge    list.List          // of *conn, with those in use; the latest last
	unused   int
	sweeping bool
}

// Private returns a client like c for one user, which also keeps the connections
// that a login has been bound to.
func (c *Client) Private() *Client {
	return &Client{Dial: c.Dial, TLS: c.TLS, MaxIdle: 4, private: true}
}

// BindsLogin reports whether a request logs in the connection that it is sent on.
func BindsLogin(h http.Header) bool {
	return slices.ContainsFunc(h["Authorization"], func(value string) bool {
		scheme, _, _ := strings.Cut(value, " ")
		return strings.EqualFold(scheme, "NTLM") || strings.EqualFold(scheme, "Negotiate") || strings.EqualFold(scheme, "Kerberos")
	})
}

// Options adjust one request.
type Options struct {
	// Interim, if set, is told of each 1xx answer but 101, and of 100 before the body is read.
	Interim interface {
		Interim(status int, h http.Header)
	}
	// SendTimeout, if positive, bounds each write of the body.
	SendTimeout time.Duration
	// Context, if set, follows the request's context in place of [context.AfterFunc].
	Context interface {
		AfterFunc(ctx context.Context, f func()) (stop func() bool)
	}
}

// RoundTrip implements [http.RoundTripper].
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) { return c.Send(req, Options{}) }

// Send is like [http.Transport.RoundTrip], but it adds no header, sends URL.RawPath
// as it is, and sends no trailers. Of a trace it calls only WroteRequest. The body
// of a 101, which waits for the end of the request's, is a [net.Conn].
//
// If a kept connection turns out to be closed, the request is sent on a new one,
// provided that it has not arrived or is idempotent, and GetBody has its body.
func (c *Client) Send(req *http.Request, opts Options) (*http.Response, error) {
	body := req.Body
	if body == http.NoBody {
		body = nil
	}
	if err := check(req); err != nil {
		closeBody(body)
		return nil, err
	}
	for mayReuse := true; ; {
		if err := context.Cause(req.Context()); err != nil {
			closeBody(body)
			return nil, err
		}
		var k *conn
		if mayReuse {
			k = c.take(req.URL.Host, !c.private && !IsIdempotent(req))
		}
		if k == nil {
			var err error
			if k, err = c.connect(req.Context(), req.URL.Host); err != nil {
				closeBody(body)
				return nil, err
			}
		}
		x := &call{conn: k, req: req, opts: opts}
		res, err := x.do(body)
		if errors.Is(err, errStale) {
			continue
		}
		if !x.repeatable {
			return res, err
		}
		again := Rewound(req)
		if again == nil {
			return res, err
		}
		if body != nil {
			body = again.Body
		}
		x.end(false)
		mayReuse = false
	}
}

// Rewound returns the request with its body from the start, or nil.
func Rewound(req *http.Request) *http.Request {
	if req.Body == nil || req.Body == http.NoBody {
		return req
	}
	if req.GetBody == nil {
		return nil
	}
	body, err := req.GetBody()
	if err != nil {
		return nil
	}
	again := *req
	again.Body = body
	return &again
}

func closeBody(body interface{ Close() error }) {
	if body != nil {
		_ = body.Close()
	}
}

// IsIdempotent reports whether a request that may have arrived can be sent again.
// A PUT or DELETE with a body cannot, since some append in practice.
func IsIdempotent(req *http.Request) bool {
	switch req.Method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodTrace:
		return true
	case http.MethodPut, http.MethodDelete:
		if req.Body == nil || req.Body == http.NoBody {
			return true
		}
	}
	return req.Header["Idempotency-Key"] != nil || req.Header["X-Idempotency-Key"] != nil
}

// take returns the connection that was used last, or nil. With care, it passes
// over one that the server may be closing just now.
func (c *Client) take(address string, care bool) *conn {
	for {
		c.mu.Lock()
		s := c.servers[address]
		if s == nil || len(s.idle) == 0 {
			c.mu.Unlock()
			return nil
		}
		k, now := s.idle[len(s.idle)-1], time.Since(epoch)
		if care && !c.isSafe(s, k, now) {
			c.mu.Unlock()
			return nil
		}
		untried := s.outlasted == 0
		c.unlist(k)
		c.mu.Unlock()
		k.rested = now - k.idleSince
		if k.rested < k.idleLimit && (!care || !untried || k.silentFor(briefRest-k.rested)) {
			return k
		}
		k.close()
	}
}

// epoch makes reading the time cheaper: only the monotonic clock is asked.
var epoch = time.Now()

func (c *Client) keep(k *conn) {
	k.idleSince, k.reused = time.Since(epoch), true
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.servers[k.address]
	if s == nil {
		if s = new(server); c.servers == nil {
			c.servers = map[string]*server{}
		}
		c.servers[k.address] = s
	}
	s.idle, s.outlasted, k.unused = append(s.idle, k), max(s.outlasted, k.rested), true
	if k.place == nil {
		k.place = c.byAge.PushBack(k)
	}
	c.byAge.MoveToBack(k.place)
	if c.unused++; c.unused > c.MaxIdle {
		c.closeWhere(func(*conn) bool { return true }, 1)
	}
	if !c.sweeping {
		c.sweeping = true
		time.AfterFunc(sweepInterval, c.sweep)
	}
}

// unlist marks an unused connection as taken.
func (c *Client) unlist(k *conn) {
	s := c.servers[k.address]
	at := len(s.idle) - 1
	if s.idle[at] != k {
		at = slices.Index(s.idle, k)
	}
	s.idle, k.unused = slices.Delete(s.idle, at, at+1), false
	c.unused--
}

// drop closes an unused connection.
func (c *Client) drop(k *conn) {
	c.byAge.Remove(k.place)
	k.place = nil
	c.unlist(k)
	k.abort()
}

// closeWhere closes up to n unused connections, the oldest first.
func (c *Client) closeWhere(unwanted func(*conn) bool, n int) {
	var next *list.Element
	for e := c.byAge.Front(); e != nil && n > 0; e = next {
		k := e.Value.(*conn)
		switch next = e.Next(); {
		case !k.unused: // so that no later search passes it again
			c.byAge.Remove(e)
			k.place = nil
		case unwanted(k):
			c.drop(k)
			n--
		}
	}
}

func (c *Client) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(epoch)
	c.closeWhere(func(k *conn) bool { return now-k.idleSince >= k.idleLimit }, c.unused)
	for address, s := range c.servers {
		if len(s.idle) == 0 {
			delete(c.servers, address)
		}
	}
	if c.sweeping = c.unused > 0; c.sweeping {
		time.AfterFunc(sweepInterval, c.sweep)
	}
}

// Connected reports whether an unused connection is still open.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeWhere(func(k *conn) bool { return !k.isOpen() }, c.unused)
	return c.unused > 0
}

// CloseIdleConnections closes the connections that no request uses.
func (c *Client) CloseIdleConnections() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closeWhere(func(*conn) bool { return true }, c.unused)
}
