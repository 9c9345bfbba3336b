package memory

import (
	"math/bits"
	"math/rand/v2"
)

// The table has a hash of its own because it must ignore the letter case of
// hosts without copying them. It is of the multiply-and-fold family, with
// secrets drawn anew in each process, so that nobody can plan collisions.
var secret = [3]uint64{rand.Uint64() | 1, rand.Uint64() | 1, rand.Uint64() | 1}

// caseBits turn eight ASCII letters into lower case. Digits, dots and hyphens
// have the bit already.
const caseBits = 0x2020202020202020

func hashHost(host string) uint64 { return hashText(secret[0], host, caseBits) }

// hashKey returns the tag of a key, which is never 0, from the hash of its host.
func hashKey(host uint64, k *key) uint32 {
	return max(uint32(hashText(host+uint64(k.kind), k.path, 0)>>32), 1)
}

func (k *key) hash() uint32 { return hashKey(hashHost(k.host), k) }

func hashText(h uint64, s string, fold uint64) uint64 {
	var a, b uint64
	switch n := len(s); {
	case n > 16:
		for rest := s; len(rest) > 16; rest = rest[16:] {
			h = mix((word(rest)|fold)^secret[1], (word(rest[8:])|fold)^h)
		}
		a, b = word(s[n-16:]), word(s[n-8:])
	case n >= 8:
		a, b = word(s), word(s[n-8:])
	case n >= 4:
		a, b = halfWord(s), halfWord(s[n-4:])
	case n > 0:
		a = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
	}
	return mix(mix((a|fold)^secret[1], (b|fold)^h), secret[2]^uint64(len(s)))
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}

// The compiler turns each of these into a single load.

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func halfWord(s string) uint64 {
	_ = s[3]
	return uint64(uint32(s[0]) | uint32(s[1])<<8 | uint32(s[2])<<16 | uint32(s[3])<<24)
}
