package edge

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/pires/go-proxyproto"
)

// headerTimeout is short, since a balancer sends the header as it connects.
const headerTimeout = 10 * time.Second

// A relayed connection comes from a balancer, which names the real client first.
// The library's own connection is not used: it sets and clears deadlines.
type relayed struct {
	*conn
	once          sync.Once
	remote, local net.Addr
	early         []byte // what has come with the header
	err           error
}

func (c *relayed) readHeader() {
	defer time.AfterFunc(headerTimeout, func() { _ = c.Close() }).Stop()
	c.remote, c.local = c.conn.RemoteAddr(), c.conn.LocalAddr()
	reader := bufio.NewReader(c.conn)
	awaitLine(reader)
	header, err := proxyproto.Read(reader)
	if err != nil {
		c.err = fmt.Errorf("read the PROXY header of %v: %w", c.remote, err)
		_ = c.Close()
		return
	}
	// A balancer's own health check names nobody.
	if remote, local, ok := header.TCPAddrs(); ok && header.Command.IsProxy() {
		c.remote, c.local = remote, local
	}
	early, _ := reader.Peek(reader.Buffered())
	c.early = bytes.Clone(early)
}

// awaitLine buffers all of a header of version 1, which the library refuses in parts.
func awaitLine(reader *bufio.Reader) {
	const start, longest = "PROXY ", 107
	for n := 1; n <= longest; n++ {
		line, err := reader.Peek(n)
		if err != nil || line[n-1] == '\n' || n <= len(start) && line[n-1] != start[n-1] {
			return
		}
	}
}

func (c *relayed) Read(b []byte) (int, error) {
	if c.once.Do(c.readHeader); c.err != nil {
		return 0, c.err
	}
	if len(c.early) == 0 {
		return c.conn.Read(b)
	}
	n := copy(b, c.early)
	if c.early = c.early[n:]; len(c.early) == 0 {
		c.early = nil
	}
	return n, nil
}

func (c *relayed) RemoteAddr() net.Addr {
	c.once.Do(c.readHeader)
	return c.remote
}

func (c *relayed) LocalAddr() net.Addr {
	c.once.Do(c.readHeader)
	return c.local
}
