package activator

import (
	"context"
	"fmt"
	"net/netip"
	"time"
)

// A wake is one call of the scaler, and the wait for its effect. All requests
// for a destination share it. It ends with an endpoint, with a failure, when
// nobody waits any more, or after the longest wait: whoever is left then starts
// another, in case the workload was scaled down again meanwhile.
type wake struct {
	to    Destination
	users int           // guarded by the activator's mutex
	idle  chan struct{} // signalled when users drops to zero
	done  chan struct{}
	err   error // set before done is closed
}

func (a *Activator) await(ctx context.Context, to Destination, local netip.AddrPort) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	w := a.join(to, local)
	defer a.leave(w)
	select {
	case <-w.done:
		return w.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (a *Activator) join(to Destination, local netip.AddrPort) *wake {
	a.mu.Lock()
	defer a.mu.Unlock()
	w := a.wakes[to]
	if w == nil {
		w = &wake{to: to, idle: make(chan struct{}, 1), done: make(chan struct{})}
		a.wakes[to] = w
		go a.run(w, local)
	}
	w.users++
	return w
}

func (a *Activator) leave(w *wake) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.users--; w.users == 0 {
		select {
		case w.idle <- struct{}{}:
		default:
		}
	}
}

func (a *Activator) run(w *wake, local netip.AddrPort) {
	expired := time.After(a.maxWait)
	var outcome <-chan error
	var idle <-chan struct{} // nil while the scaler works, so that calls never pile up
	for asked := false; ; asked = true {
		changed := a.table.Changed()
		if a.awake(w.to, local) != nil {
			a.end(w, nil)
			return
		}
		if !asked {
			outcome = a.ask(w.to.Workload)
		}
		select {
		case <-changed:
		case err := <-outcome:
			if err != nil {
				a.end(w, errWakeFailed)
				return
			}
			idle = w.idle
		case <-idle:
			if a.endIfIdle(w) {
				return
			}
		case <-expired:
			a.end(w, nil)
			return
		}
	}
}

// ask calls the scaler apart from the wake, because a scaler may wait for the
// workload, and the table may know sooner.
func (a *Activator) ask(w Workload) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), a.maxWait)
		defer cancel()
		logger := a.logger.With("namespace", w.Namespace, "workload", w.Name)
		logger.Info("waking a workload")
		err := a.callScaler(ctx, w)
		if err != nil {
			logger.Warn("could not wake a workload", "error", err)
		}
		if ctx.Err() == nil { // otherwise the wake has expired
			outcome <- err
		}
	}()
	return outcome
}

func (a *Activator) callScaler(ctx context.Context, w Workload) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the scaler panicked: %v", cause)
		}
	}()
	return a.scaler.Wake(ctx, w)
}

func (a *Activator) end(w *wake, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.wakes, w.to)
	w.err = err
	close(w.done)
}

func (a *Activator) endIfIdle(w *wake) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if w.users == 0 {
		delete(a.wakes, w.to)
	}
	return w.users == 0
}
