//go:build unix

package http1

import (
	"errors"
	"syscall"
)

const canProbe = true

// isSilent reports whether a socket is open and has nothing to read. It may take a byte.
func isSilent(fd uintptr) bool {
	var b [1]byte
	_, err := syscall.Read(int(fd), b[:])
	return errors.Is(err, syscall.EAGAIN)
}
