package valkey

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/commandtest"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/testcert"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/certificates"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
	valkeysource "github.com/routefeed/routefeed/source/valkey"
)

// A note is a third party's item.
type note struct{ Host, Text string }

func (*note) ItemType() source.ItemType { return "example.com/note" }
func (n *note) ItemID() string          { return n.Host }

var weight = source.NewAttachment[float64]("example.com/weight")

// decorate adds what only plugins set, as a pure function of the object.
var decorate = resolve.New(resolve.Description{Name: "decorate", Stage: resolve.StageFinish}, func(o *resolve.Object) error {
	for i := range o.Routes {
		route := &o.Routes[i]
		n := crc32.ChecksumIEEE([]byte(o.Origin.ID() + route.Field + route.Path))
		if n%3 == 0 {
			route.Rank = &source.Rank{Order: int(n/3%3) - 1, Name: o.Origin.Name}
		}
		route.OwnsHost = n%7 == 0
		weight.Set(&route.Attachments, float64(n)/8)
		o.Items = append(o.Items, &note{route.Host, o.Origin.Name})
	}
	return nil
})

func TestReadersAnswerAsThePublisher(t *testing.T) {
	server := valkeyserver.Start(t)
	var requests, matched, ranked int
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, name := fixture.NewRandom(seed), newFeedName()
			newNotes := func() *feedtest.Recorder {
				return feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{new(note).ItemType()}})
			}
			sources, notes := [...]*feedtest.Source{feedtest.NewSource(), feedtest.NewSource()}, newNotes()
			p := launch(t, routefeed.From(sources[0]), routefeed.From(sources[1]), routefeed.Resolve(decorate), routefeed.To(notes),
				routefeed.To(newSink(t, server.URL(), valkeysink.WithFeed(name), valkeysink.WithItems(new(note)))))
			newReader := func() (*node, *feedtest.Recorder) {
				s, err := valkeysource.New(server.URL(), valkeysource.WithFeed(name), valkeysource.WithItems(new(note)))
				require.NoError(t, err)
				notes := newNotes()
				return launch(t, routefeed.From(s), routefeed.To(notes)), notes
			}
			same := func(reader *node, its *feedtest.Recorder) {
				eventually(t, func(c *assert.CollectT) {
					assert.Equal(c, feedtest.Dump(p.table), feedtest.Dump(reader.table))
					assert.Equal(c, feedtest.Items[*note](notes), feedtest.Items[*note](its))
				})
				for range 20 {
					req, scope := r.Request(), fixture.Pick(r, memory.Scope{}, memory.Scope{}, memory.Scope{Ingresses: true}, memory.Scope{Source: "feedtest-2"})
					want, ok := p.table.LookupIn(scope, req)
					got, _ := reader.table.LookupIn(scope, req)
					require.Equal(t, asJSON(t, want.Route), asJSON(t, got.Route), "%s %s %v", req.Method, req.URL, req.Header)
					if requests++; ok {
						matched++
						wantWeight, _ := weight.Get(want.Route.Attachments)
						gotWeight, _ := weight.Get(got.Route.Attachments)
						require.Equal(t, wantWeight, gotWeight)
						if got.Route.Rank != nil {
							ranked++
						}
					}
				}
			}

			live, liveNotes := newReader()
			for range 8 {
				for range 20 {
					fixture.Pick(r, sources[0], sources[0], sources[1]).Send(fixture.Some(r, 3, func() source.Event {
						ev := r.Put()
						if r.OneIn(5) {
							return source.Delete(ev.Ref.GroupKind(), ev.Ref.Namespace, ev.Ref.Name)
						}
						return ev
					})...)
					if r.OneIn(40) {
						do(t, server, "DEL", "routefeed:{"+name+"}:"+fixture.Pick(r, "state", "log"))
					}
				}
				eventually(t, func(c *assert.CollectT) { assert.True(c, p.feed.Status().Ready) })
				feedtest.Settle(t, p.feed)
				same(live, liveNotes)
			}
			same(newReader())
		})
	}
	assert.Greater(t, matched, requests/4, "the requests must meet the routes")
	assert.Positive(t, ranked)
}

func asJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

func TestUpdatesAndNewWinnersLeaveNoGap(t *testing.T) {
	server := valkeyserver.Start(t)
	p := publish(t, newSink(t, server.URL()), ingress("b", "old", "shared.test"), ingress("c", "v0", "one.test", "two.test"))
	reader := follow(t, server.URL())
	reader.await("one.test=v0 shared.test=old two.test=v0")
	for i := 1; i <= 60; i++ {
		service, winner, rival := fmt.Sprint("v", i), "old", remove("a")
		if i%2 == 1 {
			winner, rival = "new", ingress("a", "new", "shared.test")
		}
		p.Send(rival)
		p.Send(ingress("c", service, "one.test", "two.test"))
		if i%3 == 0 { // at times the reader takes single commits, at times several
			reader.awaitRoutes(fmt.Sprintf("one.test=%s shared.test=%s two.test=%[1]s", service, winner))
		}
	}
	p.awaitRoutes("one.test=v60 shared.test=old two.test=v60")
	for _, state := range reader.history() {
		routes := strings.Fields(state)
		require.Len(t, routes, 3, state)
		require.Equal(t, routes[0][3:], routes[2][3:], "an object's routes change together")
	}
}

