package relay

import (
	"net"

	"golang.org/x/sys/unix"
)

// LimitUnsent keeps the kernel from holding megabytes for a peer that does not
// read, and lets a write return soon for one that reads slowly.
func LimitUnsent(c net.Conn) {
	if tcp, ok := c.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 64<<10) })
		}
	}
}
