package jsonlines

import (
	"context"
	"fmt"
	"io"
	"time"
)

// grace is how long a reader has to take the rest once the feed stops.
const grace = time.Second

// A patientWriter waits for a full pipe until its context has been over for a
// while. It then leaves the write behind, since nothing can interrupt that.
type patientWriter struct {
	ctx context.Context
	out io.Writer
	// late is set once the context has ended.
	late <-chan time.Time
}

func (w *patientWriter) Write(p []byte) (int, error) {
	var n int
	done := make(chan error, 1)
	go func() {
		var err error
		n, err = w.out.Write(p)
		done <- err
	}()
	for ended := w.ctx.Done(); ; ended = nil {
		select {
		case err := <-done:
			return n, err
		case <-w.late:
			return 0, fmt.Errorf("nobody reads the output: %w", w.ctx.Err())
		case <-ended:
			if w.late == nil {
				w.late = time.After(grace)
			}
		}
	}
}