// everything returns all that a server holds of the default feed, as text.
func everything(t *testing.T, server *valkeyserver.Server) string {
	return fmt.Sprintf("%s %s", do(t, server, "HGETALL", stateKey), do(t, server, "XRANGE", logKey, "-", "+"))
}

func TestSecretsStayBehind(t *testing.T) {
	server, identity := valkeyserver.Start(t), testcert.New(t, "a.test", "a.test")
	const hidden = "the-last-applied-configuration"
	objects := identity.Secret("cert") + `---
{apiVersion: gateway.networking.k8s.io/v1, kind: GatewayClass, metadata: {name: edge}, spec: {controllerName: example.com/edge}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge}
spec:
  gatewayClassName: edge
  listeners: [{name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: cert}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: a, annotations: {kubectl.kubernetes.io/last-applied-configuration: ` + hidden + `}}
spec:
  tls: [{hosts: [a.test], secretName: cert}]
  rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
`
	keeper := resolve.New(resolve.Description{Name: "keeper", Stage: resolve.StageFinish}, func(o *resolve.Object) error {
		o.Items = append(o.Items, &note{o.Origin.Name, identity.Key})
		return nil
	})
	local := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{new(note).ItemType()}})
	feedtest.Run(t, routefeed.From(manifest.New(manifest.WithReader("a.yaml", strings.NewReader(objects)))),
		routefeed.Resolve(certificates.New(), keeper), routefeed.To(newSink(t, server.URL())), routefeed.To(local))
	follow(t, server.URL()).await("a.test=web")
	require.NotEmpty(t, local.Changes(), "the key is in the publisher's feed")

	stored := everything(t, server)
	assert.Contains(t, stored, `"secret":"cert"`)
	assert.Contains(t, stored, `"certificates":[{"namespace":"default","name":"cert"`)
	for _, secret := range []string{hidden, "BEGIN", strings.Split(identity.Key, "\n")[2], strings.Split(identity.Certificate, "\n")[2],
		base64.StdEncoding.EncodeToString([]byte(identity.Key))[:80]} {
		assert.NotContains(t, stored, secret)
	}
}

func relayed(ref source.Ref, host string) source.Event {
	return source.Relay(&source.Origin{Ref: ref}, &source.IngressValues{Host: host, Targets: []source.Target{source.ServiceTarget("default", "web", 80)}})
}

