//go:build !linux

package edge

import "net"

func limitUnsent(net.Conn) {}
