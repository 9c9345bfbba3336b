// Package valkey tests the Valkey sink and source against a real server.
package valkey

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	valkeysource "github.com/routefeed/routefeed/source/valkey"
)

func TestMain(m *testing.M) {
	commandtest.Become()
	m.Run()
}

const (
	stateKey = "routefeed:{default}:state"
	logKey   = "routefeed:{default}:log"
	beat     = 40 * time.Millisecond
)

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, feedtest.Patience, 2*time.Millisecond)
}

func do(t *testing.T, server *valkeyserver.Server, command string, args ...any) any {
	t.Helper()
	reply, err := server.Do(command, args...)
	require.NoError(t, err)
	return reply
}

// records returns the state without its head.
func records(server *valkeyserver.Server, key string) (map[string]string, error) {
	fields, err := redis.StringMap(server.Do("HGETALL", key))
	delete(fields, "head")
	return fields, err
}

// relayTo returns a relay that can be cut, and its URL.
func relayTo(t *testing.T, server *valkeyserver.Server) (*testcluster.Relay, string) {
	relay := testcluster.NewRelay(t, &rest.Config{Host: server.URL()})
	return relay, relay.Config.Host
}

// ingress leads hosts to a Service. Of two that conflict, the first by name wins.
func ingress(name, service string, hosts ...string) source.Event {
	ing := &networkingv1.Ingress{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	for _, host := range hosts {
		ing.Spec.Rules = append(ing.Spec.Rules, networkingv1.IngressRule{Host: host, IngressRuleValue: networkingv1.IngressRuleValue{
			HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
				Path: "/", PathType: new(networkingv1.PathTypePrefix),
				Backend: networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: service, Port: networkingv1.ServiceBackendPort{Number: 80}}},
			}}},
		}})
	}
	return source.Put(kinds.Ingress.Kind, ing)
}

func remove(name string) source.Event { return source.Delete(kinds.Ingress.Kind, "default", name) }

// A node is a feed with a table, which a test can stop early.
type node struct {
	t     *testing.T
	feed  *routefeed.Feed
	table *memory.Table
	stop  func()

	mu     sync.Mutex
	states []string // of the routes, after each batch that has changed them
}

// launch does not wait until the feed is ready.
func launch(t *testing.T, opts ...routefeed.Option) *node {
	n := &node{t: t, table: memory.New()}
	var err error
	n.feed, err = routefeed.New(append([]routefeed.Option{routefeed.WithLogger(slog.New(slog.DiscardHandler)), routefeed.To(n)}, opts...)...)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = n.feed.Run(ctx) }) // its status tells
	n.stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(n.stop)
	return n
}

func (n *node) Needs() sink.Needs { return n.table.Needs() }

func (n *node) Apply(ctx context.Context, b *sink.Batch) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	err := n.table.Apply(ctx, b)
	var routes []string
	for route := range n.table.Routes() {
		routes = append(routes, route.Host+"="+strings.Join(route.TargetNames(), "+"))
	}
	slices.Sort(routes)
	n.states = slices.Compact(append(n.states, strings.Join(routes, " ")))
	return err
}

// history returns every state that the table has had.
func (n *node) history() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.states)
}

// await waits for routes such as "a.test=web b.test=api", and for a healthy source.
func (n *node) await(routes string) {
	n.t.Helper()
	n.awaitRoutes(routes)
	n.awaitSource("^$")
}

func (n *node) awaitRoutes(routes string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) {
		states := n.history()
		require.NotEmpty(c, states, "%+v", n.feed.Status().Sources)
		assert.Equal(c, routes, states[len(states)-1], "%+v", n.feed.Status().Sources)
	})
}

// awaitSource waits until the error of the first source matches a pattern.
func (n *node) awaitSource(pattern string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) { assert.Regexp(c, pattern, n.feed.Status().Sources[0].Error) })
}

// awaitSink waits until the error of the publishing sink matches a pattern.
func (n *node) awaitSink(pattern string) {
	n.t.Helper()
	eventually(n.t, func(c *assert.CollectT) { assert.Regexp(c, pattern, n.feed.Status().Sinks[1].Error) })
}

func newSink(t *testing.T, url string, opts ...valkeysink.Option) *valkeysink.Sink {
	s, err := valkeysink.New(url, append([]valkeysink.Option{valkeysink.WithHeartbeat(beat)}, opts...)...)
	require.NoError(t, err)
	return s
}

// A publisher is a node that publishes what a test sends it.
type publisher struct {
	*node
	*feedtest.Source
}

func publish(t *testing.T, s *valkeysink.Sink, events ...source.Event) publisher {
	from := feedtest.NewSource(events...)
	return publisher{launch(t, routefeed.From(from, routefeed.Named("east")), routefeed.To(s)), from}
}

func follow(t *testing.T, url string, opts ...valkeysource.Option) *node {
	s, err := valkeysource.New(url, opts...)
	require.NoError(t, err)
	return launch(t, routefeed.From(s))
}

// many returns Ingresses with a host each.
func many(n int, service string) (events []source.Event) {
	for i := range n {
		events = append(events, ingress(fmt.Sprint("app-", i), service, fmt.Sprintf("app-%d.test", i)))
	}
	return events
}
