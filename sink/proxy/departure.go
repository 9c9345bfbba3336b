package proxy

import (
	"context"
	"sync"
)

// A departure tells an HTTP/1 request's backend call that the client has left. It
// stands in for [context.AfterFunc], which makes an eighth of a request's garbage.
//
// While a handler waits, its context ends only after a read of the connection has
// returned, or with the server. So nothing needs to be set up before that.
type departure struct {
	mu      sync.Mutex
	request context.Context
	stirred bool
	f       func()
	stop    func() bool // set once f is with the context
	cancel  func() bool // d.withdraw, made once
}

// reset comes after a request's head has been read, and before any further read.
func (d *departure) reset() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.stirred = false
}

func (d *departure) serves(request context.Context) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.request = request
}

// stir says that the request's context may now end.
func (d *departure) stir() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stirred = true; d.f != nil && d.stop == nil {
		d.stop = context.AfterFunc(d.request, d.f)
	}
}

// AfterFunc is [context.AfterFunc], but stop must be called only once.
func (d *departure) AfterFunc(ctx context.Context, f func()) (stop func() bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.stirred || d.f != nil || ctx != d.request {
		return context.AfterFunc(ctx, f)
	}
	if d.f = f; d.cancel == nil {
		d.cancel = d.withdraw
	}
	return d.cancel
}

func (d *departure) withdraw() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	stop := d.stop
	d.f, d.stop = nil, nil
	return stop == nil || stop()
}
