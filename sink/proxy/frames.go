package proxy

import (
	"sync/atomic"
)

const (
	preface         = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
	frameHeaderSize = 9

	frameData         = 0x0
	frameHeaders      = 0x1
	frameWindowUpdate = 0x8
	frameContinuation = 0x9
	flagEndHeaders    = 0x4
)

// frames follows the boundaries of the HTTP/2 frames that one side sends, only to
// know when it is within a block of headers, and how much of bodies is unread.
// net/http judges the frames.
type frames struct {
	// on is set once the whole preface has come. seen counts its bytes, and is
	// negative if the connection has started otherwise.
	on   atomic.Bool
	seen int

	header [frameHeaderSize]byte
	filled int // of header
	left   int // of the payload
	// continued is set if the block has more than one frame.
	inBlock, continued bool
	// blockEnded is set at the end of a block, for the reader to clear.
	blockEnded bool
	// data counts the bytes of bodies, and credit those that the connection may take
	// anew. The first credit only opens the window. Whoever scans clears both.
	data, credit, increment int64
	opened                  bool
}

// detect looks for the preface in the first bytes of a connection.
func (f *frames) detect(data []byte) {
	if f.seen < 0 {
		return
	}
	n := min(len(data), len(preface)-f.seen)
	if string(data[:n]) != preface[f.seen:f.seen+n] {
		f.seen = -1
	} else if f.seen += n; f.seen == len(preface) {
		f.on.Store(true)
		f.scan(data[n:])
	}
}

func (f *frames) scan(data []byte) {
	for len(data) > 0 {
		if f.filled < frameHeaderSize {
			n := copy(f.header[f.filled:], data)
			if data, f.filled = data[n:], f.filled+n; f.filled < frameHeaderSize {
				return
			}
			f.left = int(f.header[0])<<16 | int(f.header[1])<<8 | int(f.header[2])
			if f.hasHeaders() {
				f.inBlock, f.continued = true, f.continued || !f.endsBlock()
			}
		}
		n := min(len(data), f.left)
		f.count(data[:n])
		if data, f.left = data[n:], f.left-n; f.left > 0 {
			return
		}
		if f.filled = 0; f.hasHeaders() && f.endsBlock() {
			f.inBlock, f.continued, f.blockEnded = false, false, true
		}
	}
}

// count takes the next part of the payload.
func (f *frames) count(part []byte) {
	switch {
	case f.header[3] == frameData:
		f.data += int64(len(part))
	case f.header[3] == frameWindowUpdate && [4]byte(f.header[5:]) == [4]byte{}:
		for _, b := range part {
			f.increment = f.increment<<8 | int64(b)
		}
		if len(part) == f.left {
			if f.opened {
				f.credit += f.increment
			}
			f.opened, f.increment = true, 0
		}
	}
}

func (f *frames) hasHeaders() bool {
	return f.header[3] == frameHeaders || f.header[3] == frameContinuation
}
func (f *frames) endsBlock() bool { return f.header[4]&flagEndHeaders != 0 }
