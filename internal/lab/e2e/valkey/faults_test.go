package valkey

import (
	"errors"
	"fmt"
	"regexp"
	"syscall"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/lab/valkeyserver"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/testcluster"
	"github.com/routefeed/routefeed/sink"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
)

const (
	both   = "a.test=web b.test=web"
	fieldA = "object:east|networking.k8s.io|Ingress|default|a"
)

// A scene is a publisher and a reader, each behind a relay, that agree on two routes.
type scene struct {
	*testing.T
	server                *valkeyserver.Server
	publisher             publisher
	reader                *node
	toPublisher, toReader *testcluster.Relay
}

func newScene(t *testing.T) *scene {
	t.Parallel()
	s := &scene{T: t, server: valkeyserver.Start(t)}
	var url string
	s.toPublisher, url = relayTo(t, s.server)
	s.publisher = publish(t, newSink(t, url), ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))
	s.toReader, url = relayTo(t, s.server)
	s.reader = follow(t, url)
	s.reader.await(both)
	return s
}

func (s *scene) do(command string, args ...any) any { return do(s.T, s.server, command, args...) }

func (s *scene) awaitStored(text string) {
	s.Helper()
	eventually(s.T, func(c *assert.CollectT) {
		stored, err := records(s.server, stateKey)
		require.NoError(c, err)
		assert.Contains(c, fmt.Sprint(stored), text)
	})
}

// loads counts how often anyone has read the whole state, apart from awaitStored.
func (s *scene) loads() string {
	stats, err := redis.String(s.server.Do("INFO", "commandstats"))
	require.NoError(s, err)
	return regexp.MustCompile(`xrevrange:calls=(\d+)`).FindStringSubmatch(stats)[1]
}

func TestLossOfTheStoreIsNotALossOfRoutes(t *testing.T) {
	for name, loss := range map[string]struct {
		cause   func(*scene)
		trouble string
	}{
		"flush":          {func(s *scene) { s.do("FLUSHALL") }, "not published"},
		"loss of a hash": {func(s *scene) { s.do("DEL", stateKey) }, "not published"},
		"loss of a head": {func(s *scene) { s.do("HDEL", stateKey, "head") }, "not published"},
		"restart": {func(s *scene) {
			s.server.Kill()
			s.reader.awaitSource(".")
			require.NoError(s, s.server.Restart())
		}, "not published"},
		"eviction": {func(s *scene) {
			s.do("CONFIG", "SET", "maxmemory-policy", "allkeys-random", "maxmemory", "1")
			eventually(s.T, func(c *assert.CollectT) { assert.Zero(c, s.do("DBSIZE")) })
			s.do("CONFIG", "SET", "maxmemory", "0")
		}, "not published"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.toPublisher.Cut()
			loss.cause(s)
			s.reader.awaitSource(loss.trouble)
			late := follow(t, s.server.URL())
			late.awaitSource(loss.trouble)
			assert.False(t, late.feed.Status().Ready)
			assert.True(t, s.reader.feed.Status().Ready)

			s.toPublisher.Restore()
			late.await(both)
			s.publisher.Send(remove("b"))
			for _, reader := range []*node{s.reader, late} {
				reader.await("a.test=web")
				assert.Equal(t, []string{both, "a.test=web"}, reader.history())
			}
		})
	}
}

func TestIdlePublisherMendsTheStore(t *testing.T) {
	s := newScene(t)
	for _, damage := range [][]any{{"FLUSHALL"}, {"DEL", stateKey}, {"DEL", logKey}, {"HDEL", stateKey, fieldA}} {
		s.do(damage[0].(string), damage[1:]...)
		s.awaitStored("a.test")
		follow(t, s.server.URL()).await(both)
	}
	s.publisher.Send(remove("b"))
	s.reader.await("a.test=web")
	assert.Equal(t, []string{both, "a.test=web"}, s.reader.history())
}

func TestReaderCatchesUpFromTheLog(t *testing.T) {
	s := newScene(t)
	loads := s.loads()
	s.toReader.Cut()
	s.publisher.Send(remove("b"), ingress("c", "web", "c.test"))
	s.awaitStored("c.test")
	s.reader.awaitSource(".")
	s.toReader.Restore()
	s.reader.await("a.test=web c.test=web")
	assert.Equal(t, loads, s.loads())
}

