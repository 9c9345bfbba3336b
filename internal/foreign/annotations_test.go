package foreign_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/foreign"
)

func TestWhatProtectsAnObjectGuardsNoRequest(t *testing.T) {
	assert.Equal(t, foreign.Restricts, foreign.HintOf("example.com/protected"))
	assert.Equal(t, foreign.Bookkeeping, foreign.HintOf("example.com/deletion-protected"))
}
