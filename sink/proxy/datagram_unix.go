//go:build unix

package proxy

import (
	"cmp"
	"errors"
	"net"
	"syscall"
)

// receive calls use with the next datagram. It takes a buffer only once one has
// come, since thousands of sessions wait at a time.
func receive(conn net.Conn, use func([]byte)) error {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return receiveHolding(conn, use)
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return err
	}
	var failure error
	err = raw.Read(func(fd uintptr) (done bool) {
		buf := datagramBuffers.Get().(*[maxDatagram]byte)
		defer datagramBuffers.Put(buf)
		var n int
		if n, failure = syscall.Read(int(fd), buf[:]); failure == nil {
			use(buf[:n])
		}
		return !errors.Is(failure, syscall.EAGAIN)
	})
	return cmp.Or(err, failure)
}
