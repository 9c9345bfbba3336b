// Package sink defines the consumers of a routing feed.
//
// A [Sink] gets one complete [Batch], then changes, at its own pace: a slow
// sink delays no other, and gets only the latest value of each key. A sink that
// asks for [Report] items learns each object's findings.
//
// # The folders below
//
// These are sinks:
//
//   - In a program: memory (the table), hostcache and groups.
//   - For an operator's questions: inspect, convert and ui.
//   - Serving traffic: proxy, gateway and haproxy.
//   - Writing to a cluster: status, policystatus, render, labeler and finalizer.
//   - Feeding another system: valkey, apisix and promsd.
//
// These are not: admin and metrics show a feed's [Status]; activator holds
// requests in front of a table; leader elects the replica whose leader-only
// sinks run; handler defines the plugins that apply policies in a proxy; sinktest
// and proxytest are test kits. Package profiles is a sink only so as to run
// for as long as a feed does.
//
// # Names that are alike
//
//   - groups hands a sink whole groups of Ingresses. resolve/group decides which
//     Ingresses form one.
//   - labeler writes labels on Namespaces. resolve/labels reads a route's
//     targets from its object's labels. Neither needs the other.
//   - status writes the status of routing objects and of the policies that target
//     them. policystatus writes that of ApisixUpstreams alone. [Status] is
//     neither: it is the state of the feed itself.
//   - proxy forwards HTTP requests on one address. gateway opens the ports of
//     Gateways, ends TLS and hands their requests to a proxy.
package sink

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/routefeed/routefeed/source"
)

// A Sink consumes the feed. By default it gets the winning routes; see [Needer].
type Sink interface {
	// Apply takes one batch, and must not keep it, though it may keep the items.
	// Calls never overlap. Apply must return soon after ctx ends, and must cope
	// with changes that it has already applied, in part or in full.
	//
	// An error or a panic fails the whole batch, which is sent again after a
	// delay, with current values. To fail single changes, use [Batch.Fail].
	Apply(ctx context.Context, b *Batch) error
}

// Func is a sink of the winning routes.
type Func func(ctx context.Context, b *Batch) error

// Apply calls f.
func (f Func) Apply(ctx context.Context, b *Batch) error { return f(ctx, b) }

// A Needer is a sink that needs more than the winning routes in this process.
type Needer interface {
	// Needs returns the same value on every call.
	Needs() Needs
}

// Needs say what a sink gets, and when.
type Needs struct {
	// Items are the types that the sink gets. The default is routes alone.
	Items []source.ItemType
	// AllClaims adds the items that lost a conflict, and unattached routes.
	// Each claim then has a key of its own.
	AllClaims bool
	// Deliveries fills in [Report.Deliveries].
	Deliveries bool
	// Remote marks a sink that keeps its state outside this process. The feed's
	// start does not wait for it, and resolvers can hold items back from it.
	Remote bool
	// LeaderOnly marks a sink that writes where only one replica may. If the
	// feed has an [Elector], the sink runs only while this replica leads, and
	// each term starts with a complete batch. The start does not wait for it.
	LeaderOnly bool
	// Resync, if positive, repeats the complete batch at that interval.
	Resync time.Duration
	// Interval, if positive, is the least time from the end of one batch to the
	// start of the next, for a sink to which each is dear. Changes gather meanwhile,
	// and one that comes after a quiet spell is sent at once.
	Interval time.Duration
	// Backoff returns the delay after some failures in a row, counting from 1.
	// By default it doubles from 100 ms to 30 s.
	Backoff func(failures int) time.Duration
	// Forwards marks a sink that passes requests on. It must refuse those of a
	// guard that it cannot apply, and Policies names the types that it can. Each
	// other policy on its routes is a finding: an error for a guard, else a warning.
	Forwards bool
	Policies []string
	// ForwardsStreams and StreamPolicies say the same of TLS, TCP and UDP, for a sink
	// that Forwards. Without the former, each such route is a finding.
	ForwardsStreams bool
	StreamPolicies  []string
	// Controller is the controller name that the sink implements, if any. The feed
	// then serves only that name's classes, unless it has been told which to serve.
	Controller string
	// Permissions are the rights that the sink needs on an API server.
	Permissions []source.Permission
}

// A Runner is a sink with work of its own, such as serving a port.
type Runner interface {
	// Run is called once the sink has taken its first complete batch, and runs
	// beside Apply until ctx ends: with the feed, or with the leader's term.
	// A sink in this process goes on getting changes until all such runners have
	// returned, so that what they drain still finds its endpoints.
	// After an error Run is called again with a delay, but a [Permanent] one
	// stops the feed.
	Run(ctx context.Context, c *Control) error
}

// A Bringer is a sink that comes with further sinks, such as the writer of its
// status. A feed adds them with it.
type Bringer interface{ Sinks() []Sink }

// Control is a [Runner]'s handle on its feed.
type Control struct {
	Logger *slog.Logger
	// Resync asks for another complete batch, as when the sink finds that its
	// store has been wiped. It does not block.
	Resync func()
	// Status returns the state of the feed.
	Status func() Status
}

// An Elector picks the one replica whose leader-only sinks run.
type Elector interface {
	// Elect campaigns until ctx ends. Each time it wins it calls lead, with a
	// context that ends with the term, and it does not hand over to another
	// replica of its own accord until lead has returned. An error stops the feed.
	Elect(ctx context.Context, logger *slog.Logger, lead func(context.Context)) error
	// Permissions returns the rights that it needs on an API server.
	Permissions() []source.Permission
}

// Permanent marks err as one that trying again cannot mend. A change that fails
// this way becomes a finding on its object, and is sent again only when its
// item changes or with the next complete batch. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err, or one that it wraps, is [Permanent].
func IsPermanent(err error) bool { return errors.As(err, &permanentError{}) }

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }
