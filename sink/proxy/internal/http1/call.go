package http1

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/sink/proxy/internal/link"
)

// errStale says that a kept connection was found unusable before anything was sent.
var errStale = errors.New("the connection is stale")

var writers = sync.Pool{New: func() any { return bufio.NewWriter(nil) }}

// A call is one request and its answer on one connection. It is the answer's body.
type call struct {
	conn *conn
	req  *http.Request
	opts Options

	length  int64 // of the request's body, or -1
	offset  int64 // of its head, in all that the connection has sent
	sent    bool  // the head has been written, or has failed with sendErr
	sendErr error
	upload  *upload // nil without a body
	unwatch func() bool
	// repeatable is set if the server has closed a kept connection, and the request
	// can do no harm on another.
	repeatable bool

	body     io.Reader
	chunks   chunks // the body, if it has them
	readErr  error
	reusable bool
	ended    atomic.Bool
}

// do takes over body, unless it returns errStale.
func (x *call) do(body io.ReadCloser) (*http.Response, error) {
	k, ctx := x.conn, x.req.Context()
	if body != nil {
		x.length = cmp.Or(x.req.ContentLength, -1)
		x.upload = newUpload(x, body)
	}
	if x.opts.Context != nil {
		x.unwatch = x.opts.Context.AfterFunc(ctx, k.abort)
	} else {
		x.unwatch = context.AfterFunc(ctx, k.abort)
	}
	if x.send(); !x.sent {
		x.end(false)
		return nil, errStale
	}
	res, begun, err := x.receive()
	if err == nil {
		// Some servers say 408 as they close an idle connection.
		x.repeatable = k.reused && res.StatusCode == http.StatusRequestTimeout && res.Close
		// The new protocol, or a login's next step, comes behind the body.
		if res.StatusCode == http.StatusSwitchingProtocols || k.client.private && res.StatusCode == http.StatusUnauthorized && !res.Close {
			x.upload.await(ctx)
		}
		x.adopt(res)
		return res, nil
	}
	switch failure := x.upload.failure(); {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case failure != nil:
		err = failure
	case k.reused && !begun:
		x.repeatable = IsIdempotent(x.req) || k.Arrived() <= x.offset
	}
	x.end(false)
	return nil, err
}

// send writes the head, unless a kept connection has been closed or spoken on.
func (x *call) send() {
	switch k := x.conn; {
	case k.reused && k.Raw != nil:
		k.call = x
		_ = k.Raw.Read(k.onReady) // the next read fails likewise
		k.call = nil
	case !k.reused || k.silentFor(time.Millisecond):
		x.start()
	}
}

// onReady is called at once, and again when there is something to read. So the
// check costs nothing: it replaces the read that would have found no answer yet.
func (x *call) onReady(fd uintptr) (done bool) {
	if x.sent || !relay.IsSilent(fd) {
		return true
	}
	x.start()
	return x.sendErr != nil
}

func (x *call) start() {
	x.offset = x.conn.Sent()
	w := writers.Get().(*bufio.Writer)
	w.Reset(x.conn.Stream)
	writeHead(w, x.req, x.length)
	x.sent, x.sendErr = true, w.Flush()
	w.Reset(nil)
	writers.Put(w)
	if x.upload != nil {
		go x.upload.run()
	} else {
		x.wrote(x.sendErr)
	}
}

func (x *call) wrote(err error) {
	if trace := httptrace.ContextClientTrace(x.req.Context()); trace != nil && trace.WroteRequest != nil {
		trace.WroteRequest(httptrace.WroteRequestInfo{Err: err})
	}
}

