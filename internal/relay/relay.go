// Package relay copies streams with little memory: one that is quiet or stalled
// holds a small buffer, and only a bounded number of busy ones a large one.
package relay

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"
)

const (
	smallSize = 4 << 10
	largeSize = 64 << 10
	maxLarge  = 256
)

var (
	smalls     = sync.Pool{New: func() any { return new([smallSize]byte) }}
	larges     = sync.Pool{New: func() any { return new([largeSize]byte) }}
	largeInUse atomic.Int32
)

// A Buffer grows and shrinks with the pace of one stream. The zero value is ready
// for use, and must be released.
type Buffer struct {
	bytes []byte
	last  int // the size of the latest read
}

// Next reads from r once. The bytes are valid until the next call of a method.
func (b *Buffer) Next(r io.Reader) ([]byte, error) {
	switch {
	case b.last < smallSize && len(b.bytes) != smallSize:
		b.Release()
		b.bytes = smalls.Get().(*[smallSize]byte)[:]
	case b.last == smallSize && len(b.bytes) == smallSize && largeInUse.Load() < maxLarge:
		b.Release()
		largeInUse.Add(1)
		b.bytes = larges.Get().(*[largeSize]byte)[:]
	}
	var err error
	b.last, err = r.Read(b.bytes)
	return b.bytes[:b.last], err
}

// Release gives the memory back.
func (b *Buffer) Release() {
	switch len(b.bytes) {
	case smallSize:
		smalls.Put((*[smallSize]byte)(b.bytes))
	case largeSize:
		larges.Put((*[largeSize]byte)(b.bytes))
		largeInUse.Add(-1)
	}
	*b = Buffer{}
}

// Copy is [io.Copy] with a [Buffer].
func Copy(w io.Writer, r io.Reader) (written int64, err error) {
	var b Buffer
	defer b.Release()
	for {
		data, readErr := b.Next(r)
		if len(data) > 0 {
			n, err := w.Write(data)
			if written += int64(n); err != nil {
				return written, err
			}
		}
		if errors.Is(readErr, io.EOF) {
			return written, nil
		}
		if readErr != nil {
			return written, readErr
		}
	}
}
