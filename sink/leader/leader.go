// Package leader elects, on a Kubernetes Lease, the one replica whose
// leader-only sinks run.
//
// It follows the protocol of client-go's leaderelection, and can share a Lease
// with it. It does not use that package, which links every API group into the
// program, and gives the Lease up without waiting for the leader's work to end.
package leader

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// An Elector is a [sink.Elector] on one Lease.
type Elector struct {
	config           *rest.Config
	namespace, name  string
	identity, source string
	duration         time.Duration
}

// An Option configures an [Elector].
type Option func(*Elector)

// WithIdentity sets how the Lease names this replica, by default by its host
// name. A random suffix is added, so that replicas never pass for one another.
func WithIdentity(name string) Option { return func(e *Elector) { e.identity = name } }

// WithDuration sets how long the others wait for a leader that has fallen
// silent: whole seconds, and by default 15. A leader that cannot renew the
// Lease stops after two thirds of that time.
func WithDuration(d time.Duration) Option { return func(e *Elector) { e.duration = d } }

// WithSource names the source that reads the Lease's cluster, so that in a feed
// with several clusters the elector asks for rights in that one alone.
func WithSource(name string) Option { return func(e *Elector) { e.source = name } }

// New returns an elector on the named Lease, which [Elector.Elect] creates if
// need be. It contacts nothing.
func New(config *rest.Config, namespace, name string, opts ...Option) (*Elector, error) {
	host, _ := os.Hostname() // it only helps people to read the Lease
	e := &Elector{config: config, namespace: namespace, name: name, identity: cmp.Or(host, "routefeed"), duration: 15 * time.Second}
	for _, opt := range opts {
		opt(e)
	}
	switch {
	case validation.IsDNS1123Label(namespace) != nil:
		return nil, fmt.Errorf("namespace: %q is not the name of a namespace", namespace)
	case validation.IsDNS1123Subdomain(name) != nil:
		return nil, fmt.Errorf("lease: %q is not a valid name; use lower-case letters, digits, dots and dashes", name)
	case e.duration < time.Second || e.duration > time.Hour || e.duration%time.Second != 0:
		return nil, fmt.Errorf("duration: %v is not a whole number of seconds from 1s to 1h", e.duration)
	}
	return e, nil
}

// Permissions implements [sink.Elector].
func (e *Elector) Permissions() []source.Permission {
	return []source.Permission{
		// RBAC cannot narrow create to a name.
		{Group: leases.Kind.Group, Resource: leases.Plural, Verbs: []string{"create"}, Namespace: e.namespace, Source: e.source},
		{Group: leases.Kind.Group, Resource: leases.Plural, Verbs: []string{"get", "update"}, Namespace: e.namespace, Name: e.name, Source: e.source},
	}
}

// Elect implements [sink.Elector]. While the server is unreachable or denies
// access, it logs that and keeps trying.
func (e *Elector) Elect(ctx context.Context, logger *slog.Logger, lead func(context.Context)) error {
	c := &candidate{
		Elector: e,
		client:  kubewrite.New(e.config, "routefeed-leader"),
		self:    e.identity + "_" + strings.ToLower(rand.Text()[:8]),
		logger:  cmp.Or(logger, slog.Default()).With("lease", e.namespace+"/"+e.name),
	}
	defer c.client.Close()
	for ctx.Err() == nil {
		// An attempt is not cut short by ctx, or it might win a Lease unawares.
		until := time.Now().Add(c.patience())
		switch held, err := c.hold(context.WithoutCancel(ctx), until); {
		case sink.IsPermanent(err):
			return err
		case held:
			c.serve(ctx, until, lead)
		}
		select {
		case <-ctx.Done():
		case <-time.After(wait.Jitter(c.interval(), 0.2)):
		}
	}
	return nil
}

// patience is how long a term lasts from the start of its last renewal. The
// rest of the duration is the time that the sinks have to stop.
func (e *Elector) patience() time.Duration { return e.duration * 2 / 3 }

// interval is the time between two attempts to win or to renew.
func (e *Elector) interval() time.Duration { return e.duration * 2 / 15 }

var (
	errUnrenewed = errors.New("the Lease could not be renewed in time")
	errTaken     = errors.New("another replica holds the Lease")
)

// serve runs one term. It goes on renewing until lead has returned, and only
// then lets go.
func (c *candidate) serve(ctx context.Context, until time.Time, lead func(context.Context)) {
	term, end := context.WithCancelCause(ctx)
	defer end(nil)
	working, stopped := context.WithCancel(context.WithoutCancel(ctx))
	renewing := make(chan struct{})
	go func() {
		defer close(renewing)
		end(c.renew(working, until))
	}()
	defer func() {
		cause := context.Cause(term)
		stopped()
		<-renewing
		if errors.Is(cause, errUnrenewed) || errors.Is(cause, errTaken) {
			c.logger.Warn("no longer leading", "cause", cause)
		}
		c.release(context.WithoutCancel(ctx))
	}()
	if term.Err() == nil {
		c.logger.Info("leading", "identity", c.self)
		lead(term)
	}
}

// renew returns when ctx ends or the Lease is lost, and never later than until
// unless it has renewed the Lease by then.
func (c *candidate) renew(ctx context.Context, until time.Time) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(c.interval(), time.Until(until))):
		}
		started := time.Now()
		if !started.Before(until) {
			return errUnrenewed
		}
		switch held, err := c.hold(ctx, until); {
		case held:
			until = started.Add(c.patience())
		case err == nil:
			return errTaken
		}
	}
}
