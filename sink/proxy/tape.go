package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
)

// A tape streams a request's body to one attempt at a time, and can record the
// start of it for later attempts and for mirrors. A nil tape is an empty body.
//
// The transport may still be reading for an attempt that has failed, and may
// block there. Whatever that read brings is recorded, so nothing is lost.
type tape struct {
	source io.Reader
	length int64 // as declared, or -1
	limit  int

	reading sync.Mutex // held while reading from source

	mu        sync.Mutex
	recording bool
	wanted    bool   // by a retry or a mirror
	recorded  []byte // the start of the body
	read      int64  // from source; more than len(recorded) if a part is lost
	err       error  // from source
	current   *playback
	readers   int // playbacks and fills so far
	closed    bool
	ended     chan struct{} // closed once the body is all read, or never will be

	// lender, if set, counts the bytes that are recorded beyond the limit.
	lender   *atomic.Int64
	borrowed int64
}

func newTape(source io.Reader, length int64, limit int) *tape {
	return &tape{source: source, length: length, limit: limit}
}

// A playback is one attempt's view of the body.
type playback struct {
	tape   *tape
	offset int64
}

// record keeps the body from now on, up to the limit.
func (t *tape) record() {
	if t != nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.recording, t.wanted = t.length <= int64(t.limit), true
	}
}

const (
	// maxSpareBodies bounds the bytes that all tapes hold just in case.
	maxSpareBodies = 16 << 20
	// maxEagerBody is as much as is sent to an HTTP/2 backend before it can turn a
	// request down: the largest window of common servers, and the transport's buffers.
	maxEagerBody = 1<<20 + 256<<10
)

// recordBriefly keeps the body until stop is called, in case a backend turns the
// request away unread, as it does when it closes a connection. It adds the most
// that this can take to held, and does nothing if that is too much. An eager
// recording may pass the limit while held has room.
func (t *tape) recordBriefly(held *atomic.Int64, eager bool) (stop func()) {
	if t == nil || !eager && (t.wanted || t.length > int64(t.limit)) {
		return func() {}
	}
	size := t.length
	if t.wanted {
		size = 0 // the limit is theirs in any case
	} else if size < 0 || size > int64(t.limit) {
		size = int64(t.limit)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	// A stream is mostly one short message, so its first bytes are worth having in any case.
	if t.recording = true; size > 0 && held.Add(size) > maxSpareBodies {
		held.Add(-size)
		t.limit, size = min(t.limit, 2<<10), 0
	} else if eager {
		t.lender = held
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		held.Add(-size - t.borrowed)
		t.lender, t.borrowed = nil, 0
		if t.wanted && max(t.length, t.read) <= int64(t.limit) {
			return
		}
		if t.recording = false; t.readers == 1 { // another may have a read pending, or have read ahead
			t.recorded = nil
		}
	}
}

// makeRoom reports whether so many bytes may be recorded. It leaves half of what all
// tapes may hold to the bodies within the limit.
func (t *tape) makeRoom(size int) bool {
	more := int64(size-t.limit) - t.borrowed
	if more <= 0 {
		return true
	}
	if t.lender == nil || size > maxEagerBody {
		return false
	}
	t.borrowed += more
	return t.lender.Add(more) <= maxSpareBodies/2
}

var errBodyLost = errors.New("the request's body was too large to be sent again")

// again is rewind as a request's GetBody.
func (t *tape) again() (io.ReadCloser, error) {
	if body, ok := t.rewind(); ok {
		return body, nil
	}
	return nil, errBodyLost
}

// rewind ends the current playback and returns a new one, or false if a part of
// the body is lost. The current playback then goes on.
func (t *tape) rewind() (io.ReadCloser, bool) {
	if t == nil {
		return nil, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.intact() {
		return nil, false
	}
	t.current = &playback{tape: t}
	t.readers++
	return t.current, true
}

func (t *tape) intact() bool { return t.read == int64(len(t.recorded)) && !t.failed() }
func (t *tape) failed() bool { return t.err != nil && !errors.Is(t.err, io.EOF) }

func (*playback) Close() error { return nil }

func (p *playback) Read(b []byte) (int, error) {
	t := p.tape
	if n, err := p.replay(b); n > 0 || err != nil {
		return n, err
	}
	t.reading.Lock()
	defer t.reading.Unlock()
	if n, err := p.replay(b); n > 0 || err != nil {
		return n, err
	}
	n, err := t.source.Read(b)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.current != p {
		t.advance(b[:n], err, true)
		return 0, http.ErrBodyReadAfterClose
	}
	t.recording = t.recording && t.makeRoom(len(t.recorded)+n)
	t.advance(b[:n], err, t.recording)
	p.offset += int64(n)
	return n, err
}

// replay returns nothing if the next bytes must come from the source.
func (p *playback) replay(b []byte) (int, error) {
	t := p.tape
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed || t.current != p {
		return 0, http.ErrBodyReadAfterClose
	}
	if p.offset >= int64(len(t.recorded)) {
		return 0, t.err
	}
	n := copy(b, t.recorded[p.offset:])
	p.offset += int64(n)
	return n, nil
}

func (t *tape) advance(data []byte, err error, keep bool) {
	if keep && t.intact() {
		t.recorded = append(t.recorded, data...)
	}
	t.read += int64(len(data))
	if t.err = err; err != nil || t.atEnd() {
		t.signalEnd()
	}
}

// fill starts to record the body ahead of any playback, until it ends or passes the limit.
func (t *tape) fill() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.readers++
	go func() {
		for chunk := make([]byte, 4<<10); t.fillOnce(chunk); {
		}
	}()
}

func (t *tape) fillOnce(chunk []byte) bool {
	t.reading.Lock()
	defer t.reading.Unlock()
	t.mu.Lock()
	wanted := !t.closed && t.err == nil && t.intact() && len(t.recorded) <= t.limit
	t.mu.Unlock()
	if !wanted {
		return false
	}
	n, err := t.source.Read(chunk)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.advance(chunk[:n], err, true)
	return true
}

// whole waits for the end of the body, and returns it if it is within the limit.
func (t *tape) whole() ([]byte, bool) {
	if t == nil {
		return nil, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil && !t.closed && !t.atEnd() {
		if t.ended == nil {
			t.ended = make(chan struct{})
		}
		ended := t.ended
		t.mu.Unlock()
		<-ended
		t.mu.Lock()
	}
	return t.recorded, t.intact() && t.atEnd() && len(t.recorded) <= t.limit
}

func (t *tape) atEnd() bool { return errors.Is(t.err, io.EOF) || t.read == t.length }

func (t *tape) signalEnd() {
	if t.ended != nil {
		close(t.ended)
		t.ended = nil
	}
}

// consumed reports whether the client has sent all of the body.
func (t *tape) consumed() bool {
	if t == nil {
		return true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.atEnd()
}

// awaitRead returns once a read from the source that is under way has been noted.
func (t *tape) awaitRead() {
	t.reading.Lock()
	defer t.reading.Unlock()
}

// size returns how much has been read from the client.
func (t *tape) size() int64 {
	if t == nil {
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.read
}

// stalled reports whether the client has paused for too long.
func (t *tape) stalled() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return errors.Is(t.err, errSlowBody)
}

// broken reports whether reading from the client has failed.
func (t *tape) broken() bool {
	if t == nil {
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failed()
}

// close starts no more reads from the source, which ends with the handler.
func (t *tape) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	t.signalEnd()
}
