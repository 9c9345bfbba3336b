package proxy

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/grpckind"
	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/sink/proxy/internal/http1"
)

// finishHeader completes the header of any answer, the proxy's own too.
func (x *exchange) finishHeader(h http.Header) {
	x.finished = true
	x.verdict.EditResponse(h, &x.asked)
	if x.chain != nil {
		x.chain.call.EditAnswer(h)
	}
	if x.request.ProtoMajor == 1 && !x.finishBody() {
		// What is left of the body must never be read as the next request, so no filter undoes this.
		x.writer.Header().Set("Connection", "close")
	}
}

// An answer of the proxy's own waits so long for a body of this size, to keep the connection.
const (
	unwantedBodyWait = 500 * time.Millisecond
	maxUnwantedBody  = 64 << 10
)

// finishBody reports whether an HTTP/1 request's body has ended. It discards a short one
// that has gone to no backend. net/http would hold the answer back until all of it is there.
func (x *exchange) finishBody() bool {
	r := x.request
	if x.body != nil || r.ContentLength == 0 || x.conn == nil {
		return x.body.consumed()
	}
	if r.ContentLength > maxUnwantedBody || r.Header["Expect"] != nil || x.conn.SetReadDeadline(time.Now().Add(unwantedBodyWait)) != nil {
		return false
	}
	_, err := io.CopyN(io.Discard, r.Body, maxUnwantedBody+1)
	return errors.Is(err, io.EOF) && x.conn.SetReadDeadline(time.Time{}) == nil
}

// Interim passes on an answer such as 103, which the final one follows.
func (x *exchange) Interim(status int, from http.Header) {
	if !x.request.ProtoAtLeast(1, 1) {
		return
	}
	if status == http.StatusContinue {
		// net/http sends one as the body is read, but not once the final answer has begun.
		if x.continued || x.out.Header["Expect"] == nil || x.body.size() > 0 {
			return
		}
		x.continued = true
	}
	h := x.writer.Header()
	kept := maps.Clone(h)
	clear(h)
	copyEndToEnd(h, from)
	x.writer.WriteHeader(status)
	clear(h)
	maps.Copy(h, kept)
}

// answer passes the backend's answer on. It returns an error only if nothing has been sent.
func (x *exchange) answer(res *http.Response) error {
	defer res.Body.Close()
	if res.StatusCode == http.StatusSwitchingProtocols {
		return x.tunnel(res)
	}
	h := x.writer.Header()
	if len(h) == 0 {
		copyEndToEnd(h, res.Header)
		x.finishHeader(h)
	} else { // a handler's own headers are not the route's to edit
		edited := http.Header{}
		copyEndToEnd(edited, res.Header)
		x.finishHeader(edited)
		for name, values := range edited {
			h[name] = append(slices.Clip(h[name]), values...)
		}
	}
	if _, ok := h["Content-Type"]; !ok {
		h["Content-Type"] = nil // or net/http would guess one
	}
	if len(res.Trailer) > 0 {
		h.Set("Trailer", strings.Join(slices.Sorted(maps.Keys(res.Trailer)), ", "))
		if x.request.ProtoMajor == 1 && x.request.Method != http.MethodHead {
			delete(h, "Content-Length") // only chunks can be followed by trailers
		}
	}
	if res.StatusCode == http.StatusNoContent || res.StatusCode == http.StatusNotModified {
		// In HTTP/2, both clients and the transport would miss the bytes of a declared length.
		delete(h, "Content-Length")
		res.Body = http.NoBody
	}
	x.writer.WriteHeader(res.StatusCode)
	if err := x.copyBody(res); err != nil {
		x.breakOff(res, err)
		return nil
	}
	if len(res.Trailer) > 0 && x.request.ProtoMajor == 1 {
		_ = x.flush() // or net/http would send a length in place of chunks
	}
	for name, values := range res.Trailer {
		delete(h, name) // one that was announced would be sent twice
		h[http.TrailerPrefix+name] = values
	}
	return nil
}

