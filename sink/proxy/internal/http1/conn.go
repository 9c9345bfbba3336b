package http1

import (
	"bufio"
	"container/list"
	"context"
	"errors"
	"math"
	"os"
	"time"

	"github.com/routefeed/routefeed/internal/relay"
	"github.com/routefeed/routefeed/sink/proxy/internal/link"
)

var errLongHead = errors.New("the answer's headers exceed 1 MiB")

// A conn is a connection to a server. It belongs to its client or to one call.
type conn struct {
	link.Link
	client  *Client
	address string
	reader  *bufio.Reader
	// allowance is how much more may be read. A head has a limit, a body has none.
	allowance int64
	// The closures are made once, not for each call.
	abort   func()
	onReady func(fd uintptr) bool
	call    *call

	reused               bool
	idleSince, idleLimit time.Duration
	rested               time.Duration // before the latest call

	// These are under the client's lock.
	place  *list.Element
	unused bool
}

func (c *Client) connect(ctx context.Context, address string) (*conn, error) {
	k := &conn{client: c, address: address}
	if err := k.Open(ctx, c.Dial, c.TLS, address); err != nil {
		return nil, err
	}
	k.reader, k.abort = bufio.NewReader(k), k.Abort
	k.onReady = func(fd uintptr) bool { return k.call.onReady(fd) }
	return k, nil
}

func (k *conn) Read(b []byte) (int, error) {
	if k.allowance <= 0 {
		return 0, errLongHead
	}
	n, err := k.Stream.Read(b)
	k.allowance -= int64(n)
	return n, err
}

// close ends a connection that is in use.
func (k *conn) close() {
	k.abort()
	c := k.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if k.place != nil {
		c.byAge.Remove(k.place)
		k.place = nil
	}
}

// silentFor reports whether nothing is read within d. If d is negative, only
// what TLS has buffered counts.
func (k *conn) silentFor(d time.Duration) bool {
	k.allowance = math.MaxInt64
	if k.Stream.SetReadDeadline(time.Now().Add(d)) != nil {
		return false
	}
	_, err := k.reader.Peek(1)
	return errors.Is(err, os.ErrDeadlineExceeded) && k.Stream.SetReadDeadline(time.Time{}) == nil
}

// isOpen reports whether the server has left an unused connection alone.
func (k *conn) isOpen() (open bool) {
	if k.Raw == nil {
		return k.silentFor(time.Millisecond)
	}
	return k.Raw.Control(func(fd uintptr) { open = relay.IsSilent(fd) }) == nil && open
}

// drained reports whether nothing has been read beyond the end of the answer.
func (k *conn) drained() bool {
	return k.reader.Buffered() == 0 && (k.client.TLS == nil || k.silentFor(-time.Second))
}
