// Package hostcache feeds a cache of the user's own, which maps a host and a
// path to the names of targets.
//
// Such a cache knows less than a routing table. Routes that it cannot express
// are left out and logged: regular expressions, conditions on the method,
// headers, query or gRPC method, and by default wildcard and empty hosts. A
// default backend is the path "/" of its host, unless a rule has that path.
// Paths are decoded, as in the field Path of a URL.
package hostcache

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Cache maps a host and a path to targets. Calls never overlap, and each has
// a slice of its own, which is never empty. A call that returns an error must
// have changed nothing. It is made again later, unless the error is
// [sink.Permanent]. A cache that refuses more than two targets, as v3io's does,
// is given the two with the most weight.
type Cache interface {
	// Set adds the host and path, or replaces their targets.
	Set(host, path string, targets []string) error
	// Delete removes the host and path. The targets are those last set.
	Delete(host, path string, targets []string) error
}

// An Option configures the sink.
type Option func(*feeder)

// WithWildcards also passes on hosts such as "*.example.com" and the empty host,
// which stands for any, for a cache that can match them.
func WithWildcards() Option { return func(f *feeder) { f.wildcards = true } }

// New returns a sink that keeps cache up to date. It belongs to one feed.
//
// Of the routes with one host and path, whatever their entry and path type, the
// cache gets the one that takes precedence. When that changes, the cache gets a
// Set and no Delete, so there is no gap.
func New(cache Cache, opts ...Option) sink.Sink {
	f := &feeder{cache: cache, slots: map[place]slot{}}
	for _, opt := range opts {
		opt(f)
	}
	return f
}

// Needs says that the cache's readers forward, and apply no policy.
func (*feeder) Needs() sink.Needs { return sink.Needs{Forwards: true} }

// pruneAgain is the delay before a complete batch that failed to clear stale
// targets is repeated. No change is left for the feed to retry then.
const pruneAgain = 5 * time.Second

type feeder struct {
	cache     Cache
	wildcards bool
	slots     map[place]slot
}

type place struct{ host, path string }

// A slot is the state of one place.
type slot struct {
	claims []claim
	names  []string // what the cache holds
}

// An update is what one batch does to one place.
type update struct {
	place
	keys []source.Key
	next slot
}

func (f *feeder) Apply(ctx context.Context, b *sink.Batch) error {
	logger := cmp.Or(b.Logger, slog.Default())
	updates := f.plan(b, logger)
	// Sets go first: a route that moves is never missing from both places.
	slices.SortStableFunc(updates, func(a, b *update) int { return min(len(b.next.names), 1) - min(len(a.next.names), 1) })
	for _, u := range updates {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := f.write(u, logger); err != nil {
			fail(b, u, err, logger)
			u.next.names = f.slots[u.place].names
		}
		f.store(u.place, u.next)
	}
	return nil
}

// plan returns an update for each place that the batch touches.
func (f *feeder) plan(b *sink.Batch, logger *slog.Logger) []*update {
	var updates []*update
	byPlace := map[place]*update{}
	updateOf := func(p place) *update {
		u := byPlace[p]
		if u == nil {
			u = &update{place: p, next: slot{claims: f.surviving(b, p)}}
			byPlace[p], updates = u, append(updates, u)
		}
		return u
	}
	for change, route := range b.Routes() {
		// The key fixes the match, so the old route has the same place.
		either := cmp.Or(change.New, change.Old).(*source.IngressValues)
		if reason := f.inexpressible(either); reason != "" {
			if route != nil {
				logLeftOut(logger, route, reason)
			}
			continue
		}
		u := updateOf(place{either.Host, urlpath.Unescape(either.Path)})
		u.keys = append(u.keys, change.Key)
		u.next.claims = without(u.next.claims, change.Key)
		if route != nil {
			u.next.claims = append(u.next.claims, claim{change.Key.ID, route})
		}
	}
	if b.Complete {
		for p := range f.slots {
			updateOf(p)
		}
	}
	for _, u := range updates {
		u.next.names = elect(u.next.claims, logger)
	}
	return updates
}

// surviving returns a copy of the claims that stand unless b changes them.
func (f *feeder) surviving(b *sink.Batch, p place) []claim {
	return slices.DeleteFunc(slices.Clone(f.slots[p].claims), func(c claim) bool { return b.Covers(c.route.Origin.Ref) })
}

func (f *feeder) write(u *update, logger *slog.Logger) error {
	held := f.slots[u.place].names
	switch {
	case slices.Equal(held, u.next.names):
	case len(u.next.names) > 0:
		err := f.cache.Set(u.host, u.path, slices.Clone(u.next.names))
		if refusal := err; refusal != nil && len(u.next.names) > 2 {
			route := winner(u.next.claims)
			u.next.names = heaviestTwo(route)
			if err = f.cache.Set(u.host, u.path, slices.Clone(u.next.names)); err == nil {
				logger.Warn("the host cache takes only two of a route's targets", "route", route.String(), "object", route.Origin.String(), "targets", u.next.names, "error", refusal)
			}
		}
		if err != nil {
			return fmt.Errorf("set %s%s: %w", u.host, u.path, err)
		}
	default:
		if err := f.cache.Delete(u.host, u.path, slices.Clone(held)); err != nil {
			return fmt.Errorf("delete %s%s: %w", u.host, u.path, err)
		}
	}
	return nil
}

// fail has the feed send the update's changes again.
func fail(b *sink.Batch, u *update, err error, logger *slog.Logger) {
	for _, key := range u.keys {
		b.Fail(key, err)
	}
	if len(u.keys) == 0 {
		logger.Error("cannot prune the host cache", "error", err)
		if !sink.IsPermanent(err) {
			b.ResyncAfter = pruneAgain
		}
	}
}

func (f *feeder) store(p place, s slot) {
	if len(s.claims) == 0 && len(s.names) == 0 {
		delete(f.slots, p)
		return
	}
	f.slots[p] = s
}
