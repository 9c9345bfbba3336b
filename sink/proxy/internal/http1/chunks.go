package http1

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
)

// chunks reads the data of plain chunks as it arrives, where net/http would wait for
// the end of each. From the first other line on, such as that of the last chunk, it
// leaves the body to net/http.
type chunks struct {
	from *bufio.Reader
	rest io.Reader // net/http's, which expects the start of a chunk

	left       uint64 // of the chunk's data
	within     bool   // the chunk's CRLF is yet to come
	handedOver bool
}

var errBadChunk = errors.New("malformed chunked encoding")

func (c *chunks) Read(b []byte) (n int, err error) {
	for err == nil && n < len(b) && (n == 0 || c.ready()) {
		m := 0
		switch c.advance(); {
		case c.handedOver:
			m, err = c.rest.Read(b[n:])
			return n + m, err
		case c.left > 0:
			m, err = c.from.Read(b[n:][:min(uint64(len(b)-n), c.left)])
		case c.within && c.from.Buffered() >= len("\r\n"):
			err = errBadChunk
		default:
			_, err = c.from.Peek(c.from.Buffered() + 1)
		}
		n, c.left = n+m, c.left-uint64(m)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// ready reports whether data or the body's end has arrived.
func (c *chunks) ready() bool {
	if c.advance(); c.handedOver {
		return bytes.HasPrefix(c.buffered(), []byte("0\r\n\r\n"))
	}
	return c.left > 0 && c.from.Buffered() > 0
}

// advance passes the framing that has arrived, up to the next data.
func (c *chunks) advance() {
	if c.left > 0 || c.handedOver {
		return
	}
	if c.within {
		if !bytes.HasPrefix(c.buffered(), []byte("\r\n")) {
			return
		}
		_, _ = c.from.Discard(len("\r\n"))
		c.within = false
	}
	const maxLine = len("ffffffffffffffff\r")
	line, _, whole := bytes.Cut(c.buffered(), []byte("\n"))
	if c.handedOver = len(line) > maxLine; c.handedOver || !whole {
		return
	}
	digits, proper := bytes.CutSuffix(line, []byte("\r"))
	size, err := strconv.ParseUint(string(digits), 16, 61) // net/http refuses some larger sizes
	if c.handedOver = !proper || err != nil || size == 0; !c.handedOver {
		_, _ = c.from.Discard(len(line) + len("\n"))
		c.left, c.within = size, true
	}
}

func (c *chunks) buffered() []byte {
	b, _ := c.from.Peek(c.from.Buffered())
	return b
}
