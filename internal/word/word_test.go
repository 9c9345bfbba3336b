package word_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/word"
)

func TestLowerChangesOnlyCapitals(t *testing.T) {
	assert.Equal(t, word.Load("@az[`az{"), word.Lower(word.Load("@AZ[`az{")))
	for c := 0x80; c <= 0xFF; c++ {
		assert.NotZero(t, word.Lower(word.Load("abc"+string([]byte{byte(c)})+"defg"))&word.HighBits, "%#x must not pass for ASCII", c)
	}
}

func TestGatherHasABitForEachByte(t *testing.T) {
	assert.Equal(t, uint64(0b1000_1101), word.Gather(word.Within(word.Load("0a59/:x3"), '0', '9')))
}
