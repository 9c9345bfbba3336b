// Package outside connects to hosts that a routing object has named, such as an
// ExternalName. Whoever writes one must not reach through it what only this
// process or this machine is meant to: its own ports, loopback or link-local addresses.
package outside

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/routefeed/routefeed/internal/descriptors"
)

// ErrInside is why an address is refused.
var ErrInside = errors.New("a routing object cannot lead there")

// A DialFunc connects as [net.Dialer.DialContext] does.
type DialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// Guard returns a function that refuses such addresses with [ErrInside]. With a nil
// dial it connects by itself. Another dial resolves names on its own, so for that
// only addresses and localhost are checked.
func Guard(dial DialFunc) DialFunc { return guard(dial, check) }

// GuardOwn is [Guard] for an operator who has chosen to follow names to other
// programs on this machine, such as a sidecar. Of loopback it refuses only our own ports.
func GuardOwn(dial DialFunc) DialFunc { return guard(dial, checkOwn) }

func guard(dial DialFunc, check func(address string) error) DialFunc {
	if dial == nil {
		dial = dialerFor(check).DialContext
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if err := check(address); err != nil {
			return nil, err
		}
		return dial(ctx, network, address)
	}
}

// dialerFor checks each address that a name resolves to, just before it connects,
// so a name cannot answer the check one way and the connection another.
func dialerFor(check func(address string) error) *net.Dialer {
	return &net.Dialer{Control: func(network, address string, raw syscall.RawConn) error {
		if err := check(address); err != nil {
			return err
		}
		return descriptors.KeepReserve(network, address, raw)
	}}
}

func checkOwn(address string) error {
	host, portText, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(portText, 10, 16)
	ip, _ := netip.ParseAddr(host)
	if err == nil && (ip.IsLoopback() || isLocalhost(host)) && !isOwnPort(uint16(port)) {
		return nil
	}
	return check(address)
}

func isLocalhost(host string) bool {
	return strings.HasSuffix("."+strings.ToLower(strings.TrimSuffix(host, ".")), ".localhost")
}

func isOwnPort(port uint16) bool {
	for _, own := range open.Range {
		if own.(netip.AddrPort).Port() == port {
			return true
		}
	}
	return false
}

// metadata has the clouds' metadata services that are not link-local.
var metadata = []netip.Addr{netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200")}

func check(address string) error {
	host, portText, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	port, _ := strconv.ParseUint(portText, 10, 16)
	ip, _ := netip.ParseAddr(host)
	ip = ip.Unmap().WithZone("")
	var what string
	switch {
	case host == "", isLocalhost(host), ip.IsLoopback(), ip.IsUnspecified():
		what = "this machine's loopback"
	case ip.IsLinkLocalUnicast(), ip.IsMulticast(), slices.Contains(metadata, ip):
		what = "a link-local, multicast or metadata address"
	case ip.IsValid() && isOwn(ip, uint16(port)):
		what = "a port of this process"
	default:
		return nil
	}
	return fmt.Errorf("%s is %s: %w", address, what, ErrInside)
}

// open has the listeners that [Listen] has made and that are not closed yet.
var open sync.Map // *listener to netip.AddrPort

// Listen is [net.Listen] for a TCP port that [Guard] is to refuse while it is open.
func Listen(address string) (net.Listener, error) {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	l := &listener{tcp}
	open.Store(l, tcp.Addr().(*net.TCPAddr).AddrPort())
	return l, nil
}

type listener struct{ net.Listener }

func (l *listener) Close() error {
	defer open.Delete(l)
	return l.Listener.Close()
}

func isOwn(ip netip.Addr, port uint16) bool {
	for _, value := range open.Range {
		own := value.(netip.AddrPort)
		if own.Port() == port && (own.Addr().Unmap() == ip || own.Addr().IsUnspecified() && isLocal(ip)) {
			return true
		}
	}
	return false
}

// isLocal asks the system, which also knows the ranges that are routed to this
// machine. Binding sends nothing. An answer other than "not here" counts as yes.
var isLocal = func(ip netip.Addr) bool {
	conn, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(ip, 0)))
	if err == nil {
		_ = conn.Close()
	}
	return !errors.Is(err, syscall.EADDRNOTAVAIL)
}
