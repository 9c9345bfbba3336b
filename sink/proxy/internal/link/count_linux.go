package link

import "golang.org/x/sys/unix"

// count returns how many bytes the peer has confirmed and how many it has sent, or zeros.
func count(fd uintptr) (confirmed, sent int64) {
	info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil {
		return 0, 0
	}
	return int64(info.Bytes_acked), int64(info.Bytes_received)
}
