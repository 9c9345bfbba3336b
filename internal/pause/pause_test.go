package pause_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/internal/pause"
)

func TestPausesDoubleUpToTheLongest(t *testing.T) {
	s := pause.Schedule{First: time.Second, Longest: 5 * time.Second}
	for failures, want := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 3: 4 * time.Second, 4: s.Longest, math.MaxInt: s.Longest} {
		got := s.After(failures)
		assert.GreaterOrEqual(t, got, want)
		assert.LessOrEqual(t, got, want+want/4)
	}
}
