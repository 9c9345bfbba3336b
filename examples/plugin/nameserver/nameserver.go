// Package nameserver is a sink that answers DNS queries for routed hosts, with
// the addresses in the status of their Gateway or Ingress.
package nameserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"time"

	"github.com/miekg/dns"
	"golang.org/x/sync/errgroup"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// Config configures a [Server].
type Config struct {
	// Listen is the host and port for UDP and TCP.
	Listen string
	// Zones are the domains that the server answers for.
	Zones []string
	// TTL is how long answers may be cached, negative ones too. The default is 30 seconds.
	TTL time.Duration
}

// A Server is an authoritative DNS server. It is also the resolver that reads
// the addresses, so adding it to a feed as a sink is enough.
type Server struct {
	resolve.Resolver
	listen string
	zones  map[string]bool
	ttl    uint32

	mu    sync.RWMutex
	names *names
}

// New returns a server that opens its port once the feed is complete.
func New(c Config) (*Server, error) {
	// Errors start with their key, so that a config file can show the line.
	if _, port, err := net.SplitHostPort(c.Listen); err != nil || port == "" || port == "0" {
		return nil, fmt.Errorf("listen: %q is no address with a port, such as 127.0.0.1:5353", c.Listen)
	}
	seconds := cmp.Or(c.TTL, 30*time.Second) / time.Second
	if seconds < 1 || seconds > math.MaxInt32 {
		return nil, fmt.Errorf("ttl: %s is not between a second and 68 years", c.TTL)
	}
	if len(c.Zones) == 0 {
		return nil, errors.New("zones: list at least one domain")
	}
	s := &Server{Resolver: addresses.New(addresses.WithName("dns " + c.Listen)), listen: c.Listen, zones: map[string]bool{}, ttl: uint32(seconds), names: newNames()}
	for i, zone := range c.Zones {
		if !isHostname(zone) {
			return nil, fmt.Errorf("zones[%d]: %q is no domain", i, zone)
		}
		s.zones[dns.CanonicalName(zone)] = true
	}
	return s, nil
}

// Needs asks for routes and addresses.
func (*Server) Needs() sink.Needs {
	return sink.Needs{Items: []source.ItemType{source.RouteItem, addresses.ItemType}}
}

// Apply implements [sink.Sink]. Queries see all of a batch at once.
func (s *Server) Apply(_ context.Context, b *sink.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Complete {
		s.names = newNames()
	}
	for change, route := range b.Routes() {
		// The key fixes the host, so the old route has the same.
		s.names.setRoute(cmp.Or(change.New, change.Old).(*source.IngressValues).Host, change.Key, route)
	}
	for change, item := range sink.Items[*addresses.Item](b) {
		s.names.setAddresses(change.Key, item)
	}
	return nil
}

// Run implements [sink.Runner]. A port that cannot be opened stops the feed.
func (s *Server) Run(ctx context.Context, c *sink.Control) error {
	udp, err := net.ListenPacket("udp", s.listen)
	if err != nil {
		return sink.Permanent(err)
	}
	defer udp.Close()
	tcp, err := net.Listen("tcp", s.listen)
	if err != nil {
		return sink.Permanent(err)
	}
	defer tcp.Close()
	c.Logger.Info("serving DNS", "address", s.listen)

	group, ctx := errgroup.WithContext(ctx)
	for _, server := range []*dns.Server{{PacketConn: udp, UDPSize: maxUDP, Handler: s}, {Listener: tcp, Handler: s}} {
		// A server can be shut down only once it has started.
		server.NotifyStartedFunc = func() { context.AfterFunc(ctx, func() { _ = server.Shutdown() }) }
		group.Go(server.ActivateAndServe)
	}
	return group.Wait()
}
