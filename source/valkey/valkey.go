// Package valkey follows a feed that package sink/valkey publishes in Valkey or
// Redis. It needs no access to a cluster, and never writes.
//
// Its items are finished: they skip adapters and resolvers, and keep the name
// of the publisher's source. A server that is away, empty or behind never takes
// a route from a reader. The source then keeps what it has, and reports itself
// as down until it is current again. The program examples/reader shows its use.
package valkey

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
	"github.com/routefeed/routefeed/internal/valkeystore"
	"github.com/routefeed/routefeed/source"
)

// A Source follows one feed. It must be made by [New].
type Source struct{ store *valkeystore.Store }

// An Option configures a [Source].
type Option func(*settings)

type settings struct{ valkeystore.Config }

// WithFeed names the feed to follow. The default is "default".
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

// WithItems also delivers the items of these types, beside routes, entries,
// backends and addresses. Each is given as a pointer, such as new(Record).
func WithItems(items ...source.Item) Option {
	return func(s *settings) { s.Items = append(s.Items, items...) }
}

// New returns a source for a URL of the form valkey://HOST[:PORT][/DATABASE], or
// valkeys:// for TLS; redis:// and rediss:// mean the same. The server may be a
// replica. New contacts nothing.
func New(url string, opts ...Option) (*Source, error) {
	var c settings
	for _, opt := range opts {
		opt(&c)
	}
	store, err := valkeystore.New(url, c.Config)
	if err != nil {
		return nil, err
	}
	return &Source{store}, nil
}

// Scope implements [source.Scoper].
func (s *Source) Scope() source.Scope { return source.Scope{Input: s.store.String()} }

// Run implements [source.Source]. It waits for a feed that is not published yet.
// It returns an error only before it has loaded the feed: if the server cannot
// be reached, refuses it, or holds a newer format. Later it keeps trying.
func (s *Source) Run(ctx context.Context, stream *source.Stream) error {
	f := &follower{store: s.store, copy: newCopy(s.store, stream)}
	schedule := pause.Schedule{First: 50 * time.Millisecond, Longest: 2 * time.Second}
	delays := schedule.Backoff()
	for {
		before := f.position
		err := f.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case f.copy.head == nil:
			return s.store.Wrap(err)
		case f.position != before:
			delays = schedule.Backoff()
		}
		f.copy.report(err)
		pause.Sleep(ctx, delays.Step())
	}
}
