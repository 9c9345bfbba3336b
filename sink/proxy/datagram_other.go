//go:build !unix

package proxy

import "net"

func receive(conn net.Conn, use func([]byte)) error { return receiveHolding(conn, use) }
