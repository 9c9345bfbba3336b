// Package activator holds the requests for a workload that is scaled to zero,
// wakes it, and lets them go as soon as the table shows an endpoint.
//
// An [Activator] is the [proxy.Locator] of a proxy:
//
//	handler := proxy.New(table, proxy.WithLocator(activator.New(table, scaler)))
//
// So filters, timeouts and retries work as ever, and what the proxy answers by
// itself, such as a redirect, wakes nothing. Neither does a mirrored copy.
package activator

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

// A Scaler starts workloads.
type Scaler interface {
	// Wake asks for at least one replica. It need not wait for it, and must do no
	// harm to a workload that is already running. Calls for different targets
	// overlap. An error fails the requests that wait for the workload.
	Wake(ctx context.Context, w Workload) error
}

// ScalerFunc is a [Scaler].
type ScalerFunc func(ctx context.Context, w Workload) error

// Wake calls f.
func (f ScalerFunc) Wake(ctx context.Context, w Workload) error { return f(ctx, w) }

// An Activator finds backends for a proxy, and waits for those that are asleep.
// It is safe for concurrent use, and must be made by [New].
type Activator struct {
	table  *memory.Table
	scaler Scaler
	self   self

	mapper                    Mapper
	pick                      Pick
	probes                    []string
	maxWait                   time.Duration
	maxHeld, maxHeldPerTarget int
	logger                    *slog.Logger

	mu     sync.Mutex // not taken for a target that is awake
	wakes  map[Destination]*wake
	held   int
	heldBy map[Destination]int
}

// An Option configures an [Activator].
type Option func(*Activator)

// WithMapper sets how targets lead to Services and workloads. The default is
// the zero [Template].
func WithMapper(m Mapper) Option { return func(a *Activator) { a.mapper = m } }

// WithPick sets which target of a canary pair gets the requests.
func WithPick(p Pick) Option { return func(a *Activator) { a.pick = p } }

// WithProbePaths names exact paths, such as "/healthz", whose requests wake
// nothing. While the target is asleep they are answered with 503 at once.
func WithProbePaths(paths ...string) Option {
	return func(a *Activator) { a.probes = append(a.probes, paths...) }
}

// WithMaxWait sets how long a request is held before it is answered with 504.
// The default is two minutes.
func WithMaxWait(d time.Duration) Option { return func(a *Activator) { a.maxWait = d } }

// WithMaxHeld sets how many requests are held at once, in all and for one
// target. More are answered with 503. The defaults are 2048 and 1024.
func WithMaxHeld(total, perTarget int) Option {
	return func(a *Activator) { a.maxHeld, a.maxHeldPerTarget = total, perTarget }
}

// WithOwnAddresses names further addresses that lead to an activator, and so
// never count as endpoints. Those of this machine, with the port that a request
// came in on, need no naming.
func WithOwnAddresses(addresses ...netip.AddrPort) Option {
	return func(a *Activator) { a.self.addresses = append(a.self.addresses, addresses...) }
}

// WithOwnService names the port of a Service that selects all replicas of the
// activator, so that they do not take each other for endpoints.
func WithOwnService(namespace, name string, port int32) Option {
	return func(a *Activator) { a.self.service = source.BackendID{Namespace: namespace, Name: name, Port: port} }
}

// WithLogger sets where wakes are logged. The default is [slog.Default].
func WithLogger(logger *slog.Logger) Option { return func(a *Activator) { a.logger = logger } }

// New returns an activator for the backends of table.
func New(table *memory.Table, scaler Scaler, opts ...Option) *Activator {
	a := &Activator{
		table: table, scaler: scaler, self: self{machine: machineAddresses()},
		mapper: Template{}.Map, maxWait: 2 * time.Minute, maxHeld: 2048, maxHeldPerTarget: 1024, logger: slog.Default(),
		wakes: map[Destination]*wake{}, heldBy: map[Destination]int{},
	}
	for _, opt := range opts {
		opt(a)
	}
	return a
}

var (
	errAsleep     = &proxy.Refusal{Status: http.StatusServiceUnavailable, Message: "the backend is scaled to zero"}
	errFull       = &proxy.Refusal{Status: http.StatusServiceUnavailable, Message: "too many requests are waiting for backends to start", RetryAfter: time.Second}
	errWakeFailed = &proxy.Refusal{Status: http.StatusServiceUnavailable, Message: "the backend could not be started", RetryAfter: time.Second}
	errTooSlow    = &proxy.Refusal{Status: http.StatusGatewayTimeout, Message: "the backend did not start in time"}
)

// Locate implements [proxy.Locator]. If the target has no ready endpoint, it
// wakes all of the route's targets that have none, and waits for that one.
func (a *Activator) Locate(ctx context.Context, call proxy.Call) (*source.Backend, error) {
	target := call.Target
	if !call.Mirror {
		target = a.pick.among(call.Route.Targets, target)
	}
	to, ok := a.mapper(call.Route, target)
	if !ok {
		return nil, nil
	}
	local := localAddress(call.Request)
	if backend := a.awake(to, local); backend != nil {
		return backend, nil
	}
	if call.Mirror || slices.Contains(a.probes, call.Path) {
		return nil, errAsleep
	}
	if !a.admit(to) {
		return nil, errFull
	}
	defer a.release(to)
	call.ReadAhead()

	for i := range call.Route.Targets {
		if t := &call.Route.Targets[i]; t.Reachable() {
			if other, ok := a.mapper(call.Route, t); ok && other != to && a.awake(other, local) == nil {
				defer a.leave(a.join(other, local))
			}
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, a.maxWait, errTooSlow)
	defer cancel()
	for {
		if err := a.await(ctx, to, local); err != nil {
			return nil, err
		}
		if backend := a.awake(to, local); backend != nil {
			return backend, nil
		}
	}
}

// Held returns the number of requests that are waiting.
func (a *Activator) Held() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held
}

func (a *Activator) admit(to Destination) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.held >= a.maxHeld || a.heldBy[to] >= a.maxHeldPerTarget {
		return false
	}
	a.held++
	a.heldBy[to]++
	return true
}

func (a *Activator) release(to Destination) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held--
	if a.heldBy[to]--; a.heldBy[to] == 0 {
		delete(a.heldBy, to)
	}
}
