//go:build !linux

package haproxy

import (
	"errors"
	"net"
	"os"
	"syscall"
)

const drainSignal = syscall.SIGTERM

func attributes() *syscall.SysProcAttr { return nil }

func listen(_, _ string) (*os.File, net.Addr, error) {
	return nil, nil, errors.New("the HAProxy sink runs only on Linux")
}