// receive reads up to the final head. It does so after a failed write too, since a
// server that refuses a request may answer and close without reading it.
func (x *call) receive() (res *http.Response, begun bool, err error) {
	k := x.conn
	k.allowance = link.MaxHead
	if _, err := k.reader.Peek(1); err != nil {
		return nil, false, err
	}
	for {
		switch res, err = http.ReadResponse(k.reader, x.req); {
		case err != nil:
			return nil, true, err
		case res.StatusCode < http.StatusContinue:
			return nil, true, errors.New("invalid status " + strconv.Itoa(res.StatusCode))
		case res.StatusCode >= http.StatusOK || res.StatusCode == http.StatusSwitchingProtocols:
			x.upload.proceed(res.StatusCode < http.StatusMultipleChoices)
			k.allowance = math.MaxInt64
			return res, true, nil
		case x.opts.Interim != nil:
			x.opts.Interim.Interim(res.StatusCode, res.Header)
		}
		if res.StatusCode == http.StatusContinue {
			x.upload.proceed(true)
		}
	}
}

// adopt ties the connection to the answer's body.
func (x *call) adopt(res *http.Response) {
	k := x.conn
	if res.StatusCode == http.StatusSwitchingProtocols {
		res.Body = &tunnel{k.Stream, x}
		return
	}
	if k.idleLimit = link.MaxIdleTime; !k.client.private { // a login has no other connection
		k.idleLimit = idleLimit(res.Header)
	}
	// A 204 that declares a body may yet send it.
	dubious := res.StatusCode == http.StatusNoContent && (res.TransferEncoding != nil || cmp.Or(res.Header.Get("Content-Length"), "0") != "0")
	x.reusable = !res.Close && !x.req.Close && !dubious && x.sendErr == nil && (k.client.private || !BindsLogin(x.req.Header))
	switch {
	case res.Body == http.NoBody:
		x.end(x.reusable)
	case res.TransferEncoding != nil:
		x.chunks = chunks{from: k.reader, rest: res.Body}
		x.body, res.Body = &x.chunks, x
	default:
		x.body, res.Body = res.Body, x
	}
}

// idleLimit stays clear of the timeout that a server announces.
func idleLimit(h http.Header) time.Duration {
	for _, value := range h["Keep-Alive"] {
		for parameter := range strings.SplitSeq(value, ",") {
			name, number, _ := strings.Cut(strings.TrimSpace(parameter), "=")
			if seconds, err := strconv.ParseUint(number, 10, 16); err == nil && strings.EqualFold(name, "timeout") {
				limit := time.Duration(seconds) * time.Second
				return min(limit-min(limit/2, time.Second), link.MaxIdleTime)
			}
		}
	}
	return link.MaxIdleTime
}

func (x *call) Read(b []byte) (int, error) {
	if x.ended.Load() {
		return 0, cmp.Or(x.readErr, http.ErrBodyReadAfterClose)
	}
	n, err := x.body.Read(b)
	if err != nil {
		whole := errors.Is(err, io.EOF)
		if !whole {
			err = cmp.Or(context.Cause(x.req.Context()), x.upload.failure(), err)
		}
		x.readErr = err
		x.end(whole && x.reusable)
	}
	return n, err
}

// Ready reports whether the body's next bytes have arrived.
func (x *call) Ready() bool {
	return !x.ended.Load() && x.conn.reader.Buffered() > 0 && (x.chunks.from == nil || x.chunks.ready())
}

func (x *call) Close() error {
	x.end(false)
	return nil
}

func (x *call) end(reusable bool) {
	if x.ended.Swap(true) {
		return
	}
	x.upload.proceed(false)
	if k := x.conn; x.unwatch() && reusable && x.upload.complete() && k.drained() {
		k.client.keep(k)
	} else {
		k.close()
	}
}

// A tunnel is a connection that has switched to another protocol.
type tunnel struct {
	net.Conn
	call *call
}

func (t *tunnel) Read(b []byte) (int, error) { return t.call.conn.reader.Read(b) }
func (t *tunnel) CloseWrite() error          { return relay.CloseWrite(t.Conn) }
func (t *tunnel) Close() error               { return t.call.Close() }
