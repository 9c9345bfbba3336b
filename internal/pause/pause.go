// Package pause says how long to wait before trying again.
package pause

import (
	"context"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// A Schedule doubles from First to Longest. Each pause is up to a quarter longer,
// at random, so that replicas do not try in step.
type Schedule struct{ First, Longest time.Duration }

// Backoff returns the schedule's pauses from the start.
func (s Schedule) Backoff() *wait.Backoff {
	return &wait.Backoff{Duration: s.First, Cap: s.Longest, Factor: 2, Jitter: 0.25, Steps: math.MaxInt32}
}

// After returns the pause after some failures in a row, counting from 1.
func (s Schedule) After(failures int) time.Duration {
	pauses := s.Backoff()
	for ; failures > 1 && pauses.Duration < s.Longest; failures-- {
		pauses.Step()
	}
	return pauses.Step()
}

// Sleep reports whether d has passed before ctx has ended.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
