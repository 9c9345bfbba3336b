// Package descriptors keeps the process from running out of file descriptors.
//
// It counts nothing. The system hands out the lowest free number, so the number
// of a new socket says that at least so many are in use.
package descriptors

import (
	"errors"
	"net"
	"syscall"
)

// ErrScarce is why [KeepReserve] refuses a connection.
var ErrScarce = errors.New("the process is short of file descriptors")

// Limit returns how many descriptors the process may have.
func Limit() int { return limit() }

// Admissible reports whether a client's connection leaves a quarter of the
// descriptors for backends and for the reserve.
func Admissible(c net.Conn) bool {
	s, ok := c.(syscall.Conn)
	if !ok {
		return true
	}
	raw, err := s.SyscallConn()
	return err != nil || isBelow(raw, Limit()-Limit()/4)
}

// KeepReserve is a [net.Dialer.Control] that leaves some descriptors for probes,
// files and the API server.
func KeepReserve(_, _ string, raw syscall.RawConn) error {
	if !isBelow(raw, Limit()-min(Limit()/8, 128)) {
		return ErrScarce
	}
	return nil
}

func isBelow(raw syscall.RawConn, bound int) (below bool) {
	return raw.Control(func(fd uintptr) { below = fd < uintptr(bound) }) != nil || below
}