func TestReaderNoticesAMissedMessage(t *testing.T) {
	for name, lose := range map[string][]any{"trimmed": {"XTRIM", logKey, "MAXLEN", 0}, "evicted": {"DEL", logKey}} {
		for _, later := range []bool{true, false} {
			t.Run(fmt.Sprint(name, ", more entries ", later), func(t *testing.T) {
				s := newScene(t)
				s.toReader.Cut()
				s.publisher.Send(remove("b"), ingress("c", "web", "c.test"))
				s.awaitStored("c.test")
				if !later {
					s.publisher.stop()
				}
				s.do(lose[0].(string), lose[1:]...)
				s.toReader.Restore()
				s.reader.awaitRoutes("a.test=web c.test=web")
				assert.Equal(t, []string{both, "a.test=web c.test=web"}, s.reader.history())
			})
		}
	}
}

func TestReaderDoesNotGoBackWithTheServer(t *testing.T) {
	for _, newPublisher := range []bool{false, true} {
		t.Run(fmt.Sprint("new publisher ", newPublisher), func(t *testing.T) {
			s := newScene(t)
			s.do("SAVE")
			if newPublisher {
				s.publisher.stop()
				s.publisher = publish(t, newSink(t, s.toPublisher.Config.Host), ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))
			}
			s.publisher.Send(remove("b"), ingress("c", "web", "c.test"))
			s.reader.await("a.test=web c.test=web")
			s.toPublisher.Cut()
			s.server.Kill()
			require.NoError(t, s.server.Restart())
			s.reader.awaitSource("older state")
			s.toPublisher.Restore()
			s.reader.await("a.test=web c.test=web")
			assert.Equal(t, []string{both, "a.test=web c.test=web"}, s.reader.history())
			follow(t, s.server.URL()).await("a.test=web c.test=web")
		})
	}
}

func TestPartOfAStateIsNotBelieved(t *testing.T) {
	s := newScene(t)
	s.publisher.stop()
	s.do("HDEL", stateKey, fieldA)
	late := follow(t, s.server.URL())
	late.awaitSource("a part of it is missing")
	assert.Empty(t, late.history())
	publish(t, newSink(t, s.server.URL()), ingress("a", "web", "a.test"))
	late.await("a.test=web")
	s.reader.await("a.test=web")
}

func TestBrokenRecordCostsOnlyItsObject(t *testing.T) {
	s := newScene(t)
	s.publisher.stop()
	s.do("HSET", stateKey, fieldA, `{"origin": 7}`)
	late := follow(t, s.server.URL())
	late.awaitRoutes("b.test=web")
	invalid := sink.FindingCount{Code: source.CodeInvalid, Severity: source.Error, Count: 1}
	assert.Contains(t, late.feed.Status().Findings, invalid)

	publish(t, newSink(t, s.server.URL()), ingress("a", "web", "a.test"), ingress("b", "web", "b.test"))
	late.await(both)
	assert.NotContains(t, late.feed.Status().Findings, invalid)
	assert.Equal(t, []string{both}, s.reader.history())
}

func TestFullServerRefusesAWholeCommit(t *testing.T) {
	s := newScene(t)
	s.do("CONFIG", "SET", "maxmemory", "1")
	s.publisher.Send(remove("b"), ingress("c", "web", "c.test"))
	s.publisher.awaitSink("OOM")
	s.reader.awaitSource(".")
	s.awaitStored("b.test")
	s.do("ACL", "SETUSER", "default", "-multi") // as a full Redis 7.0 does
	follow(t, s.server.URL()).awaitRoutes(both)
	s.do("ACL", "SETUSER", "default", "+multi")
	s.do("CONFIG", "SET", "maxmemory", "0")
	s.reader.await("a.test=web c.test=web")
	assert.Equal(t, []string{both, "a.test=web c.test=web"}, s.reader.history())
}

func TestServerThatHangsIsNoticed(t *testing.T) {
	s := newScene(t)
	require.NoError(t, s.server.Signal(syscall.SIGSTOP))
	s.publisher.Send(remove("b"))
	s.reader.awaitSource("timeout")
	require.NoError(t, s.server.Signal(syscall.SIGCONT))
	s.reader.await("a.test=web")
}

