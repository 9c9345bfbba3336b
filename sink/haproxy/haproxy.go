// Package haproxy serves a feed's routes through HAProxy, 2.6 or later, on Linux.
//
// The sink runs the program itself, and holds the ports, so that no connection is
// refused between two of its processes. Hosts and paths are in maps. Endpoints and
// plain routes change through the runtime API. Any other change is written to a new
// config, which is checked and then started beside the old one, and that drains.
// What HAProxy cannot be made to do answers 500, with a finding.
package haproxy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/routefeed/routefeed/resolve/keypairs"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// Config says what to serve, and how. Only Ports is required.
type Config struct {
	Ports []Port
	// Scope picks the entries to serve. Its Scheme and Port are not used.
	Scope memory.Scope
	// Program is the name or the path of HAProxy, by default "haproxy".
	Program string
	// Threads is the number of HAProxy's threads, by default one for each processor.
	Threads int
	// Interval is the least time between two batches, and so between two reloads.
	Interval time.Duration
	// Drain is how long a process that has been replaced, or is stopping, may take
	// over its requests. The default is 30 seconds.
	Drain time.Duration
}

// A Port is an address to listen on, and the door that it stands for.
type Port struct {
	// Address is HOST:PORT or :PORT.
	Address string
	// Door is the scheme and the port as clients and a Gateway's listeners know them.
	Door source.Door
}

// A Sink keeps one HAProxy serving a feed. The feed is ready once that answers,
// and has stopped once it has drained. A Sink belongs to one feed, and must be made
// by [New].
type Sink struct {
	config Config

	mu      sync.Mutex
	world   world
	site    *site    // nil until the first batch
	running *process // nil until a config has been accepted
	// replan is set while the running plan may differ from the world on any host.
	replan  bool
	stopped bool
	reloads int
	// died is signalled when a process that should run has ended.
	died chan struct{}
}

// New checks the config, and returns a sink that has opened and started nothing.
func New(config Config) (*Sink, error) {
	config.Program, config.Drain = cmp.Or(config.Program, "haproxy"), cmp.Or(config.Drain, 30*time.Second)
	config.Ports = slices.Clone(config.Ports)
	switch {
	case len(config.Ports) == 0:
		return nil, errors.New("name a port to listen on")
	case config.Threads < 0 || config.Interval < 0 || config.Drain < 0:
		return nil, errors.New("threads, interval and drain must not be negative")
	}
	for i, p := range config.Ports {
		if _, _, err := net.SplitHostPort(p.Address); err != nil {
			return nil, fmt.Errorf("%q is not of the form HOST:PORT or :PORT", p.Address)
		}
		if p.Door.Port < 1 || p.Door.Port > 65535 {
			return nil, fmt.Errorf("%s: the port %d is not between 1 and 65535", p.Address, p.Door.Port)
		}
		if slices.ContainsFunc(config.Ports[:i], func(q Port) bool { return q.Door.Port == p.Door.Port }) {
			return nil, fmt.Errorf("%s: another address stands for the port %d", p.Address, p.Door.Port)
		}
	}
	s := &Sink{config: config, died: make(chan struct{}, 1)}
	s.world.reset()
	return s, nil
}

func (c *Config) endsTLS() bool {
	return slices.ContainsFunc(c.Ports, func(p Port) bool { return p.Door.Secure })
}

// Needs implements [sink.Needer]. It asks for certificates only if a port has TLS.
func (s *Sink) Needs() sink.Needs {
	needs := sink.Needs{Items: []source.ItemType{source.RouteItem, source.EntryItem, source.BackendItem}, Interval: s.config.Interval}
	needs.Forwards, needs.Policies = true, []string{policy.AddressList.Name}
	if s.config.endsTLS() {
		needs.Items = append(needs.Items, keypairs.Item)
	}
	return needs
}

// Addr returns the address that a door is served on, or nil if there is none or
// the feed is not ready.
func (s *Sink) Addr(door source.Door) net.Addr {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.config.Ports, func(p Port) bool { return p.Door == door }); i >= 0 && s.site != nil {
		return s.site.addresses[i]
	}
	return nil
}

// Reloads counts the configs that have replaced another.
func (s *Sink) Reloads() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.reloads
}

// Apply implements [sink.Sink]. It returns once HAProxy serves the batch. If that
// refuses a config, the last good one stays, and its endpoints go on changing.
func (s *Sink) Apply(ctx context.Context, b *sink.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped || ctx.Err() != nil {
		return ctx.Err()
	}
	logger := cmp.Or(b.Logger, slog.Default())
	if s.site == nil {
		site, err := openSite(&s.config)
		if err != nil {
			return sink.Permanent(err)
		}
		s.site = site
		context.AfterFunc(ctx, s.stop) // the feed may stop before Run
	}
	news := s.world.take(b, &s.config.Scope)
	news.everyHost = news.everyHost || s.replan && news.routing
	if s.running != nil && s.running.alive() {
		err := s.running.update(ctx, &s.world, news, logger)
		if err == nil {
			s.replan = s.replan && !news.everyHost
			return nil
		} else if !errors.Is(err, errNeedsReload) {
			logger.Warn("HAProxy did not take a change; reloading it", "error", err)
		}
	}
	err := s.reload(ctx, b, logger)
	if s.replan = err != nil; err == nil || b.Complete || !news.routing {
		return err
	}
	for _, c := range b.Changes {
		if c.Key.Type != source.BackendItem { // endpoints must not wait with the rest
			b.Fail(c.Key, err)
		}
	}
	return nil
}

func (s *Sink) reload(ctx context.Context, b *sink.Batch, logger *slog.Logger) error {
	start := func() (*process, error) { return s.site.start(ctx, &s.world, logger, s.died) }
	next, err := start()
	if errors.Is(err, errRefused) && s.site.dropRefusedCertificates(ctx, &s.world, b, logger) {
		next, err = start()
	}
	if err != nil {
		if s.running == nil && errors.Is(err, errRefused) {
			return sink.Permanent(err)
		}
		return err
	}
	if s.running != nil {
		s.running.drain()
		s.reloads++
	}
	s.running = next
	return nil
}

// Run implements [sink.Runner]. It has HAProxy started again if that ends.
func (s *Sink) Run(ctx context.Context, c *sink.Control) error {
	defer s.stop()
	for _, p := range s.config.Ports {
		c.Logger.Info("serving routes through HAProxy", "scheme", p.Door.Scheme(), "listen", s.Addr(p.Door))
	}
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-s.died:
			c.Logger.Error("HAProxy has ended; starting it again")
			c.Resync()
		}
	}
}

func (s *Sink) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped || s.site == nil {
		return
	}
	if s.stopped = true; s.running != nil {
		s.running.drain()
	}
	s.site.close()
}
