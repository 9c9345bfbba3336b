package word_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/match/word"
)

func TestLowerChangesOnlyCapitals(t *testing.T) {
	assert.Equal(t, word.At("@az[`az{", 0), word.Lower(word.At("@AZ[`az{", 0)))
	for c := 0x80; c <= 0xFF; c++ {
		assert.NotZero(t, word.Lower(word.At("abc"+string([]byte{byte(c)})+"defg", 0))&word.HighBits, "%#x must not pass for ASCII", c)
	}
}

func TestGatherHasABitForEachByte(t *testing.T) {
	assert.Equal(t, uint64(0b1000_1101), word.Gather(word.Equal(word.At("-/.//0\xaf\x00/", 1), '/')))
}

func TestShortAndCoverSeeEveryByte(t *testing.T) {
	words := func(s string) [4]uint64 {
		if len(s) < 8 {
			return [4]uint64{word.Short(s)}
		}
		second, third, fourth := word.Cover(len(s))
		return [4]uint64{word.At(s, 0), word.At(s, second), word.At(s, third), word.At(s, fourth)}
	}
	for n := 1; n <= 32; n++ {
		text := strings.Repeat("a", n)
		for i := range n {
			assert.NotEqual(t, words(text), words(text[:i]+"b"+text[i+1:]), "byte %d of %d", i, n)
		}
	}
}
