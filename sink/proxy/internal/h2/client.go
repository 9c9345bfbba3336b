// Package h2 is the proxy's client for HTTP/2. net/http speaks the protocol, but its
// Transport opens many streams before it knows a server's limit, and then waits for
// seconds to try the refused ones again. So the connections are kept here.
package h2

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/http/httptrace"
	"net/textproto"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

// maxTries bounds how often a server can turn one request away.
const maxTries = 32

// A Client sends what the client for HTTP/1 would. It is safe for concurrent use.
type Client struct {
	older   *http1.Client
	tls     *tls.Config
	private bool

	mu      sync.Mutex
	servers map[string]*server // by address
}

// NewClient returns one that connects as older does. A server whose TLS does not
// offer HTTP/2 is left to older.
func NewClient(older *http1.Client) *Client {
	c := &Client{older: older, tls: older.TLS.Clone(), servers: map[string]*server{}}
	if c.tls != nil {
		c.tls.NextProtos = []string{"h2", "http/1.1"}
	}
	return c
}

// Private is like [http1.Client.Private].
func (c *Client) Private() *Client {
	private := NewClient(c.older.Private())
	private.private = true
	return private
}

// RoundTrip implements [http.RoundTripper].
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	return c.Send(req, http1.Options{})
}

// Send is like [http1.Client.Send]. It has no SendTimeout.
func (c *Client) Send(req *http.Request, opts http1.Options) (*http.Response, error) {
	if !c.private && http1.BindsLogin(req.Header) {
		once := *req
		once.Close = true
		return c.Private().Send(&once, opts)
	}
	ctx := req.Context()
	for try, risked := 1, false; ; try++ {
		k, kept, err := c.take(ctx, req.URL.Host)
		switch {
		case errors.Is(err, errOnlyHTTP1):
			return c.older.Send(req, opts)
		case errors.Is(err, errNoStream) && try < maxTries:
			backOff(ctx, try)
			continue
		case err != nil:
			return nil, err
		}
		offset := k.link.Sent()
		res, begun, err := send(k, req, opts)
		switch unsettled := k.dial.wait(ctx); {
		case err == nil || ctx.Err() != nil || try == maxTries:
			return res, err
		case unsettled != nil && !errors.Is(unsettled, errNoStream):
			return nil, unsettled
		case !begun:
		case isRefused(err) || isPastGoAway(err):
			backOff(ctx, try)
		case !k.isLost():
			return nil, err
		case k.arrived <= offset:
		case kept && !risked && http1.IsIdempotent(req):
			risked = true
		default:
			return nil, err
		}
		if req = http1.Rewound(req); req == nil {
			return nil, err
		}
	}
}

// backOff waits less than two seconds over all tries.
func backOff(ctx context.Context, try int) {
	if try > 1 {
		pause.Sleep(ctx, time.Millisecond<<min(try-2, 6))
	}
}

// isPastGoAway has only the text to go by.
func isPastGoAway(err error) bool { return strings.HasSuffix(err.Error(), "graceful shutdown GOAWAY") }

// A streamError has the shape that net/http converts its own to.
type streamError struct {
	StreamID, Code uint32
	Cause          error
}

func (streamError) Error() string { return "stream error" }

func isRefused(err error) bool {
	const refusedStream = 0x7
	e, ok := errors.AsType[streamError](err)
	return ok && e.Code == refusedStream
}

// send makes one try on a stream that has been reserved, or is the first.
func send(k *conn, req *http.Request, opts http1.Options) (_ *http.Response, begun bool, _ error) {
	var wrote atomic.Bool
	defer k.letRead()
	trace := &httptrace.ClientTrace{WroteHeaders: func() {
		wrote.Store(true)
		k.letRead()
	}}
	if opts.Interim != nil {
		// net/http calls from a goroutine of its own, which may be late.
		var mu sync.Mutex
		returned := false
		defer func() {
			mu.Lock()
			defer mu.Unlock()
			returned = true
		}()
		trace.Got1xxResponse = func(status int, h textproto.MIMEHeader) error {
			mu.Lock()
			defer mu.Unlock()
			if !returned && status != http.StatusSwitchingProtocols {
				opts.Interim.Interim(status, http.Header(h))
			}
			return nil
		}
	}
	res, err := k.streams.RoundTrip(faithful(httptrace.WithClientTrace(req.Context(), trace), req))
	return res, wrote.Load(), err
}

// faithful returns a request that net/http sends as req is meant.
func faithful(ctx context.Context, req *http.Request) *http.Request {
	out := req.WithContext(ctx)
	if _, ok := out.Header["User-Agent"]; !ok {
		out.Header["User-Agent"] = nil // or net/http would add its own
	}
	if path := out.URL.RawPath; path != "" && path != out.URL.EscapedPath() {
		u := *out.URL
		if out.URL = &u; strings.HasPrefix(path, "//") { // as Opaque, it would be taken for a host
			u.RawPath = urlpath.Normalize(path)
		} else {
			u.Opaque = path
		}
	}
	out.Body = detach(out.Body)
	return out
}
