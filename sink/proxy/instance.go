package proxy

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
)

// An instance is one version of one policy on one object, with its handler's state.
type instance struct {
	id      string
	phase   source.Phase
	secrets []source.PolicySecret
	users   int
	end     context.CancelFunc
	// handler is built on first use, and is nil if that has failed.
	handler func() http.Handler
}

// A plan has the instances of one route's policies. It does not change.
type plan struct {
	route     *source.IngressValues
	instances map[*source.Policy]*instance
}

// instances follows the table. Requests read only plans.
type instances struct {
	plans sync.Map // *source.IngressValues to *plan
	byKey map[source.Key]*plan
	byID  map[string][]*instance
}

// follow prepares the batch's routes before it lets go of those that they
// replace, so that an unchanged policy keeps its state.
func (p *Proxy) follow(b *sink.Batch) (replaced func()) {
	s := &p.instances
	var old []*plan
	if s.byID == nil {
		s.byID = map[string][]*instance{}
	}
	if b.Complete || s.byKey == nil {
		old, s.byKey = slices.Collect(maps.Values(s.byKey)), map[source.Key]*plan{}
	}
	for change, route := range b.Routes() {
		if previous := s.byKey[change.Key]; previous != nil {
			old = append(old, previous)
			delete(s.byKey, change.Key)
		}
		if next := p.planFor(route); next != nil {
			s.byKey[change.Key] = next
			s.plans.Store(route, next)
		}
	}
	return func() {
		for _, previous := range old {
			s.release(previous)
		}
	}
}

// planFor returns nil for a route that needs no handler.
func (p *Proxy) planFor(route *source.IngressValues) (next *plan) {
	if route == nil {
		return nil
	}
	for f := range route.AllFilters() {
		if !p.handles(f) {
			continue
		}
		if next == nil {
			next = &plan{route, map[*source.Policy]*instance{}}
		}
		if next.instances[f.Policy] == nil {
			next.instances[f.Policy] = p.acquire(route.Origin, f)
		}
	}
	return next
}

func (p *Proxy) handles(f *source.Filter) bool {
	if f.Policy == nil {
		return false
	}
	_, ok := p.handlers[f.Policy.Type]
	return ok
}

func (p *Proxy) acquire(origin *source.Origin, f *source.Filter) *instance {
	policy := f.Policy
	id := source.JoinID(origin.ID(), cmp.Or(f.Extension, &source.Extension{}).String(), policy.Meaning())
	if policy.Default && len(policy.Services) == 0 { // every object has the same, so all share one
		id, origin = policy.Meaning(), &source.Origin{}
	}
	for _, known := range p.instances.byID[id] {
		if slices.EqualFunc(known.secrets, policy.Secrets, func(a, b source.PolicySecret) bool { return reflect.DeepEqual(a.Data, b.Data) }) {
			known.users++
			return known
		}
	}
	ctx, end := context.WithCancel(context.Background())
	in := &instance{id: id, phase: policy.Phase, secrets: policy.Secrets, users: 1, end: end}
	in.handler = sync.OnceValue(func() http.Handler { return p.build(ctx, in, origin, policy) })
	p.instances.byID[id] = append(p.instances.byID[id], in)
	return in
}

func (p *Proxy) build(ctx context.Context, in *instance, origin *source.Origin, policy *source.Policy) http.Handler {
	setup := handler.Setup{Origin: origin.Ref, Logger: p.logger.With("policy", policy.Type, "object", origin.String())}
	for i := range policy.Services {
		setup.Services = append(setup.Services, &serviceClient{p, &source.IngressValues{Origin: origin}, &policy.Services[i]})
	}
	middleware, err := p.handlers[policy.Type].Build(ctx, policy, setup)
	if err != nil {
		setup.Logger.Error("a policy cannot be applied; a guard refuses its requests, and tuning is skipped", "error", err)
		return nil
	}
	return middleware(http.HandlerFunc(in.proceed))
}

func (s *instances) release(previous *plan) {
	s.plans.CompareAndDelete(previous.route, previous) // unless the same route has come again
	for _, in := range previous.instances {
		if in.users--; in.users > 0 {
			continue
		}
		in.end()
		if s.byID[in.id] = slices.DeleteFunc(s.byID[in.id], func(other *instance) bool { return other == in }); len(s.byID[in.id]) == 0 {
			delete(s.byID, in.id)
		}
	}
}

// endAll tells every handler that the proxy has stopped.
func (s *instances) endAll() {
	for _, p := range s.plans.Range {
		for _, in := range p.(*plan).instances {
			in.end()
		}
	}
}

// A serviceClient sends a handler's own requests to a Service of its policy.
type serviceClient struct {
	proxy  *Proxy
	route  *source.IngressValues // only for its origin
	target *source.Target
}

func (c *serviceClient) RoundTrip(r *http.Request) (*http.Response, error) {
	out := r.Clone(r.Context())
	transport, err := c.address(out)
	if err != nil {
		if r.Body != nil {
			err = errors.Join(err, r.Body.Close())
		}
		return nil, err
	}
	return transport.RoundTrip(out)
}

func (c *serviceClient) address(out *http.Request) (http.RoundTripper, error) {
	backend, err := c.proxy.backendOf(c.route, c.target)
	if err != nil {
		return nil, err
	}
	pool := c.proxy.poolOf(backend)
	transport, err := c.proxy.transportFor(pool, c.route, out)
	if err != nil {
		return nil, err
	}
	out.Host, out.URL.RawPath = cmp.Or(out.Host, out.URL.Host), out.URL.EscapedPath()
	pool.address(out, pool.pick(&exchange{proxy: c.proxy, request: out, route: c.route}, nil), c.target, false)
	return transport, nil
}