func TestOddNamesNeitherCollideNorReachKeys(t *testing.T) {
	server := valkeyserver.Start(t)
	names := []string{"", "a", "a|", "|a", `a\`, `a\|`, "head", "object:", "}:log", "*", "a\r\nFLUSHALL\r\n", "\x00", "ü<&>", `\ufffd`, "\ufffd"}
	var events []source.Event
	for _, first := range names {
		for _, second := range names {
			events = append(events, relayed(source.Ref{Source: "s" + first, Kind: "K", Namespace: first, Name: second}, fmt.Sprintf("h%d.test", len(events))))
		}
	}
	p, reader := publish(t, newSink(t, server.URL()), events...), follow(t, server.URL())
	eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, len(events), reader.table.Len())
		assert.Equal(c, feedtest.Dump(p.table), feedtest.Dump(reader.table))
	})
	assert.Equal(t, int64(len(events)+1), do(t, server, "HLEN", stateKey))
	keys, err := redis.Strings(server.Do("KEYS", "*"))
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{stateKey, logKey}, keys)

	for _, ev := range events[1:] {
		p.Send(source.Relay(ev.Origin))
	}
	reader.await("h0.test=web")
}

func TestWhatCannotBeEncodedIsRefusedAlone(t *testing.T) {
	server := valkeyserver.Start(t)
	unencodable := relayed(source.Ref{Kind: "K", Name: "nan"}, "nan.test")
	weight.Set(&unencodable.Items[0].(*source.IngressValues).Attachments, math.NaN())
	p := publish(t, newSink(t, server.URL()), ingress("a", "web", "a.test"), unencodable, relayed(source.Ref{Kind: "K", Name: "\xff"}, "byte.test"))
	follow(t, server.URL()).await("a.test=web")
	eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, p.feed.Status().Findings, sink.FindingCount{Code: source.CodeRefused, Severity: source.Error, Count: 2})
	})
}

func TestFeedsShareAServerWithEachOtherAndWithStrangers(t *testing.T) {
	server := valkeyserver.Start(t)
	do(t, server, "SET", "routefeed:{default}:other", "mine")
	do(t, server, "HSET", stateKey, "comment", "mine")
	first := publish(t, newSink(t, server.URL()), ingress("a", "first", "a.test"))
	publish(t, newSink(t, server.URL(), valkeysink.WithFeed("default-2")), ingress("a", "second", "a.test"))
	publish(t, newSink(t, server.URL()+"/3"), ingress("a", "third", "a.test"))
	readers := []*node{follow(t, server.URL()), follow(t, server.URL(), valkeysource.WithFeed("default-2")), follow(t, server.URL()+"/3")}
	readers[0].await("a.test=first")
	first.stop()
	publish(t, newSink(t, server.URL()))
	for i, routes := range []string{"", "a.test=second", "a.test=third"} {
		readers[i].await(routes)
	}
	assert.Equal(t, []byte("mine"), do(t, server, "GET", "routefeed:{default}:other"))
	assert.Equal(t, []byte("mine"), do(t, server, "HGET", stateKey, "comment"))
}

func TestFilterHidesAWinnerWithoutPromotingALoser(t *testing.T) {
	server := valkeyserver.Start(t)
	launch(t, routefeed.From(feedtest.NewSource(ingress("a", "hidden", "shared.test"), ingress("b", "web", "shared.test", "b.test"))),
		routefeed.To(newSink(t, server.URL()), routefeed.Filter(func(item source.Item) bool {
			route, ok := item.(*source.IngressValues)
			return !ok || route.Origin.Name != "a"
		})))
	follow(t, server.URL()).await("b.test=web")
}

func TestReaderFollowsAReplica(t *testing.T) {
	primary := valkeyserver.Start(t, "--repl-diskless-sync-delay", "0")
	host, port, _ := strings.Cut(primary.Address, ":")
	replica := valkeyserver.Start(t, "--replicaof", host, port)
	p, reader := publish(t, newSink(t, primary.URL()), ingress("a", "web", "a.test")), follow(t, replica.URL())
	reader.await("a.test=web")
	p.Send(ingress("a", "new", "a.test"))
	reader.await("a.test=new")
	publish(t, newSink(t, replica.URL(), valkeysink.WithFeed("other"))).awaitSink("READONLY")
}

func TestClusterModeIsRefusedClearly(t *testing.T) {
	bus, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	bus.Close()
	server := valkeyserver.Start(t, "--cluster-enabled", "yes", "--cluster-port", fmt.Sprint(bus.Addr().(*net.TCPAddr).Port))
	follow(t, server.URL()).awaitSource("cluster mode is not supported")
}

func TestItemsOfAnUnknownTypeAreLeftOutWithAWarning(t *testing.T) {
	server := valkeyserver.Start(t)
	launch(t, routefeed.From(feedtest.NewSource(ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))), routefeed.Resolve(decorate),
		routefeed.To(newSink(t, server.URL(), valkeysink.WithItems(new(note)))))
	reader := commandtest.Run(t, readerConfig("url: "+server.URL()))
	reader.Await("b.test")
	assert.Equal(t, 1, strings.Count(reader.Output(), "example.com/note"))
}

func TestFrozenSample(t *testing.T) {
	server := valkeyserver.Start(t)
	text, err := os.ReadFile("../../../valkeystore/testdata/state-v1.json")
	require.NoError(t, err)
	var state map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(text, &state))
	for field, value := range state {
		do(t, server, "HSET", stateKey, field, []byte(value))
	}
	reader := follow(t, server.URL())
	reader.awaitSource("silent")
	reader.awaitRoutes("a.test=web shop.test=web shop.test=web")
	match, ok := reader.table.Lookup(httptest.NewRequest(http.MethodGet, "https://shop.test/cart/1", nil))
	require.True(t, ok)
	assert.Equal(t, "spec.rules[1].matches[0]", match.Route.Field)
	backend, ok := reader.table.Backend(match.Route.Backend(&match.Route.Targets[0]))
	require.True(t, ok)
	assert.Equal(t, "192.0.2.20:8080", backend.Endpoints[0].Address.String())

	var head struct {
		Publisher string
		Commit    int
	}
	require.NoError(t, json.Unmarshal(state["head"], &head))
	next := fmt.Sprintf(`{"format":1,"publisher":"next","commit":1,"follows":"%s/%d","time":0,"lease":10000,"objects":%d,"whole":true,"later":"member"}`,
		head.Publisher, head.Commit, len(state)-2)
	// The state is left as it is, so only the log can tell the reader.
	do(t, server, "XADD", logKey, "*", "head", next, "object:east|networking.k8s.io|Ingress|default|a", "")
	eventually(t, func(c *assert.CollectT) {
		assert.True(c, slices.Contains(reader.history(), "shop.test=web shop.test=web"))
	})
}