func TestOtherFormatsAreNeitherReadNorOverwritten(t *testing.T) {
	const newer = `{"format":2,"publisher":{"another":"shape"}}`
	for name, c := range map[string]struct {
		write   []any
		message string
	}{
		"newer":        {[]any{"HSET", stateKey, "head", newer}, `feed "default" at .*format 2.*knows format 1; upgrade`},
		"foreign head": {[]any{"HSET", stateKey, "head", "mine"}, "routefeed has not written"},
		"foreign key":  {[]any{"SET", stateKey, "mine"}, "routefeed has not written"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			s.do(c.write[0].(string), c.write[1:]...)
			before := s.do("DUMP", stateKey)
			s.publisher.awaitSink(c.message)
			s.reader.awaitSource(c.message)
			assert.Equal(t, []string{both}, s.reader.history())
			late := follow(t, s.server.URL())
			late.awaitSource(c.message)
			assert.Regexp(t, c.message, late.feed.Wait())
			s.publisher.stop()
			assert.Equal(t, before, s.do("DUMP", stateKey))
		})
	}
}

func TestSourceThatIsDownIsNotPruned(t *testing.T) {
	for _, flush := range []bool{false, true} {
		t.Run(fmt.Sprint("flush ", flush), func(t *testing.T) {
			t.Parallel()
			server := valkeyserver.Start(t)
			start := func(east string, west source.Source) *node {
				return launch(t, routefeed.From(feedtest.NewSource(ingress(east, "east", east+".test")), routefeed.Named("east")),
					routefeed.From(west, routefeed.Named("west"), routefeed.Optional()), routefeed.To(newSink(t, server.URL())))
			}
			first := start("a", feedtest.NewSource(ingress("x", "west", "x.test"), ingress("y", "west", "y.test")))
			reader := follow(t, server.URL())
			reader.await("a.test=east x.test=west y.test=west")
			first.stop()
			if flush {
				do(t, server, "FLUSHALL")
			}

			later := feedtest.NewSource(ingress("x", "west", "x.test"))
			gate := make(chan struct{})
			start("b", feedtest.Gated(later, gate))
			reader.awaitSource(`out of touch with the sources \["west"\]`)
			if !flush {
				follow(t, server.URL()).awaitRoutes("b.test=east x.test=west y.test=west")
			}
			reader.awaitRoutes("b.test=east x.test=west y.test=west")
			close(gate)
			reader.await("b.test=east x.test=west")
			assert.Len(t, reader.history(), 3)

			later.Send(source.Health(errors.New("down again")))
			reader.awaitSource("west")
			later.Send(source.Health(nil))
			reader.await("b.test=east x.test=west")
		})
	}
}

func TestTakeOverPrunesAnotherSource(t *testing.T) {
	s := newScene(t)
	s.publisher.stop()
	launch(t, routefeed.From(feedtest.NewSource(ingress("a", "new", "a.test")), routefeed.Named("renamed")), routefeed.To(newSink(t, s.server.URL(), valkeysink.WithTakeOver())))
	s.reader.await("a.test=new")
	assert.Equal(t, []string{both, "a.test=new"}, s.reader.history())
}

func TestSecondPublisherWaitsForTheFirstToStop(t *testing.T) {
	t.Parallel()
	server := valkeyserver.Start(t)
	// The lease outlasts the test, so only a release can end it.
	first := publish(t, newSink(t, server.URL(), valkeysink.WithHeartbeat(time.Hour)), ingress("a", "first", "a.test"))
	reader := follow(t, server.URL())
	reader.await("a.test=first")
	publish(t, newSink(t, server.URL()), ingress("a", "second", "a.test")).awaitSink("another publisher holds it")
	first.Send(ingress("a", "still", "a.test"))
	reader.await("a.test=still")
	first.stop()
	reader.await("a.test=second")
	assert.Equal(t, []string{"a.test=first", "a.test=still", "a.test=second"}, reader.history())
}

func TestLargeCommitArrivesAsOneStep(t *testing.T) {
	s := newScene(t)
	const n = 1100 // more than one command takes
	s.publisher.Send(append(many(n, "web"), remove("a"), remove("b"))...)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, s.reader.history(), 2) })
	assert.Equal(t, n, s.reader.table.Len())
	assert.Equal(t, int64(n+1), s.do("HLEN", stateKey))
}

func TestNewPublisherTrimsTheLog(t *testing.T) {
	s := newScene(t)
	s.publisher.stop()
	publish(t, newSink(t, s.server.URL(), valkeysink.WithHeartbeat(time.Hour)), ingress("a", "web", "a.test"))
	s.reader.await("a.test=web")
	assert.NotContains(t, fmt.Sprintf("%s", s.do("XRANGE", logKey, "-", "+")), "b.test")
}
