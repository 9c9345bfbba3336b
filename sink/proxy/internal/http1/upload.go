package http1

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/routefeed/routefeed/internal/relay"
)

const (
	// continueTimeout is for servers that ignore "Expect: 100-continue".
	continueTimeout = time.Second
	// lastWriteTimeout is for an answer that has overtaken the return of the last write.
	lastWriteTimeout = 50 * time.Millisecond
)

var errUnwanted = errors.New("the server has answered without the body")

// An upload writes a request's body while the call reads the answer. A nil upload
// is an empty body.
type upload struct {
	call    *call
	body    io.ReadCloser
	wanted  chan bool   // nil unless the server is asked first
	allRead atomic.Bool // from body
	cause   atomic.Pointer[error]
	done    chan struct{}
	err     error // once done
}

func newUpload(x *call, body io.ReadCloser) *upload {
	u := &upload{call: x, body: body, done: make(chan struct{})}
	if httpguts.HeaderValuesContainsToken(x.req.Header["Expect"], "100-continue") {
		u.wanted = make(chan bool, 1)
	}
	return u
}

func (u *upload) run() {
	if u.err = u.call.sendErr; u.err == nil {
		u.err = u.write()
	}
	u.call.wrote(u.err)
	close(u.done)
	_ = u.body.Close()
}

func (u *upload) write() error {
	if u.wanted != nil {
		select {
		case wanted := <-u.wanted:
			if !wanted {
				return errUnwanted
			}
		case <-time.After(continueTimeout):
		}
	}
	var buffer relay.Buffer
	defer buffer.Release()
	source, left := io.Reader(u.body), u.call.length
	if left > 0 {
		source = io.LimitReader(source, left)
	}
	for last := false; !last; {
		data, err := buffer.Next(source)
		if last = errors.Is(err, io.EOF); u.call.length > 0 {
			if left -= int64(len(data)); last && left > 0 {
				err = io.ErrUnexpectedEOF
			}
			last = left == 0
		}
		if err != nil && !last {
			return u.fail(fmt.Errorf("read the request's body: %w", err))
		}
		u.allRead.Store(last)
		if err := u.writePart(data, last); errors.Is(err, os.ErrDeadlineExceeded) {
			return u.fail(err)
		} else if err != nil {
			return err // the reader finds out too, and may find an answer first
		}
	}
	return nil
}

func (u *upload) writePart(data []byte, last bool) error {
	stream := u.call.conn.Stream
	if limit := u.call.opts.SendTimeout; limit > 0 {
		_ = stream.SetWriteDeadline(time.Now().Add(limit))
		defer func() { _ = stream.SetWriteDeadline(time.Time{}) }()
	}
	if u.call.length > 0 {
		_, err := stream.Write(data)
		return err
	}
	w := writers.Get().(*bufio.Writer)
	defer writers.Put(w)
	defer w.Reset(nil)
	if w.Reset(stream); len(data) > 0 {
		_, _ = fmt.Fprintf(w, "%x\r\n", len(data))
		_, _ = w.Write(data)
		_, _ = w.WriteString("\r\n")
	}
	if last {
		_, _ = w.WriteString("0\r\n\r\n")
	}
	return w.Flush()
}

// fail ends the call, whose server would wait for the rest.
func (u *upload) fail(err error) error {
	u.cause.Store(&err)
	u.call.conn.abort()
	return err
}

// failure returns why the upload has ended the call, or nil.
func (u *upload) failure() error {
	if u != nil {
		if cause := u.cause.Load(); cause != nil {
			return *cause
		}
	}
	return nil
}

// proceed tells an upload that waits whether to send. The first word counts.
func (u *upload) proceed(wanted bool) {
	if u != nil {
		select {
		case u.wanted <- wanted:
		default:
		}
	}
}

// await returns once the upload has ended, whole or not.
func (u *upload) await(ctx context.Context) {
	if u != nil {
		select {
		case <-u.done:
		case <-ctx.Done():
		}
	}
}

// complete reports whether all of the body has been written.
func (u *upload) complete() bool {
	if u == nil {
		return true
	}
	if !u.allRead.Load() {
		return false
	}
	select {
	case <-u.done:
		return u.err == nil
	case <-time.After(lastWriteTimeout):
		return false
	}
}
