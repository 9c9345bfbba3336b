package proxy

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/routefeed/routefeed/source"
)

// A slow mirror must cost neither the request's time nor the proxy's memory.
const (
	maxMirrors    = 512
	mirrorTimeout = 10 * time.Second
)

// mirror sends a copy of out once its body has been read. Whatever goes wrong
// drops only the copy.
func (x *exchange) mirror(out *http.Request, m *source.Mirror) {
	p := x.proxy
	_, upgrade := out.Header["Upgrade"]
	if upgrade || m.Denominator <= 0 || rand.Int32N(m.Denominator) >= m.Numerator || out.ContentLength > int64(p.bodyBuffer) {
		return
	}
	backend, err := x.locateMirror(&m.Target)
	if err != nil {
		return
	}
	pool := p.poolOf(backend)
	transport, err := p.transportFor(pool, x.route, out)
	if err != nil {
		return
	}
	select {
	case p.mirrors <- struct{}{}:
	default:
		p.logger.Debug("dropped a mirrored request: too many are in flight", "backend", backend.BackendID)
		return
	}
	// Not the request's context, which ends first and belongs to its handler.
	duplicate := out.Clone(context.Background())
	delete(duplicate.Header, "Expect")
	x.mark(duplicate.Header, []string{p.loops.prefix + mirrorMark})
	pool.address(duplicate, pool.pick(x, nil), &m.Target, x.edited.HostSet)
	x.body.record()
	go func(body *tape) {
		defer func() { <-p.mirrors }()
		if err := sendCopy(transport, duplicate, body); err != nil {
			p.logger.Debug("a mirrored request failed", "backend", backend.BackendID, "error", err)
		}
	}(x.body)
}

func (x *exchange) locateMirror(t *source.Target) (*source.Backend, error) {
	if l := x.proxy.locator; l != nil && (t.Invalid == nil || t.Invalid.Code == source.CodeMissingBackend) {
		ended, cancel := context.WithCancel(x.request.Context())
		cancel()
		backend, err := l.Locate(ended, Call{Request: x.request, Path: x.asked.Path, Route: x.route, Target: t, Mirror: true})
		if backend != nil || err != nil {
			return backend, err
		}
	}
	return x.proxy.backendOf(x.route, t)
}

func sendCopy(transport transport, r *http.Request, body *tape) error {
	data, ok := body.whole()
	if !ok {
		return io.ErrShortBuffer
	}
	if r.ContentLength = int64(len(data)); len(data) > 0 {
		r.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
		r.Body, _ = r.GetBody()
	}
	ctx, cancel := context.WithTimeout(r.Context(), mirrorTimeout)
	defer cancel()
	res, err := transport.RoundTrip(r.WithContext(ctx))
	if err != nil {
		return err
	}
	defer res.Body.Close()
	_, err = io.Copy(io.Discard, res.Body)
	return err
}
