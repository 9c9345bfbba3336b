package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/source"
)

const (
	services = 20
	writers  = 4
)

// A world is the cluster's content. It keeps its size and its mix, but names,
// hosts and addresses are never used twice, so that what is kept for them shows.
type world struct {
	client *testcluster.Client
	// untouched[i] leads to Service i%services for good.
	untouched []string
	slots     []slot
	serial    atomic.Int64
	changes   atomic.Int64
	// pause holds changes and requests back while a sample is taken.
	pause sync.RWMutex
}

// A slot holds one churning route at a time. Only one writer changes it.
type slot struct {
	route atomic.Pointer[route]
	// own is a Service that comes and goes with the route, in one slot of twenty.
	own bool
}

func newWorld(c *testcluster.Client, routes int) *world {
	w := &world{client: c, slots: make([]slot, routes-routes/10)}
	for i := range routes / 10 {
		w.untouched = append(w.untouched, fmt.Sprintf("untouched-%d.test", i))
	}
	for i := range w.slots {
		w.slots[i].own = i%20 == 0
	}
	return w
}

func (w *world) populate(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4 * writers)
	create := func(objects ...source.Object) { group.Go(func() error { return w.create(ctx, objects...) }) }
	create(gatewayClass(), gateway())
	for i := range services {
		create(service(serviceName(i)), endpointSlice(i, w.serial.Add(1)))
	}
	for i, host := range w.untouched {
		create((&route{name: fmt.Sprint("untouched-", i), ingress: i%2 == 0, host: host, service: serviceName(i % services)}).object())
	}
	for i := range w.slots {
		create(w.renew(&w.slots[i])...)
	}
	return group.Wait()
}

// renew fills a slot with a new route, and returns its objects.
func (w *world) renew(s *slot) []source.Object {
	s.route.Store(w.draw(fmt.Sprint("route-", w.serial.Add(1)), rand.N(2) == 0, s.own))
	return s.objects()
}

func (s *slot) objects() []source.Object {
	r := s.route.Load()
	if s.own {
		return []source.Object{r.object(), service(r.service)}
	}
	return []source.Object{r.object()}
}

func (w *world) draw(name string, ingress, ownService bool) *route {
	serial := w.serial.Add(1)
	r := &route{name: name, ingress: ingress, host: fmt.Sprintf("host-%d.test", serial), service: serviceName(rand.N(services))}
	switch rand.N(20) {
	case 0:
		r.service = fmt.Sprint("missing-", serial)
	case 1:
		r.host = fmt.Sprintf("contested-%d.test", rand.N(len(w.slots)/50))
	case 2:
		// A neighbour of an untouched route.
		r.host, r.path = w.untouched[rand.N(len(w.untouched))], fmt.Sprint("/beside/", serial)
	case 3:
		r.path, r.pattern = fmt.Sprintf("/items/%d/[0-9]+", serial), true
	}
	if ownService {
		r.service = name
	}
	return r
}

// churn changes objects until ctx ends.
func (w *world) churn(ctx context.Context, perSecond float64) error {
	pace := rate.NewLimiter(rate.Limit(perSecond), writers)
	group, ctx := errgroup.WithContext(ctx)
	for writer := range writers {
		group.Go(func() error {
			// mine picks one of n things that no other writer does.
			mine := func(n int) int { return rand.N(n/writers)*writers + writer }
			for pace.Wait(ctx) == nil {
				if err := w.change(context.WithoutCancel(ctx), &w.slots[mine(len(w.slots))], mine(services)); err != nil {
					return fmt.Errorf("change an object: %w", err)
				}
				w.changes.Add(1)
			}
			return nil
		})
	}
	return group.Wait()
}

// change replaces a Service's pods, or edits or replaces a route.
func (w *world) change(ctx context.Context, s *slot, service int) error {
	w.pause.RLock()
	defer w.pause.RUnlock()
	switch n := rand.N(20); {
	case n == 0:
		return w.client.Merge(ctx, endpointSlice(service, w.serial.Add(1)))
	case n < 10:
		old := s.route.Load()
		s.route.Store(w.draw(old.name, old.ingress, s.own))
		return w.client.Merge(ctx, s.route.Load().object())
	}
	old := s.objects()
	err := w.create(ctx, w.renew(s)...)
	for _, obj := range old {
		err = errors.Join(err, w.client.Delete(ctx, obj))
	}
	return err
}

func (w *world) create(ctx context.Context, objects ...source.Object) error {
	for _, obj := range objects {
		if err := w.client.Create(ctx, obj); err != nil {
			return fmt.Errorf("create %s: %w", obj.GetName(), err)
		}
	}
	return nil
}
