package kubewrite

import (
	"context"
	"fmt"
	"sync"

	"github.com/routefeed/routefeed/sink"
)

// inFlight is how many changes of a batch are written at a time.
const inFlight = 8

// Apply calls write for each change in b, several at a time, and fails those
// for which it returns an error. If the server stops answering, the changes
// that have not begun fail with the same error, so that each need not time out.
//
// It returns once no call is running any more. Give it the context of the
// sink's Apply: when that ends, the client closes.
func (c *Client) Apply(ctx context.Context, b *sink.Batch, write func(context.Context, *sink.Change) error) error {
	c.closeWith(ctx)
	var (
		mu      sync.Mutex
		next    int
		outages int // in a row
		outage  error
		workers sync.WaitGroup
	)
	step := func(done *sink.Change, err error) *sink.Change {
		mu.Lock()
		defer mu.Unlock()
		if done != nil {
			b.Fail(done.Key, err)
			if outages++; isOutage(err) {
				outage = err
			} else {
				outages = 0
			}
		}
		for ; outages >= inFlight && next < len(b.Changes); next++ {
			b.Fail(b.Changes[next].Key, outage)
		}
		if next == len(b.Changes) || ctx.Err() != nil {
			return nil
		}
		next++
		return &b.Changes[next-1]
	}
	for range min(inFlight, len(b.Changes)) {
		workers.Go(func() {
			for change := step(nil, nil); change != nil; {
				change = step(change, guarded(ctx, change, write))
			}
		})
	}
	workers.Wait()
	return ctx.Err()
}

// guarded does for a worker what the feed does for the sink's own goroutine.
func guarded(ctx context.Context, change *sink.Change, write func(context.Context, *sink.Change) error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	return write(ctx, change)
}

// closeWith closes the client when ctx ends. Repeating it with the same context
// costs nothing, so a sink can call it in each Apply.
func (c *Client) closeWith(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if done := ctx.Done(); done != c.term {
		c.term = done
		context.AfterFunc(ctx, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			if c.term == done { // and not a later term's
				c.closeLocked()
			}
		})
	}
}
