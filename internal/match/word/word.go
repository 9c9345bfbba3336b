// Package word works on eight bytes of text at once.
package word

import (
	"encoding/binary"
	"unsafe"
)

// Masks with the same bit in each byte.
const (
	LowBits  = 0x0101010101010101
	HighBits = 0x80 * LowBits
	// CaseBits turn ASCII letters into lower case. Digits, dots and hyphens have
	// the bit already.
	CaseBits = 0x20 * LowBits
)

// At returns s[i:i+8], the first byte lowest. The caller must know that to be
// within s: checking each load would double the cost of a hash.
func At(s string, i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(s)), i))[:])
}

// Short returns a word that tells s from every other text of its length, which
// must be below eight. Each of its bytes is one of s, or zero.
func Short(s string) uint64 {
	switch n := len(s); {
	case n >= 4:
		p := unsafe.Pointer(unsafe.StringData(s))
		return uint64(binary.LittleEndian.Uint32((*[4]byte)(p)[:])) | uint64(binary.LittleEndian.Uint32((*[4]byte)(unsafe.Add(p, n-4))[:]))<<32
	case n > 0:
		return uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
	}
	return 0
}

// Cover returns where four words start that together cover n bytes, from 8 to
// 32; the first starts at 0. They overlap, and so need no branch on the length,
// which the processor would often guess wrongly.
func Cover(n int) (second, third, fourth int) { return min(8, n-8), max(n-16, 0), n - 8 }

// Equal marks, by its high bit, each byte of w that is c.
func Equal(w uint64, c byte) uint64 {
	w ^= uint64(c) * LowBits
	return ^(w&^HighBits + 0x7F*LowBits | w) & HighBits
}

// Gather packs the marks of [Equal] into the lowest eight bits.
func Gather(marks uint64) uint64 { return marks * 0x0002040810204081 >> 56 }

// Lower turns the upper-case letters of an ASCII word into lower case. A word
// that is not ASCII stays so.
func Lower(w uint64) uint64 {
	capitals := (w + (0x80-'A')*LowBits) &^ (w + (0x7F-'Z')*LowBits) & HighBits
	return w | capitals>>2
}
