package memory

import (
	"math/bits"
	"math/rand/v2"

	"github.com/routefeed/routefeed/internal/match/word"
)

// The table has a hash of its own because it must ignore the letter case of
// hosts without copying them. It is of the multiply-and-fold family, with
// secrets drawn anew in each process, so that nobody can plan collisions.
var secret = [...]uint64{rand.Uint64() | 1, rand.Uint64() | 1, rand.Uint64() | 1, rand.Uint64() | 1}

// spread carries every bit of a hash into the upper half, which becomes the tag.
const spread = 0x9E3779B97F4A7C15

func hashHost(host string) uint64 { return hashText(secret[0], host, word.CaseBits) }

// hashKey returns the tag of a key, which is never 0, from the hash of its host.
func hashKey(host uint64, k *key) uint32 {
	return max(uint32(hashText(host+uint64(k.kind), k.path, 0)*spread>>32), 1)
}

func (k *key) hash() uint32 { return hashKey(hashHost(k.host), k) }

func hashText(h uint64, s string, fold uint64) uint64 {
	h += uint64(len(s)) << 32
	if len(s) < 8 {
		return mix((word.Short(s)|fold)^secret[1], h^secret[2])
	}
	for ; len(s) > 32; s = s[16:] {
		h = mix((word.At(s, 0)|fold)^secret[1], (word.At(s, 8)|fold)^h)
	}
	second, third, fourth := word.Cover(len(s))
	return mix((word.At(s, 0)|fold)^secret[1], (word.At(s, second)|fold)^h) ^
		mix((word.At(s, third)|fold)^secret[2], (word.At(s, fourth)|fold)^secret[3])
}

func mix(a, b uint64) uint64 {
	hi, lo := bits.Mul64(a, b)
	return hi ^ lo
}
