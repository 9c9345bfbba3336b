package valkey

import (
	"context"
	"fmt"
	"log/slog"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve/class"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A scoped source sends what a cluster would under some settings.
type scoped struct {
	*feedtest.Source
	scope source.Scope
}

func (s scoped) Scope() source.Scope { return s.scope }

var (
	eastCluster = source.Scope{Input: "east.test"}
	a, b        = ingress("a", "web", "a.test"), ingress("b", "web", "b.test")
)

func publishAs(t *testing.T, server *valkeyserver.Server, name string, scope source.Scope, events []source.Event, opts ...routefeed.Option) publisher {
	from := feedtest.NewSource(events...)
	return publisher{launch(t, append(opts, routefeed.From(scoped{from, scope}, routefeed.Named(name)), routefeed.To(newSink(t, server.URL())))...), from}
}

// published returns a server whose publisher of a and b has stopped, and a reader.
func published(t *testing.T, scope source.Scope) (*valkeyserver.Server, *node) {
	t.Parallel()
	server := valkeyserver.Start(t)
	first := publishAs(t, server, "east", scope, []source.Event{a, b})
	reader := follow(t, server.URL())
	reader.await(both)
	first.stop()
	return server, reader
}

func TestASlipInTheSettingsPrunesNothing(t *testing.T) {
	right := eastCluster.With(source.LimitNamespaces, "default")
	for name, c := range map[string]struct {
		scope  source.Scope
		events []source.Event
		opts   []routefeed.Option
	}{
		"namespaces": {scope: right.With(source.LimitNamespaces, "mistyped")},
		"selector":   {scope: right.With(source.LimitSelector, "tema=a")},
		"classes":    {right, []source.Event{a, b}, []routefeed.Option{routefeed.Resolve(class.New(class.WithClasses("ngnix")))}},
	} {
		t.Run(name, func(t *testing.T) {
			server, reader := published(t, right)
			publishAs(t, server, "east", c.scope, c.events, c.opts...)
			reader.awaitSource("hide 2 of its objects")
			do(t, server, "FLUSHALL")
			follow(t, server.URL()).awaitRoutes(both)

			t.Log("the right settings take the feed back at once, and prune what is really gone")
			publishAs(t, server, "east", right, []source.Event{a})
			reader.await("a.test=web")
			assert.Equal(t, []string{both, "a.test=web"}, reader.history())
		})
	}
}

func TestAPublisherOfSomethingElseNeverGetsTheFeed(t *testing.T) {
	right := eastCluster.With(source.LimitSelector, "team=a")
	for name, c := range map[string]struct {
		name  string
		scope source.Scope
	}{
		"source":     {"west", source.Scope{Input: "west.test"}},
		"server":     {"east", source.Scope{Input: "west.test"}},
		"selector":   {"east", eastCluster.With(source.LimitSelector, "team=b")},
		"references": {"east", right.With(source.LimitReferences, "mistyped")},
	} {
		t.Run(name, func(t *testing.T) {
			server, reader := published(t, right)
			publishAs(t, server, c.name, c.scope, []source.Event{ingress("x", "west", "x.test")}).awaitSink("nothing is published.*takeOver")
			publishAs(t, server, "east", right, []source.Event{a})
			reader.await("a.test=web")
			assert.Equal(t, []string{both, "a.test=web"}, reader.history())
		})
	}
}

func TestWiderSettingsAndANewNamePrune(t *testing.T) {
	server, reader := published(t, eastCluster.With(source.LimitNamespaces, "default"))
	publishAs(t, server, "renamed", eastCluster, []source.Event{ingress("a", "new", "a.test")})
	reader.await("a.test=new")
}

func TestAClusterIsKnownUnderAnotherAddress(t *testing.T) {
	t.Parallel()
	server, kept := valkeyserver.Start(t), ingress("a", "web", "a.test")
	kept.Object.SetUID("1234")
	first := publishAs(t, server, "east", eastCluster, []source.Event{kept, b})
	reader := follow(t, server.URL())
	reader.await(both)
	first.stop()
	publishAs(t, server, "east", source.Scope{Input: "moved.test"}, []source.Event{kept})
	reader.await("a.test=web")
}

func TestAKindThatIsNotServedIsNotPruned(t *testing.T) {
	server, reader := published(t, eastCluster)
	unserved := source.Complete(kinds.Ingress.Kind)
	unserved.Unserved = true
	for _, p := range []func() publisher{
		func() publisher { return publishAs(t, server, "east", eastCluster, []source.Event{unserved}) },
		func() publisher {
			return publishAs(t, server, "east", eastCluster, nil, routefeed.Bare())
		},
	} {
		p := p()
		eventually(t, func(c *assert.CollectT) { assert.True(c, p.feed.Status().Sinks[1].Synced) })
		follow(t, server.URL()).await(both)
		p.stop()
	}
	publish(t, newSink(t, server.URL(), valkeysink.WithTakeOver()))
	reader.await("")
}

// oneTerm is an elector whose API server goes away when it is closed.
type oneTerm chan struct{}

func (over oneTerm) Elect(ctx context.Context, _ *slog.Logger, lead func(context.Context)) error {
	term, end := context.WithCancel(ctx)
	go func() {
		defer end()
		select {
		case <-over:
		case <-ctx.Done():
		}
	}()
	lead(term)
	<-ctx.Done()
	return nil
}

func (oneTerm) Permissions() []source.Permission { return nil }

func TestTheLastLeaderRefillsTheStoreWhileNobodyLeads(t *testing.T) {
	t.Parallel()
	server, over := valkeyserver.Start(t), make(oneTerm)
	last := publishAs(t, server, "east", eastCluster, []source.Event{a, b}, routefeed.WithElector(over))
	follow(t, server.URL()).await(both)
	close(over)
	eventually(t, func(c *assert.CollectT) { assert.False(c, last.feed.Status().Leader) })
	server.Kill()
	require.NoError(t, server.Restart())
	reader := follow(t, server.URL())
	reader.awaitRoutes(both)
	reader.awaitSource("silent")

	publishAs(t, server, "east", eastCluster, []source.Event{a})
	reader.await("a.test=web")
}

func TestOnePodAmongManyCostsAReaderLittle(t *testing.T) {
	s := newScene(t)
	id := source.BackendID{Source: "east", Namespace: "default", Name: "big", Port: 80}
	send := func(unready int) {
		backend := &source.Backend{BackendID: id}
		for i := range 5000 {
			address := netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, 0, byte(i >> 8), byte(i)}), 8080)
			backend.Endpoints = append(backend.Endpoints, source.Endpoint{Address: address, Ready: i != unready, Pod: fmt.Sprint("big-", i)})
		}
		s.publisher.Send(source.Relay(&source.Origin{Ref: source.Ref{Source: "east", Kind: "Service", Namespace: "default", Name: "big"}}, backend))
		eventually(t, func(c *assert.CollectT) {
			got, ok := s.reader.table.Backend(id)
			require.True(c, ok)
			assert.False(c, got.Endpoints[unready].Ready)
		})
	}
	logged := func() int { return len(fmt.Sprintf("%s", s.do("XRANGE", logKey, "-", "+"))) }
	send(0)
	loads, before := s.loads(), logged()
	for _, pod := range []int{17, 4000, 4999} {
		send(pod)
	}
	assert.Less(t, logged()-before, before/2, "three changes, and the heartbeats in between")
	assert.Equal(t, loads, s.loads())
}
