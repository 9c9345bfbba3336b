package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"time"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

var ownItems = []source.ItemType{listenerItem, hostKeyItem, heldHostItem, ownKeyItem}

// Needs implements [sink.Needer].
func (s *Server) Needs() sink.Needs {
	needs := s.proxy.Needs()
	needs.Items = append(needs.Items, ownItems...)
	needs.ForwardsStreams, needs.StreamPolicies = true, proxy.StreamPolicies()
	return needs
}

// Resolvers implements [resolve.Bringer]. It brings those of the proxy, with the
// ancestors that the status of a BackendTLSPolicy needs, and the last word on passthrough.
func (s *Server) Resolvers() []resolve.Resolver {
	return []resolve.Resolver{backendtls.New(), s.proxy.Resolver(), passthroughClaims()}
}

// Apply implements [sink.Sink]. When it returns, the batch's ports are open or
// closed, and others are as they were. A port that cannot be opened fails its
// own listeners alone, and is tried again.
func (s *Server) Apply(ctx context.Context, b *sink.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := errors.Join(ctx.Err(), s.table.Apply(ctx, b)); err != nil {
		return err
	}
	touched := map[*socket]bool{}
	listed := map[source.Key]bool{}
	for i := range b.Changes {
		c := &b.Changes[i]
		if item, ok := s.ownItem(c); ok {
			s.replace(c.Key, item, touched)
			listed[c.Key] = true
		}
	}
	if b.Complete {
		for key := range s.taken {
			if !listed[key] {
				s.replace(key, nil, touched)
			}
		}
	}

	// Closing comes first, since a port may change its protocol.
	for k := range touched {
		if k.usable == 0 {
			k.close()
		}
		if k.listeners == 0 {
			delete(s.sockets, k.socketID)
		}
	}
	failed := map[socketID]error{}
	// A port that the operator has given to an ingress class comes before a Gateway's.
	for _, ofClass := range [...]bool{true, false} {
		for k := range touched {
			if k.usable > 0 && k.stop == nil && !s.draining && ofClass == (k.ingresses.Load() != nil) {
				failed[k.socketID] = s.open(ctx, k, b.Logger)
			}
		}
	}
	for key := range listed {
		if l, ok := s.taken[key].(*listener); ok && l.usable() {
			b.Fail(key, failed[l.socketID])
		}
	}
	s.recheckStreams(b)
	return nil
}

// replace puts item in the place of what the key had, without a gap. A nil item
// removes that.
func (s *Server) replace(key source.Key, item source.Item, touched map[*socket]bool) {
	old := s.taken[key]
	if s.taken[key] = item; item == nil {
		delete(s.taken, key)
	}
	switch item := item.(type) {
	case *listener:
		k := s.socket(item.socketID)
		k.put(item)
		touched[k] = true
	case *hostKey:
		s.keysOf(item).set(item.host, item.pair)
	case *heldHost:
		s.hostsOf(item).set(item.host, item)
	case *ownKey:
		s.ownKeys.Store(item.gateway, item.pair)
	case *source.StreamRoute:
		s.passedThrough.Add(1)
	}
	switch old := old.(type) {
	case *listener:
		k := s.socket(old.socketID)
		successor, _ := item.(*listener)
		k.remove(old, successor != nil && successor.socketID == old.socketID)
		touched[k] = true
	case *hostKey:
		if item == nil {
			s.keysOf(old).delete(old.host)
		}
	case *heldHost:
		if item == nil {
			s.hostsOf(old).delete(old.host)
		}
	case *ownKey:
		if item == nil {
			s.ownKeys.Delete(old.gateway)
		}
	case *source.StreamRoute:
		s.passedThrough.Add(-1)
	}
}

func (s *Server) keysOf(k *hostKey) *hostMap[keyPair] {
	if k.joint {
		return &s.jointKeys
	}
	return &s.hostKeys
}

func (s *Server) hostsOf(h *heldHost) *hostMap[heldHost] {
	if h.byIngresses {
		return &s.ingressHosts
	}
	return &s.routeHosts
}

// Run implements [sink.Runner]. It returns when ctx has ended and all ports are drained.
func (s *Server) Run(ctx context.Context, c *sink.Control) error {
	for ctx.Err() == nil {
		select {
		case <-s.broken:
			c.Resync()
		case <-ctx.Done():
		}
	}
	time.Sleep(s.drainDelay)
	s.mu.Lock()
	s.draining = true
	for _, k := range s.sockets {
		k.close()
	}
	s.mu.Unlock()
	s.serving.Wait()
	s.proxy.Close()
	return nil
}

var errNoOwnKey = errors.New("the Gateway's client certificate is not usable")

// clientCertificate fails rather than connect without one that the Gateway asks for.
func (s *Server) clientCertificate(route *source.IngressValues) (*tls.Certificate, error) {
	if route.Listener() == nil {
		return nil, nil
	}
	l := route.Entry.Listener
	if _, wanted := attach.BackendCertificate.Get(l.Attachments); !wanted {
		return nil, nil
	}
	pair, ok := s.ownKeys.Load(l.Gateway)
	if !ok {
		return nil, errNoOwnKey
	}
	return pair.(*keyPair).certificate, nil
}
