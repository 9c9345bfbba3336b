package main

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/kube"
)

// held runs an activator in this process. For each wake it returns the time from
// the arrival of the EndpointSlice's event, still encoded, to that of the held
// request at the pod.
func (b *bed) held() (waits []time.Duration) {
	const route, service = 0, 0
	silent := slog.New(slog.DiscardHandler)
	config, table, events := b.cluster.Config(), memory.New(), &eventClock{}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return clockedTransport{next, events} })
	feedtest.Run(b.t, routefeed.From(kube.New(config)), routefeed.To(table))

	woken := make(chan struct{}, 1)
	scaler := activator.ScalerFunc(func(context.Context, activator.Workload) error {
		woken <- struct{}{}
		return nil
	})
	server := httptest.NewServer(proxy.New(table, proxy.WithLocator(activator.New(table, scaler, activator.WithLogger(silent))), proxy.WithLogger(silent)))
	b.t.Cleanup(server.Close)

	for range *changes {
		changed := table.Changed()
		b.replace(slice(service, false))
		receive(b.t, changed)
		answered := make(chan bool, 1)
		go func() { answered <- b.reaches(server.Listener.Addr().String(), timedPath, route, service) }()
		receive(b.t, woken)
		time.Sleep(50 * time.Millisecond) // so that all is idle, as while a pod starts
		b.replace(slice(service, true))
		require.True(b.t, receive(b.t, answered), "a held request has failed")
		waits = append(waits, b.arrived.Load().Sub(*events.Load()))
	}
	return waits
}

func receive[T any](t *scope, c <-chan T) (value T) {
	select {
	case value = <-c:
	case <-time.After(patience):
		require.Fail(t, "the activator does not react")
	case <-t.ctx.Done():
		require.NoError(t, t.ctx.Err())
	}
	return value
}

// An eventClock holds when an endpoint's address last came from the API server.
type eventClock = atomic.Pointer[time.Time]

type clockedTransport struct {
	next  http.RoundTripper
	clock *eventClock
}

func (t clockedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	res, err := t.next.RoundTrip(r)
	if err == nil && strings.HasSuffix(r.URL.Path, "/endpointslices") {
		res.Body = clockedBody{res.Body, t.clock}
	}
	return res, err
}

type clockedBody struct {
	io.ReadCloser
	clock *eventClock
}

func (b clockedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if now := time.Now(); strings.Contains(string(p[:n]), podIP(0)) { // a bookmark is no event
		b.clock.Store(&now)
	}
	return n, err
}
