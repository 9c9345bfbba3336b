package haproxy

import (
	"cmp"
	"net"
	"os"
	"syscall"
)

const drainSignal = syscall.SIGUSR1

// attributes keep a terminal's signals from HAProxy, which would not drain, and have
// it drain if this process is killed.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: drainSignal}
}

// listen returns a listening socket to hand on. One from the listener's File method
// would be made blocking each time, also for the process that is using it.
func listen(network, address string) (*os.File, net.Addr, error) {
	l, err := net.Listen(network, address)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = l.Close() }()
	if unix, ok := l.(*net.UnixListener); ok {
		unix.SetUnlinkOnClose(false)
	}
	raw, err := l.(syscall.Conn).SyscallConn()
	if err != nil {
		return nil, nil, err
	}
	var file *os.File
	controlErr := raw.Control(func(fd uintptr) {
		if copied, _, errno := syscall.Syscall(syscall.SYS_FCNTL, fd, syscall.F_DUPFD_CLOEXEC, 0); errno != 0 {
			err = errno
		} else {
			file = os.NewFile(copied, address)
		}
	})
	return file, l.Addr(), cmp.Or(controlErr, err)
}
