// Package ui is a read-only web page on a feed: its routes, a picture of where
// each leads, a box to try a URL, the findings, and the state of the sources and
// sinks. All its files are embedded, and it loads nothing from elsewhere.
//
// The page has no login. It answers only clients on loopback, unless
// [WithHosts] opens it to others.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
)

// linger is how long the routes are kept after the last request.
const linger = 5 * time.Minute

// A Page is a sink of one feed, and the [http.Handler] that shows it. It must be
// made by [New].
//
// While nobody looks it holds no routes, and drops each batch unread. The first
// request asks the feed for a complete one. From then on a change costs what it
// affects, until five minutes pass without a request.
type Page struct {
	status   func() sink.Status
	hosts    []string
	mux      *http.ServeMux
	instance string // tells revisions from those of an earlier process

	mu sync.Mutex
	// resync is nil unless the feed is running and complete.
	resync func()
	// idle is nil while nobody looks, and model until a complete batch has come.
	idle     *time.Timer
	lastLook time.Time
	model    *model
	revision uint64
	changed  chan struct{} // closed when the revision moves on
}

// An Option configures a [Page].
type Option func(*Page)

// WithHosts shows the page to every client that asks for one of these host names
// or IP addresses, on any port. That is no access control, since a client can
// send any name: put a proxy with a login in front.
func WithHosts(names ...string) Option {
	return func(p *Page) {
		for _, name := range names {
			p.hosts = append(p.hosts, bareHost(name))
		}
	}
}

// New returns a page for a feed. It calls status, which stands for the feed's
// Status method, only while it answers a request.
func New(status func() sink.Status, opts ...Option) *Page {
	p := &Page{status: status, instance: rand.Text()[:8], changed: make(chan struct{})}
	for _, opt := range opts {
		opt(p)
	}
	p.mux = p.newMux()
	return p
}

// Needs implements [sink.Needer].
func (*Page) Needs() sink.Needs { return inspect.New().Needs() }

// Apply implements [sink.Sink].
func (p *Page) Apply(ctx context.Context, b *sink.Batch) (err error) {
	p.mu.Lock()
	m, wanted := p.model, p.idle != nil
	p.mu.Unlock()
	if wanted && b.Complete {
		m = newModel()
	}
	if m != nil {
		err = m.apply(ctx, b)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// If the page has dozed off meanwhile, m would miss the next batch.
	if p.idle != nil {
		p.model = m
	}
	p.advance()
	return err
}

// Run implements [sink.Runner].
func (p *Page) Run(ctx context.Context, c *sink.Control) error {
	p.mu.Lock()
	p.resync = c.Resync
	missed := p.idle != nil && p.model == nil
	p.advance()
	p.mu.Unlock()
	if missed {
		c.Resync() // the first look came just after the first batch
	}
	<-ctx.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.resync = nil
	p.sleep()
	return nil
}

func (p *Page) advance() {
	p.revision++
	close(p.changed)
	p.changed = make(chan struct{})
}

func (p *Page) sleep() {
	if p.idle != nil {
		p.idle.Stop()
	}
	p.idle, p.model = nil, nil
	p.advance()
}

func (p *Page) sleepIfIdle() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if left := linger - time.Since(p.lastLook); left > 0 && p.idle != nil {
		p.idle.Reset(left)
	} else {
		p.sleep()
	}
}

var errNotRunning = errors.New("the feed is not complete; the status says what it is waiting for")

// look returns the routes, and fetches them from the feed if need be.
func (p *Page) look(ctx context.Context) (*model, error) {
	for {
		p.mu.Lock()
		m, resync, changed := p.model, p.resync, p.changed
		wake := p.idle == nil
		if p.lastLook = time.Now(); wake {
			p.idle = time.AfterFunc(linger, p.sleepIfIdle)
		}
		p.mu.Unlock()
		switch {
		case m != nil:
			return m, nil
		case wake && resync != nil:
			resync()
		case resync == nil && !p.status().Ready: // else Run is about to be called
			return nil, errNotRunning
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// glance keeps the routes if they are there, and does not fetch them.
func (p *Page) glance() (revision string, changed <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.lastLook = time.Now()
	return p.instance + "-" + strconv.FormatUint(p.revision, 10), p.changed
}
