package proxy

import (
	"errors"
	"io"
	"net/http"
	"sync"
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
	recorded  []byte // the start of the body
	read      int64  // from source; more than len(recorded) if a part is lost
	err       error  // from source
	current   *playback
	closed    bool
	ended     chan struct{} // closed once the body is all read, or never will be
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
		t.recording = t.length <= int64(t.limit)
	}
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
	t.recording = t.recording && len(t.recorded)+n <= t.limit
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
	if t.err = err; err != nil {
		t.signalEnd()
	}
}

// fill records the body ahead of any playback, until it ends or passes the limit.
func (t *tape) fill() {
	for chunk := make([]byte, 4<<10); t.fillOnce(chunk); {
	}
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

// whole waits for the end of the body, and returns it if all was recorded.
func (t *tape) whole() ([]byte, bool) {
	if t == nil {
		return nil, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil && !t.closed {
		if t.ended == nil {
			t.ended = make(chan struct{})
		}
		ended := t.ended
		t.mu.Unlock()
		<-ended
		t.mu.Lock()
	}
	return t.recorded, t.intact() && t.atEnd()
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
