// Package word works on eight bytes of text at once.
package word

// Masks with the same bit in each byte.
const (
	lowBits  = 0x0101010101010101
	HighBits = 0x80 * lowBits
	// CaseBits turn ASCII letters into lower case. Digits, dots and hyphens have
	// the bit already.
	CaseBits = 0x20 * lowBits
)

// Load returns the first eight bytes of s, the first one lowest. The compiler
// makes it a single instruction.
func Load(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// LoadHalf is [Load] for four bytes.
func LoadHalf(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}

// Within marks, by its high bit, each byte of w from lo to hi. All of w must be
// ASCII, or a carry may spoil the next byte's mark.
func Within(w uint64, lo, hi byte) uint64 {
	return (w + uint64(0x80-lo)*lowBits) &^ (w + uint64(0x7F-hi)*lowBits) & HighBits
}

// Gather packs the marks of [Within] into the lowest eight bits.
func Gather(marks uint64) uint64 { return marks >> 7 * 0x0102040810204080 >> 56 }

// Lower turns the upper-case letters of an ASCII word into lower case. A word
// that is not ASCII stays so.
func Lower(w uint64) uint64 { return w | Within(w, 'A', 'Z')>>2 }