func (x *exchange) flush() error {
	if err := http.NewResponseController(x.writer).Flush(); !errors.Is(err, http.ErrNotSupported) {
		return err
	}
	return nil
}

// copyBody holds nothing back while it waits for the backend. An answer that is
// there as a whole goes out in one write.
func (x *exchange) copyBody(res *http.Response) error {
	if res.Body == http.NoBody {
		return nil
	}
	var buffer relay.Buffer
	defer buffer.Release()
	// A gRPC error has to stay one frame, so an empty body is never flushed.
	waits := res.ContentLength != 0 && !isReady(res.Body)
	for left := res.ContentLength; ; waits = left != 0 {
		if waits {
			if err := x.flush(); err != nil {
				return clientError{err}
			}
		}
		data, err := buffer.Next(res.Body)
		if left -= int64(len(data)); len(data) > 0 {
			if _, err := x.writer.Write(data); err != nil {
				return clientError{err}
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// isReady reports whether a body is known to have bytes waiting.
func isReady(body io.Reader) bool {
	b, ok := body.(interface{ Ready() bool })
	return ok && b.Ready()
}

// A clientError is a failure to write to the client.
type clientError struct{ error }

// breakOff ends an answer that has begun, so that it does not look whole.
func (x *exchange) breakOff(res *http.Response, err error) {
	_, left := errors.AsType[clientError](err)
	if left {
		x.failure = errClientLeft
	} else if x.failure = x.refusalFor(err); x.failure == errUnreachable {
		x.failure = errBrokeOff
	}
	if !left && x.request.ProtoMajor == 2 && grpckind.Is(res.Header) {
		status := "14" // UNAVAILABLE, where a reset would read as INTERNAL
		if x.failure == errTimeout {
			status = "4" // DEADLINE_EXCEEDED
		}
		x.writer.Header()[http.TrailerPrefix+"Grpc-Status"] = []string{status}
		x.writer.Header()[http.TrailerPrefix+"Grpc-Message"] = []string{errBrokeOff.Message}
		return
	}
	if x.request.Context().Value(http.ServerContextKey) != nil { // which recovers
		_ = x.flush()
		if x.conn != nil && !x.request.ProtoAtLeast(1, 1) && res.ContentLength < 0 {
			relay.Abort(x.conn.socket) // without chunks, an orderly close is the end of the answer
		}
		panic(http.ErrAbortHandler)
	}
}

// tunnel joins the client and the backend, which has switched protocols.
func (x *exchange) tunnel(res *http.Response) error {
	backend, ok := res.Body.(net.Conn)
	chosen := slices.Collect(tokens(res.Header["Upgrade"]))
	if !ok || len(chosen) != 1 || !httpguts.HeaderValuesContainsToken(x.out.Header["Upgrade"], chosen[0]) {
		return fmt.Errorf("the backend switched to %q, which was not offered", chosen)
	}
	if !x.body.consumed() { // the rest would be taken for the new protocol
		return errors.New("the backend switched protocols before the end of the request's body")
	}
	x.attempt.limits.lift()
	if x.deadline != nil {
		x.deadline.Stop()
	}
	x.finishHeader(res.Header)
	h := http.Header{}
	for _, from := range []http.Header{x.writer.Header(), res.Header} {
		for name, values := range from {
			h[http1.Spell(name)] = append(h[http1.Spell(name)], values...)
		}
	}
	client, buffered, err := http.NewResponseController(x.writer).Hijack()
	if err != nil {
		return fmt.Errorf("switch protocols: %w", err)
	}
	defer client.Close()
	_, _ = buffered.WriteString("HTTP/1.1 101 Switching Protocols\r\n")
	_ = h.Write(buffered)
	_, _ = buffered.WriteString("\r\n")
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	if buffered.Flush() != nil {
		return nil
	}
	var sent, received int64
	if _, err := backend.Write(early); err == nil {
		sent, received = relay.Join(client, backend, x.pause())
	}
	if e := x.entry; e != nil {
		e.Status, e.Sent, e.Received = res.StatusCode, sent, received+int64(len(early))
	}
	return nil
}
