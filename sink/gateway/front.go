package gateway

import (
	"cmp"
	"crypto/tls"
	"time"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/source"
)

// WithLimits gives all ports the limits and the gate of a server, whose handler,
// TLS config and logger are not used.
func WithLimits(of proxy.Server) Option {
	return func(s *Server) {
		of.Gate, of.DrainTimeout = cmp.Or(of.Gate, s.front.Gate), cmp.Or(of.DrainTimeout, s.front.DrainTimeout)
		s.front = of
		s.front.TLSConfig = nil
	}
}

// WithDrainDelay has the server go on for d once the feed stops and is no longer
// ready, so that balancers can take it out first.
func WithDrainDelay(d time.Duration) Option { return func(s *Server) { s.drainDelay = d } }

// WithDefaultCertificate names the Secret for the hosts of Ingresses that have no
// certificate, and for clients that name no host.
func WithDefaultCertificate(namespace, name string) Option {
	return func(s *Server) { s.defaultSecret = source.Ref{Namespace: namespace, Name: name} }
}

// defaultHost files the default certificate among those of hosts.
const defaultHost = "(default)"

func (s *Server) offerDefaultCertificate(o *resolve.Object) {
	if s.defaultSecret.Name == "" {
		return
	}
	pair, problem := readPair(o, s.defaultSecret.Namespace, s.defaultSecret.Name)
	if problem != nil {
		o.Findf(source.Warning, problem.Code, "", "the default certificate: %s", problem.Message)
		return
	}
	o.Items = append(o.Items, &hostKey{host: defaultHost, pair: pair})
}

// checksNoClients is false for a listener whose routes a balancer must not stand in for.
func checksNoClients(l *source.Listener) bool {
	_, checks := attach.FrontendTLS.Get(l.Attachments)
	return !checks
}

// Traffic implements [access.Reporter].
func (s *Server) Traffic() access.Traffic {
	t := access.Report(s.front.Gate, s.proxy.Observers())
	t.Expiries = map[source.Ref]time.Time{}
	note := func(pairs ...*keyPair) {
		for _, p := range pairs {
			for ; p != nil; p = p.alternative {
				if p.secret.Name != "" {
					t.Expiries[p.secret] = p.certificate.Leaf.NotAfter
				}
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range s.taken {
		switch item := item.(type) {
		case *listener:
			note(item.pairs...)
		case *hostKey:
			note(item.pair)
		case *ownKey:
			note(item.pair)
		}
	}
	return t
}

// choose returns the first certificate that the client can use, or else the first.
func (p *keyPair) choose(hello *tls.ClientHelloInfo) *tls.Certificate {
	for next := p; p.alternative != nil && next != nil; next = next.alternative {
		if hello.SupportsCertificate(next.certificate) == nil {
			return next.certificate
		}
	}
	return p.certificate
}
