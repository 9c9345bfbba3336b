package kube_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func TestMain(m *testing.M) { testcluster.Main(m) }

const (
	patience = 60 * time.Second
	tick     = 10 * time.Millisecond
)

var quiet = slog.New(slog.DiscardHandler)

func ingressYAML(name, host, service string, labels ...string) string {
	return fmt.Sprintf(`
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: %s, labels: {%s}}
spec:
  rules:
  - host: %s
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: %s, port: {number: 80}}}}]}
`, name, strings.Join(labels, ", "), host, service)
}

func httpRouteYAML(name, host, service string) string {
	return fmt.Sprintf(`
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: %s}
spec:
  parentRefs: [{name: edge}]
  hostnames: [%s]
  rules: [{backendRefs: [{name: %s, port: 80}]}]
`, name, host, service)
}

const gatewayYAML = `
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: edge}
spec: {controllerName: example.com/edge}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: http, port: 80, protocol: HTTP}]
`

// A liveFeed is a started feed into a table.
type liveFeed struct {
	*routefeed.Feed
	t     *testing.T
	table *memory.Table
	stop  func()
	fresh func() *liveFeed
}

func startFeed(t *testing.T, src source.Source, opts ...routefeed.Option) *liveFeed {
	t.Helper()
	table := memory.New()
	feed, err := routefeed.New(append(slices.Clone(opts), routefeed.From(src), routefeed.To(table), routefeed.WithLogger(quiet))...)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	require.NoError(t, feed.Start(ctx))
	stop := sync.OnceFunc(func() {
		cancel()
		assert.NoError(t, feed.Wait())
	})
	t.Cleanup(stop)
	return &liveFeed{feed, t, table, stop, func() *liveFeed { return startFeed(t, src, opts...) }}
}

// target returns the Service that a host leads to, or "" if it has no route.
func (f *liveFeed) target(host string) string {
	req, _ := http.NewRequest(http.MethodGet, "http://"+host+"/", nil)
	match, ok := f.table.Lookup(req)
	if !ok {
		return ""
	}
	return match.Route.Targets[0].Name
}

func (f *liveFeed) await(host, service string) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Equal(t, service, f.target(host), host) }, patience, tick)
}

func (f *liveFeed) trouble() string { return f.Status().Sources[0].Error }

func (f *liveFeed) awaitTrouble(text string) {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Contains(t, f.trouble(), text) }, patience, tick)
}

// requireRecovered waits until the feed is healthy and equals a new one.
func (f *liveFeed) requireRecovered() {
	f.t.Helper()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Empty(t, f.trouble()) }, patience, tick)
	fresh := f.fresh()
	defer fresh.stop()
	require.EventuallyWithT(f.t, func(t *assert.CollectT) { assert.Equal(t, fresh.routes(nil), f.routes(nil)) }, patience, tick)
}

// routes returns the table as sorted JSON, after an optional edit of each route.
func (f *liveFeed) routes(edit func(*source.IngressValues)) []string {
	var routes []string
	for route := range f.table.Routes() {
		route := *route
		if edit != nil {
			edit(&route)
		}
		text, err := json.Marshal(&route)
		assert.NoError(f.t, err)
		routes = append(routes, string(text))
	}
	slices.Sort(routes)
	return routes
}

// keepReading fails the test if, until its end, host ever leads to anything but
// one of the services.
func (f *liveFeed) keepReading(host string, services ...string) {
	var reader sync.WaitGroup
	f.t.Cleanup(reader.Wait)
	reader.Go(func() {
		for f.t.Context().Err() == nil {
			changed := f.table.Changed()
			if !assert.Contains(f.t, services, f.target(host), "the route of %s", host) {
				return
			}
			select {
			case <-changed:
			case <-time.After(time.Millisecond):
			}
		}
	})
}

// A recording holds what a source has sent, without a feed.
type recording struct {
	t     *testing.T
	mu    sync.Mutex
	steps [][]source.Event
}

func record(t *testing.T, src source.Source, watches ...source.Watch) *recording {
	r := &recording{t: t}
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		assert.NoError(t, src.Run(t.Context(), &source.Stream{Watches: watches, Logger: quiet, Send: func(events ...source.Event) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.steps = append(r.steps, events)
		}}))
	})
	return r
}

// next waits for the next call of Send, and returns its events.
func (r *recording) next() (step []source.Event) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		if len(r.steps) > 0 {
			step, r.steps = r.steps[0], r.steps[1:]
		}
		return step != nil
	}, patience, tick)
	return step
}

// skipOutage passes over further reports of one outage.
func (r *recording) skipOutage() {
	r.t.Helper()
	step := r.next()
	for step[0].Err != nil {
		step = r.next()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = slices.Insert(r.steps, 0, step)
}

// expect checks the next call of Send, and returns its events.
func (r *recording) expect(want ...string) []source.Event {
	r.t.Helper()
	step := r.next()
	var got []string
	for _, e := range step {
		verb := map[source.Op]string{source.OpPut: "put", source.OpDelete: "delete", source.OpComplete: "complete", source.OpHealth: "healthy"}[e.Op]
		if e.Err != nil {
			verb = "down"
		}
		got = append(got, strings.TrimSpace(verb+" "+e.Ref.Name))
	}
	require.Equal(r.t, want, got, "%+v", step)
	return step
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// intercept returns a config whose requests pass through f, which may change them.
func intercept(config *rest.Config, f func(req *http.Request, next http.RoundTripper) (*http.Response, error)) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(req *http.Request) (*http.Response, error) { return f(req.Clone(req.Context()), next) })
	})
	return config
}
