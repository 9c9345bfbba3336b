// Package valkey publishes a feed in Valkey or Redis, where any number of
// readers follow it with package source/valkey and need no access to a cluster.
//
// Each batch is one transaction. One publisher holds a feed at a time, and
// keeps it with a heartbeat; another gets it once that one has stopped or has
// been silent for ten beats. Routes, entries, backends and addresses travel.
// No other item does unless [WithItems] names it, so private keys stay behind.
//
// A publisher prunes only within its own [source.Scope]. It keeps the records that
// its settings hide, and leaves alone a feed that other sources have published.
package valkey

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/internal/valkeystore"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Sink publishes one feed. It must be made by [New].
type Sink struct {
	store     *valkeystore.Store
	heartbeat time.Duration
	takeOver  bool

	mu        sync.Mutex // Apply and Run take turns
	contents  *contents  // nil outside a term
	last      *contents  // of the last term, until another publisher is seen
	publisher *publisher
}

// An Option configures a [Sink].
type Option func(*settings)

type settings struct {
	valkeystore.Config
	heartbeat time.Duration
	takeOver  bool
}

// WithFeed names the feed among others on the server, with up to 63 lower-case
// letters, digits and hyphens. The default is "default".
func WithFeed(name string) Option { return func(s *settings) { s.Feed = name } }

// WithTLS sets whom to trust and which certificate to show, for a URL with TLS.
// The default trusts the system's authorities.
func WithTLS(config *tls.Config) Option { return func(s *settings) { s.TLS = config } }

// WithLogin has each new connection log in with what login returns, so that a
// password can be rotated. The user may be empty. Errors are logged, and so
// must not hold the password.
func WithLogin(login func() (user, password string, err error)) Option {
	return func(s *settings) { s.Login = login }
}

// WithItems also publishes the items of these types, encoded by encoding/json.
// Each is given as a pointer, such as new(Record). Readers need the same option.
func WithItems(items ...source.Item) Option {
	return func(s *settings) { s.Items = append(s.Items, items...) }
}

// WithHeartbeat sets how often an idle publisher checks the server and tells
// the readers that it lives. The default is a second.
func WithHeartbeat(interval time.Duration) Option {
	return func(s *settings) { s.heartbeat = interval }
}

// WithTakeOver also deletes the records that were published from other sources or
// under other settings. By default they stay, since the new ones may be a slip.
func WithTakeOver() Option { return func(s *settings) { s.takeOver = true } }

// New returns a sink for a URL of the form valkey://HOST[:PORT][/DATABASE], or
// valkeys:// for TLS; redis:// and rediss:// mean the same. It contacts nothing.
func New(url string, opts ...Option) (*Sink, error) {
	c := settings{heartbeat: time.Second}
	for _, opt := range opts {
		opt(&c)
	}
	store, err := valkeystore.New(url, c.Config)
	if c.heartbeat < 10*time.Millisecond || c.heartbeat > time.Hour {
		err = multierror.Append(err, errors.New("heartbeat: use a duration from 10ms to 1h"))
	}
	if err != nil {
		return nil, err
	}
	return &Sink{store: store, heartbeat: c.heartbeat, takeOver: c.takeOver, publisher: newPublisher(store, beatsPerLease*c.heartbeat)}, nil
}

const (
	beatsPerLease = 10
	// auditInterval is how often every record is compared, which finds those
	// that someone has edited. A heartbeat finds only those that are missing.
	auditInterval = 10 * time.Minute
	// releaseTimeout bounds how long a server that hangs delays a stop.
	releaseTimeout = 2 * time.Second
)

// Needs asks for the items that travel, on the leader alone.
func (s *Sink) Needs() sink.Needs {
	return sink.Needs{
		Items: slices.Sorted(maps.Keys(s.store.Types)), Remote: true, LeaderOnly: true, Resync: auditInterval,
		// A server that is back must get the feed well within a lease.
		Backoff: pause.Schedule{First: s.heartbeat / 8, Longest: 4 * s.heartbeat}.After,
	}
}

// Resolvers implements [resolve.Bringer]. A reader has no cluster to ask, so
// without these it would reach in the clear a backend that asks for TLS.
func (*Sink) Resolvers() []resolve.Resolver {
	return []resolve.Resolver{upstream.New(), backendtls.New(backendtls.WithoutAncestors())}
}

// Apply implements [sink.Sink]. An item that cannot be encoded is refused, and
// the rest of its object is published.
func (s *Sink) Apply(ctx context.Context, b *sink.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case b.Complete:
		if s.contents == nil { // a standby need not encode the feed for each try
			if err := s.publisher.check(ctx, b.Scopes, s.takeOver); err != nil {
				return err
			}
		}
		s.contents, s.last = newContents(b, s.takeOver), nil
		s.publisher.forget()
	case s.contents == nil:
		return errors.New("changes came before a complete batch")
	}
	for i := range b.Changes {
		if c := &b.Changes[i]; s.store.Types[c.Key.Type] != nil {
			b.Fail(c.Key, sink.Permanent(s.contents.apply(c)))
		}
	}
	return s.publisher.publish(ctx, s.contents, b.Logger)
}

// Run implements [sink.Runner]. It keeps the heartbeat, publishes everything
// again if the server has lost it, and gives up the feed when ctx ends.
func (s *Sink) Run(ctx context.Context, c *sink.Control) error {
	ticker := time.NewTicker(s.heartbeat)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := s.beat(ctx, c); err != nil && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.contents = s.contents, nil
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	if err := s.publisher.release(ctx); err != nil {
		c.Logger.Warn("cannot give up the feed, so the next publisher has to wait", "error", s.store.Wrap(err))
	}
	return nil
}

func (s *Sink) beat(ctx context.Context, c *sink.Control) error {
	var down []string
	for _, src := range c.Status().Sources {
		if !src.Synced || src.Error != "" {
			down = append(down, src.Name)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.contents == nil {
		return nil
	}
	if len(s.contents.leftovers) > 0 && !slices.Equal(down, s.contents.down) {
		s.publisher.forget() // some may be due for pruning now
	}
	s.contents.down = down
	return s.publisher.publish(ctx, s.contents, c.Logger)
}
