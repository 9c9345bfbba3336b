package engine

import (
	"context"
	"sync"
)

// A standby keeps a feed without an elector from leading until it is promoted.
type standby struct {
	promoted chan struct{}
	once     sync.Once
}

// Standby runs the feed until ctx ends. Unless [Engine.Start] has come first, the
// feed does not lead of its own accord until that is called.
func (e *Engine) Standby(ctx context.Context) error {
	e.locked(func() {
		if e.stop == nil {
			e.standby = &standby{promoted: make(chan struct{})}
			e.launch(ctx)
		}
	})
	defer context.AfterFunc(ctx, e.stop)()
	return e.Wait()
}

// promote returns once the feed has stopped, so that its caller hands over to
// another replica only when the writers have ended. Standby reports the error.
func (e *Engine) promote(ctx context.Context) {
	e.standby.once.Do(func() { close(e.standby.promoted) })
	defer context.AfterFunc(ctx, e.stop)()
	<-e.done
}

// await reports whether the feed may lead. One without a standby may at once.
func (s *standby) await(ctx context.Context) bool {
	if s == nil {
		return true
	}
	select {
	case <-s.promoted:
		return true
	case <-ctx.Done():
		return false
	}
}
