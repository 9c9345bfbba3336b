package http1

import "golang.org/x/sys/unix"

// unacknowledged returns how many of the bytes written the peer has not confirmed.
func unacknowledged(fd uintptr) int64 {
	n, _ := unix.IoctlGetUint32(int(fd), unix.SIOCOUTQ)
	return int64(n)
}
