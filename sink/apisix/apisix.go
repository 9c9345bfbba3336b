// Package apisix keeps the upstreams of an Apache APISIX in step with the
// feed's backends, through the Admin API of APISIX 3. It writes no routes.
//
// The sink has been tested against a strict stand-in, never a real APISIX.
package apisix

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

const (
	fastRetries = 5
	inFlight    = 8
)

// An Option configures a [Sink].
type Option func(*Sink)

// WithPolicyOnly has the sink create and delete nothing. It then sets what a policy
// names on the upstreams that APISIX's own controllers keep for its Service, leaves
// all else about them, and restores the earlier values when the policy goes.
func WithPolicyOnly() Option { return func(s *Sink) { s.policyOnly = true } }

// WithTakeOver also cleans up the upstreams that this owner has written from other
// sources or under other settings. By default they stay, since the new ones may be a slip.
func WithTakeOver() Option { return func(s *Sink) { s.takeOver = true } }

// WithOwner sets the name in the sink's marks and ids, a DNS label. Sinks that
// share an APISIX need one each. The default is "routefeed".
func WithOwner(name string) Option { return func(s *Sink) { s.owner = name } }

// WithNamespaces leaves out the backends of all other namespaces. No names
// means all.
func WithNamespaces(names ...string) Option {
	return func(s *Sink) { s.namespaces = append(s.namespaces, names...) }
}

// WithExternalNames turns ExternalName Services and a policy's externalNodes
// into nodes. Whoever can write those can then point APISIX at any host.
func WithExternalNames() Option { return func(s *Sink) { s.externalNames = true } }

// WithResync sets how often the sink lists all upstreams to repair what others
// have changed. The default is a minute, and zero turns it off.
func WithResync(interval time.Duration) Option { return func(s *Sink) { s.resync = interval } }

// WithRetry sets the delay after each of the first five failures in a row, and
// after later ones. The defaults are a second and a minute.
func WithRetry(fast, slow time.Duration) Option {
	return func(s *Sink) { s.fast, s.slow = fast, slow }
}

// WithTransport sets how requests are sent, as for a private CA or a client
// certificate.
func WithTransport(t http.RoundTripper) Option { return func(s *Sink) { s.admin.http.Transport = t } }

// A Sink writes the upstreams of one APISIX. It serves one feed.
type Sink struct {
	admin                     *admin
	key                       Key
	owner                     string
	namespaces                []string
	policyOnly, externalNames bool
	resync, fast, slow        time.Duration

	takeOver bool

	mode mode
	// scopes are those of the last complete batch, and held counts the upstreams
	// that they hide. With contested, some of these are another cluster's.
	scopes    map[string]source.Scope
	held      int
	contested bool
	// sameInputs are the marks' other names for the inputs of those scopes.
	sameInputs map[string]bool
	// waits counts the batches in a row that have left something to clean up.
	waits int
}

// A mode works out what a batch takes. Its jobs run side by side.
type mode interface {
	plan(context.Context, *session, *sink.Batch) ([]job, error)
}

type job struct {
	// change is nil in the clean-up after a complete batch.
	change *sink.Change
	do     func(context.Context) error
}

// New returns a sink for the Admin API at an address such as
// "http://apisix-admin:9180". It contacts nothing, and does not yet ask for the
// key. By default it keeps one upstream for each backend; see [Sink.ID].
func New(address string, key Key, opts ...Option) (*Sink, error) {
	admin, err := newAdmin(address)
	if err != nil {
		return nil, fmt.Errorf("url: %w", err)
	}
	s := &Sink{admin: admin, key: key, owner: "routefeed", resync: time.Minute, fast: time.Second, slow: time.Minute, sameInputs: map[string]bool{}}
	for _, opt := range opts {
		opt(s)
	}
	switch err := validate.Label(s.owner); {
	case err != nil:
		return nil, fmt.Errorf("owner: %w", err)
	case key == nil:
		return nil, errors.New("key: the Admin API needs one")
	case s.resync < 0:
		return nil, errors.New("resync: must not be negative")
	case s.fast <= 0 || s.slow <= 0:
		return nil, errors.New("retry: the delays must be above zero")
	}
	if s.policyOnly {
		s.mode = &tuner{Sink: s}
	} else {
		s.mode = &keeper{Sink: s}
	}
	return s, nil
}

// Needs implements [sink.Needer].
func (s *Sink) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{source.BackendItem}, Remote: true, LeaderOnly: true, Resync: s.resync, Backoff: s.backoff}
}

func (s *Sink) backoff(failures int) time.Duration {
	if failures <= fastRetries {
		return s.fast
	}
	return s.slow
}

func (s *Sink) selects(b *source.Backend) bool { return b != nil && s.hasNamespace(b.Namespace) }

func (s *Sink) hasNamespace(name string) bool {
	return len(s.namespaces) == 0 || slices.Contains(s.namespaces, "") || slices.Contains(s.namespaces, name)
}

// Apply implements [sink.Sink]. What APISIX refuses fails that backend for good,
// whereas an APISIX that cannot be reached or rejects the key fails the batch.
func (s *Sink) Apply(ctx context.Context, b *sink.Batch) error {
	api, err := s.admin.open(ctx, s.key)
	if err != nil {
		return err
	}
	if api.logger = b.Logger; b.Complete {
		s.scopes = maps.Clone(b.Scopes)
	}
	jobs, err := s.mode.plan(ctx, api, b)
	if err != nil {
		return err
	}
	leftovers, err := run(ctx, b, jobs)
	if err != nil {
		return err
	}
	s.awaitCleanup(b, leftovers)
	return nil
}

// awaitCleanup asks for the complete batch that tries the leftovers again.
func (s *Sink) awaitCleanup(b *sink.Batch, leftovers []error) {
	switch {
	case len(leftovers) == 0:
		if b.Complete {
			s.waits = 0
		}
		return
	case s.waits == 0 || !b.Complete: // something new to wait for
		s.waits = 0
		b.Logger.Warn("upstreams cannot be cleaned up yet; trying again later", "count", len(leftovers), "error", leftovers[0])
	}
	s.waits++
	b.ResyncAfter = s.backoff(s.waits)
}

// run returns the failures that are no backend's fault, and that only another
// complete batch can try again.
func run(ctx context.Context, b *sink.Batch, jobs []job) (leftovers []error, err error) {
	var mu sync.Mutex
	group, jobCtx := errgroup.WithContext(ctx)
	group.SetLimit(inFlight)
	for _, j := range jobs {
		if jobCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			err := j.do(jobCtx)
			if err == nil || isOutage(err) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if j.change == nil || errors.Is(err, errInUse) {
				leftovers = append(leftovers, err)
			} else {
				b.Fail(j.change.Key, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return leftovers, ctx.Err()
}

// subject returns the backend that a change puts or deletes.
func subject(c *sink.Change) *source.Backend {
	item := c.New
	if item == nil {
		item = c.Old
	}
	backend, _ := item.(*source.Backend)
	return backend
}
