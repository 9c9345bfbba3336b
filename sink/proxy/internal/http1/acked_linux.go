package http1

import "golang.org/x/sys/unix"

// acknowledged returns how many bytes the peer has confirmed, or 0 if that is not known.
func acknowledged(fd uintptr) int64 {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0
	}
	return int64(info.Bytes_acked)
}
