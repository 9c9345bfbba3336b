package memory

import (
	"math/bits"
	"math/rand/v2"

	"github.com/routefeed/routefeed/internal/word"
)

// The table has a hash of its own because it must ignore the letter case of
// hosts without copying them. It is of the multiply-and-fold family, with
// secrets drawn anew in each process, so that nobody can plan collisions.
var secret = [...]uint64{rand.Uint64() | 1, rand.Uint64() | 1, rand.Uint64() | 1, rand.Uint64() | 1}

func hashHost(host string) uint64 { return hashText(secret[0], host, word.CaseBits) }

// hashKey returns the tag of a key, which is never 0, from the hash of its host.
func hashKey(host uint64, k *key) uint32 {
	return max(uint32(hashText(host+uint64(k.kind), k.path, 0)>>32), 1)
}

func (k *key) hash() uint32 { return hashKey(hashHost(k.host), k) }

func hashText(h uint64, s string, fold uint64) uint64 {
	var a, b uint64
	n := len(s)
	switch {
	case n >= 8:
		for ; len(s) > 32; s = s[16:] {
			h = mix((word.Load(s)|fold)^secret[1], (word.Load(s[8:])|fold)^h)
		}
		// Four words that overlap cover any length from 8 to 32, without a
		// branch for the processor to guess wrongly.
		last := len(s) - 8
		a, b = word.Load(s), word.Load(s[min(8, last):])
		h ^= mix((word.Load(s[max(last-8, 0):])|fold)^secret[2], (word.Load(s[last:])|fold)^secret[3])
	case n >= 4:
		a, b = word.LoadHalf(s), word.LoadHalf(s[n-4:])
	case n > 0:
		a = uint64(s[0]) | uint64(s[n/2])<<8 | uint64(s[n-1])<<16
	}
	return mix(mix((a|fold)^secret[1], (b|fold)^h), secret[2]^uint64(n))
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
