//go:build !linux

package relay

import "net"

// LimitUnsent does nothing on this system.
func LimitUnsent(net.Conn) {}
