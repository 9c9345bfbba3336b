package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

const clients = 8

// traffic is the proxy with its clients, and a backend for each Service.
type traffic struct {
	world    *world
	backends [services]*httptest.Server
	front    *httptest.Server

	requests, untouched atomic.Int64
}

func newTraffic(w *world, table *memory.Table) *traffic {
	t := &traffic{world: w}
	for i := range t.backends {
		t.backends[i] = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, serviceName(i)) // the client checks it
		}))
		// As a pod does when it ends, it hangs up on those who no longer call.
		t.backends[i].Config.IdleTimeout = 2 * time.Second
		t.backends[i].Start()
	}
	t.front = httptest.NewServer(proxy.New(table, proxy.WithDialer(t.dial), proxy.WithLogger(slog.New(slog.DiscardHandler))))
	t.front.Client().Transport.(*http.Transport).MaxIdleConnsPerHost = clients
	t.front.Client().Timeout = time.Minute
	return t
}

// dial connects to the backend on loopback that stands for a pod.
func (t *traffic) dial(ctx context.Context, network, address string) (net.Conn, error) {
	pod, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	return new(net.Dialer).DialContext(ctx, network, t.backends[pod.Port()-firstPort].Listener.Addr().String())
}

func (t *traffic) close() {
	t.front.Close()
	for _, backend := range t.backends {
		backend.Close()
	}
}

// send makes requests until ctx ends, or one fails.
func (t *traffic) send(ctx context.Context, perSecond float64) error {
	pace := rate.NewLimiter(rate.Limit(perSecond), clients)
	group, ctx := errgroup.WithContext(ctx)
	for range clients {
		group.Go(func() (err error) {
			for err == nil && pace.Wait(ctx) == nil {
				err = t.try()
			}
			return err
		})
	}
	return group.Wait()
}

// try asks for an untouched route, or for a churning one, where any answer will do.
func (t *traffic) try() error {
	t.world.pause.RLock()
	defer t.world.pause.RUnlock()
	if t.requests.Add(1)%2 == 0 {
		r := t.world.slots[rand.N(len(t.world.slots))].route.Load()
		_, err := t.get(r.host, r.path)
		return err
	}
	t.untouched.Add(1)
	i := rand.N(len(t.world.untouched))
	answer, err := t.get(t.world.untouched[i], "/")
	if want := "200 " + serviceName(i%services); err == nil && answer != want {
		return fmt.Errorf("%s answers %q, not %q", t.world.untouched[i], answer, want)
	}
	return err
}

// get returns the status and the body.
func (t *traffic) get(host, path string) (string, error) {
	req, err := http.NewRequest(http.MethodGet, t.front.URL+path, nil)
	if err != nil {
		return "", err
	}
	req.Host = host
	response, err := t.front.Client().Do(req)
	if err != nil {
		return "", fmt.Errorf("%s: %w", host, err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%d %s", response.StatusCode, body), err
}
