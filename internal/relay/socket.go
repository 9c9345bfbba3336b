package relay

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
)

// A Socket is a connection whose reads and writes keep their processor. They never
// block in the kernel, but Go's scheduler does not know that, and on a busy machine
// it spends up to a tenth of a request's time on watching them and handing processors over.
type Socket struct {
	net.Conn
	raw syscall.RawConn // nil if Conn does the work
}

// NewSocket takes any connection, and speeds up one of TCP on Linux.
func NewSocket(c net.Conn) Socket {
	s := Socket{Conn: c}
	if _, bare := c.(*net.TCPConn); bare { // a wrapper's own Read and Write must not be passed over
		s.raw = Raw(c)
	}
	return s
}

// Raw returns a connection's socket, or nil if that cannot be looked at.
func Raw(c net.Conn) (raw syscall.RawConn) {
	if s, ok := c.(syscall.Conn); ok && hasCalls {
		raw, _ = s.SyscallConn()
	}
	return raw
}

// Read implements [net.Conn].
func (s *Socket) Read(b []byte) (int, error) {
	if s.raw == nil || len(b) == 0 {
		return s.Conn.Read(b)
	}
	t := newTransfer(b)
	n, err := s.finish(t, "read", s.raw.Read(t.read))
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

// Write implements [net.Conn].
func (s *Socket) Write(b []byte) (int, error) {
	if s.raw == nil || len(b) == 0 {
		return s.Conn.Write(b)
	}
	t := newTransfer(b)
	return s.finish(t, "write", s.raw.Write(t.write))
}

// CloseWrite ends the sending half.
func (s *Socket) CloseWrite() error { return CloseWrite(s.Conn) }

// NetConn returns the connection itself, for its options.
func (s *Socket) NetConn() net.Conn { return s.Conn }

// finish gives an error the form that package net does, which net/http looks at.
func (s *Socket) finish(t *transfer, op string, err error) (int, error) {
	n, failure := t.done, t.err
	t.bytes, t.done, t.err = nil, 0, nil
	transfers.Put(t)
	if failure != nil {
		err = os.NewSyscallError(op, failure)
	} else if err = errors.Unwrap(err); err == nil {
		return n, nil
	}
	return n, &net.OpError{Op: op, Net: "tcp", Source: s.LocalAddr(), Addr: s.RemoteAddr(), Err: err}
}

// A transfer is one read or write. It is pooled, so that its closures are made once.
type transfer struct {
	bytes       []byte
	done        int
	err         error
	read, write func(fd uintptr) (ended bool)
}

var transfers = sync.Pool{New: func() any {
	t := new(transfer)
	t.read = func(fd uintptr) bool { return t.step(read, fd) }
	t.write = func(fd uintptr) bool {
		for t.done < len(t.bytes) && t.err == nil {
			if !t.step(write, fd) {
				return false
			}
		}
		return true
	}
	return t
}}

func newTransfer(b []byte) *transfer {
	t := transfers.Get().(*transfer)
	t.bytes = b
	return t
}

// step makes one call, and reports false if the socket was not ready.
func (t *transfer) step(call func(uintptr, []byte) (int, error), fd uintptr) bool {
	for {
		switch n, err := call(fd, t.bytes[t.done:]); {
		case errors.Is(err, syscall.EAGAIN):
			return false
		case errors.Is(err, syscall.EINTR):
		default:
			t.done, t.err = t.done+max(n, 0), err
			return true
		}
	}
}

// IsSilent reports whether a socket is open and has nothing to read. It may take a byte.
func IsSilent(fd uintptr) bool {
	var b [1]byte
	_, err := read(fd, b[:])
	return errors.Is(err, syscall.EAGAIN)
}
