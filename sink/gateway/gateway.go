// Package gateway implements Gateways: it gives each an address, opens the ports
// of its listeners, terminates TLS, and hands requests, connections and datagrams
// to a proxy. It serves the Ingresses of the feed's IngressClasses too.
//
// A [Server] serves whatever the feed does, and writes nothing to the cluster.
// Package controller narrows it to a controller name and reports what it has
// decided. Give it a feed with one source, since
// Gateways of different sources do not know of each other's addresses.
//
// It needs the right to read Secrets and ConfigMaps. Their keys reach no log,
// no report and no other sink.
package gateway

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/edge"
	"github.com/routefeed/routefeed/source"
)

// An Option configures a [Server].
type Option func(*Server)

// WithProxy sets the options of the proxy. Its client certificate is always
// that of the route's Gateway.
func WithProxy(opts ...proxy.Option) Option {
	return func(s *Server) { s.proxyOptions = append(s.proxyOptions, opts...) }
}

// WithAdvertised sets the IP addresses or hostnames that clients use, in place
// of the address that the server listens on, as behind a load balancer. It needs
// a single address to listen on, which may be 0.0.0.0 or ::.
func WithAdvertised(addresses ...string) Option {
	return func(s *Server) { s.advertised = append(s.advertised, addresses...) }
}

// WithIngressPorts sets the ports of Ingresses, in place of 80 and 443. Zero
// leaves a protocol out.
func WithIngressPorts(http, https uint16) Option {
	return func(s *Server) { s.ingressHTTP, s.ingressHTTPS = http, https }
}

// WithDrainTimeout bounds how long the requests in flight may take once their
// port is closed or the feed stops. The default is that of [proxy.Server].
func WithDrainTimeout(d time.Duration) Option { return func(s *Server) { s.front.DrainTimeout = d } }

// A Server is both a resolver and a sink. Add it to one feed, as a sink. That
// feed has stopped once the requests in flight have ended.
type Server struct {
	pool                      pool
	advertised                []string
	ingressHTTP, ingressHTTPS uint16
	front                     proxy.Server // what all ports start from
	drainDelay                time.Duration
	defaultSecret             source.Ref
	proxyOptions              []proxy.Option

	table     *memory.Table
	proxy     *proxy.Proxy
	hostKeys  hostMap[keyPair]
	jointKeys hostMap[keyPair]
	// These say whose a host is on the ports of Ingresses.
	ingressHosts, routeHosts hostMap[heldHost]
	ownKeys                  sync.Map     // a Gateway's source.Ref to its *keyPair
	passedThrough            atomic.Int32 // the TLS routes of ingress classes

	mu      sync.Mutex // requests never take it
	taken   map[source.Key]source.Item
	sockets map[socketID]*socket
	serving sync.WaitGroup
	// draining keeps Apply from opening ports.
	draining bool
	// broken signals that a socket has stopped by itself.
	broken chan struct{}
}

// New returns a server for a range of this machine's addresses, or for a single
// one as a prefix of full length. It opens nothing yet.
//
// The server keeps table up to date, so that no port opens before its routes
// are known. Do not add the table to the feed as well.
func New(table *memory.Table, addresses netip.Prefix, opts ...Option) (*Server, error) {
	s := &Server{
		pool: pool{addresses.Masked()}, table: table, ingressHTTP: 80, ingressHTTPS: 443,
		taken: map[source.Key]source.Item{}, sockets: map[socketID]*socket{}, broken: make(chan struct{}, 1),
	}
	s.front.Gate = new(edge.Gate)
	for _, opt := range opts {
		opt(s)
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	s.proxy = proxy.New(table, append(s.proxyOptions, proxy.WithClientCertificate(s.clientCertificate), proxy.WithOffloading(checksNoClients))...)
	return s, nil
}

func (s *Server) check() error {
	switch network := s.pool.Addr(); {
	case !s.pool.IsValid():
		return errors.New("the range of addresses is not valid")
	case network.IsMulticast(), network.Is4In6(), network.IsUnspecified() && !s.pool.IsSingleIP():
		return fmt.Errorf("%s is not a range of unicast addresses to listen on", s.pool)
	case len(s.advertised) > 0 && !s.pool.IsSingleIP():
		return fmt.Errorf("advertised addresses stand for a single address, not for the range %s", s.pool)
	case s.ingressHTTP == s.ingressHTTPS && s.ingressHTTP != 0:
		return fmt.Errorf("the port %d cannot serve Ingresses by both HTTP and HTTPS", s.ingressHTTP)
	}
	for i, text := range s.advertised {
		if ip, err := netip.ParseAddr(text); err == nil && ip.Zone() == "" {
			s.advertised[i] = ip.String()
		} else if validation.IsDNS1123Subdomain(text) != nil {
			return fmt.Errorf("the advertised address %q is neither an IP address nor a lower-case hostname", text)
		}
	}
	return nil
}

// Proxy returns the proxy that requests are handed to.
func (s *Server) Proxy() *proxy.Proxy { return s.proxy }

// HasEntries reports whether the feed has given the server a listener or an IngressClass.
func (s *Server) HasEntries() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.sockets) > 0 || len(slices.Collect(s.table.Entries())) > 0
}

// IngressAddresses returns where clients reach Ingresses, for their status: the
// advertised addresses, or else the first of the range.
func (s *Server) IngressAddresses() []string { return s.publish([]netip.Addr{s.pool.first()}) }

// publish returns what clients use to reach some addresses.
func (s *Server) publish(addresses []netip.Addr) []string {
	if len(addresses) > 0 && len(s.advertised) > 0 {
		return slices.Clone(s.advertised)
	}
	return keysOf(slices.DeleteFunc(slices.Clone(addresses), netip.Addr.IsUnspecified))
}
