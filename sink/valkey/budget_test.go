package valkey

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLogIsBoundedInEntriesAndBytes(t *testing.T) {
	var b logBudget
	for range maxLogEntries {
		b.add(1)
	}
	for i, c := range []struct {
		size, keep int
		fits       bool
	}{{1, maxLogEntries, true}, {maxLogBytes - 2, 3, true}, {maxLogBytes + 1, 4, false}, {maxLogBytes, 2, true}, {1, 1, true}} {
		keep, fits := b.add(c.size)
		assert.Equal(t, c.keep, keep, i)
		assert.Equal(t, c.fits, fits, i)
	}
}
