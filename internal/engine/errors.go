package engine

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
)

// guard calls a plugin's code, and turns a panic into an error.
func guard(logger *slog.Logger, f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicError{cause}
			logger.Error("plugin panicked", "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	return f()
}

type panicError struct{ cause any }

func (p *panicError) Error() string { return fmt.Sprint("panic: ", p.cause) }

func prefix(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", what, err)
}

// An interruptedError says what a start was waiting for when its context ended.
type interruptedError struct {
	waiting []string
	cause   error
}

func (e *interruptedError) Error() string {
	if len(e.waiting) == 0 {
		return e.cause.Error()
	}
	return fmt.Sprintf("waiting for %s: %v", strings.Join(e.waiting, "; "), e.cause)
}

func (e *interruptedError) Unwrap() error { return e.cause }

var defaultBackoff = pause.Schedule{First: 100 * time.Millisecond, Longest: 30 * time.Second}.After

// retry calls attempt until it returns true or ctx ends. An attempt that lasted
// a while counts as a success before its failure, and resets the delay.
func retry(ctx context.Context, backoff func(failures int) time.Duration, attempt func() (done bool)) {
	for failures := 1; ; failures++ {
		start := time.Now()
		if attempt() {
			return
		}
		if time.Since(start) > time.Minute {
			failures = 1
		}
		if !pause.Sleep(ctx, backoff(failures)) {
			return
		}
	}
}
