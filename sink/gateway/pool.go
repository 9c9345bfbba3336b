package gateway

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"net/netip"
)

// A pool is the range of addresses that Gateways get.
type pool struct{ netip.Prefix }

func (p pool) String() string {
	if p.IsSingleIP() {
		return p.Addr().String()
	}
	return p.Prefix.String()
}

// size counts the addresses that are handed out unasked, unusable ones too.
func (p pool) size() uint64 { return 1 << min(p.Addr().BitLen()-p.Bits(), 32) }

func (p pool) at(offset uint64) netip.Addr {
	bytes := p.Addr().AsSlice()
	low := bytes[len(bytes)-4:]
	binary.BigEndian.PutUint32(low, binary.BigEndian.Uint32(low)|uint32(offset))
	address, _ := netip.AddrFromSlice(bytes)
	return address
}

// has leaves out the addresses of the network itself and of its broadcast.
func (p pool) has(a netip.Addr) bool {
	return p.Contains(a) && (p.size() <= 2 || a != p.Addr() && (a.Is6() || a != p.at(p.size()-1)))
}

// first is where Ingresses are served.
func (p pool) first() netip.Addr {
	if p.has(p.Addr()) {
		return p.Addr()
	}
	return p.Addr().Next()
}

// order yields every address once, in an order of the name's own, so that
// Gateways seldom want the same one. The first address comes last.
func (p pool) order(name string) iter.Seq[netip.Addr] {
	sum := sha256.Sum256([]byte(name))
	// The size is a power of two, so an odd step reaches every offset.
	start, step := binary.BigEndian.Uint64(sum[:]), binary.BigEndian.Uint64(sum[8:])|1
	return func(yield func(netip.Addr) bool) {
		for i := range p.size() {
			if a := p.at((start + i*step) % p.size()); p.has(a) && a != p.first() && !yield(a) {
				return
			}
		}
		yield(p.first())
	}
}
