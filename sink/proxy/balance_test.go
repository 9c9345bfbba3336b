package proxy_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/reach"
)

func TestRoundRobinOverReadyEndpoints(t *testing.T) {
	r := newRig(t)
	r.service("web", r.pod(echo("a")), r.pod(echo("b")), unready(r.pod(echo("c"))))
	r.route(toWeb)
	assert.Equal(t, map[string]int{"a": 3, "b": 3}, r.tally(6, "/"))
}

func TestLeastConnectionsAvoidsABusyEndpoint(t *testing.T) {
	r := newRig(t)
	busy, release := make(chan string), make(chan struct{})
	pod := func(name string) string {
		return r.pod(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/slow" {
				_ = http.NewResponseController(w).Flush() // the load lasts as long as the body
				busy <- name
				<-release
			}
			echo(name)(w, req)
		})
	}
	r.governed(reach.Policy{Balancer: reach.LeastConnections}, pod("a"), pod("b"))
	var slow sync.WaitGroup
	slow.Go(func() { r.get("/slow") })
	free := map[string]string{"a": "b", "b": "a"}[<-busy]
	assert.Equal(t, map[string]int{free: 6}, r.tally(6, "/"))
	close(release)
	slow.Wait()
	assert.Len(t, r.tally(6, "/"), 2)
}

func TestConsistentHashing(t *testing.T) {
	byQuery := func(key string) (string, string) { return "/?user=" + key, "X-Other: 1" }
	for hash, request := range map[reach.Hash]func(key string) (path, header string){
		{On: reach.HashHeader, Key: "x-user"}:               func(key string) (string, string) { return "/", "X-User: " + key },
		{On: reach.HashCookie, Key: "user"}:                 func(key string) (string, string) { return "/", "Cookie: user=" + key },
		{On: reach.HashVariable, Key: "uri"}:                func(key string) (string, string) { return "/" + key, "X-Other: 1" },
		{On: reach.HashVariable, Key: "arg_user"}:           byQuery,
		{On: reach.HashVariables, Key: "$host$request_uri"}: byQuery,
	} {
		r := newRig(t)
		pods := []string{r.pod(echo("a")), r.pod(echo("b")), r.pod(echo("c"))}
		r.governed(reach.Policy{Balancer: reach.ConsistentHash, Hash: hash}, pods...)
		podOf := func(key int) string {
			path, header := request(fmt.Sprint(key))
			return r.get(path, header).seen.Pod
		}
		before, shares := map[int]string{}, map[string]int{}
		for key := range 40 {
			before[key] = podOf(key)
			shares[before[key]]++
		}
		assert.Len(t, shares, 3, hash)
		r.service("web", pods[:2]...)
		for key, pod := range before {
			if pod != "c" {
				assert.Equal(t, pod, podOf(key), "only the keys of the endpoint that left may move")
			}
		}
		assert.Empty(t, r.Findings())
	}
}

func TestPassiveCheckEjectsAnEndpoint(t *testing.T) {
	r := newRig(t)
	good, bad := r.pod(echo("good")), r.pod(failWith(500))
	r.governed(reach.Policy{
		Active:  &reach.ActiveCheck{Unhealthy: reach.Unhealthy{Interval: time.Hour}},
		Passive: &reach.PassiveCheck{Unhealthy: reach.Unhealthy{HTTPFailures: 2}},
	}, good, bad)
	assert.Equal(t, map[string]int{"good": 8, "500": 2}, r.tally(10, "/"))
	r.service("web", good, bad, r.pod(echo("new")))
	assert.Equal(t, map[string]int{"good": 2, "new": 2}, r.tally(4, "/"), "the verdict outlives a change of the backend")
	r.service("web", bad)
	assert.Equal(t, map[string]int{"500": 2}, r.tally(2, "/"), "the last endpoint is still tried")
}

func TestAnEjectedEndpointComesBack(t *testing.T) {
	r := newRig(t)
	var left atomic.Int64
	left.Store(1)
	r.governed(reach.Policy{
		Active:  &reach.ActiveCheck{Unhealthy: reach.Unhealthy{Interval: 50 * time.Millisecond}},
		Passive: &reach.PassiveCheck{Unhealthy: reach.Unhealthy{TCPFailures: 1}},
	}, r.pod(echo("good")), r.pod(flaky(&left, reset)))
	require.Equal(t, 1, r.tally(2, "/")["502"])
	require.Eventually(t, func() bool { return r.get("/").seen.Pod == "web" }, feedtest.Patience, time.Millisecond)
}

func TestPassHost(t *testing.T) {
	r := newRig(t)
	r.governed(reach.Policy{PassHost: reach.HostRewritten, Host: "inner.example.com"}, r.pod(echo("web")))
	assert.Equal(t, "inner.example.com", r.get("/").seen.Host)
}

func TestWhatTheProxyLacksIsReported(t *testing.T) {
	for text, policy := range map[string]reach.Policy{
		"the balancer ewma":      {Balancer: reach.LeastLatency},
		"active health checks":   {Active: &reach.ActiveCheck{}},
		"a hash on the consumer": {Balancer: reach.ConsistentHash, Hash: reach.Hash{On: reach.HashConsumer}},
		"the variable hostname":  {Balancer: reach.ConsistentHash, Hash: reach.Hash{On: reach.HashVariables, Key: "$uri$hostname"}},
		"the scheme udp":         {Scheme: reach.UDP},
	} {
		r := newRig(t)
		r.governed(policy, r.pod(echo("a")), r.pod(echo("b")))
		findings := r.Findings()
		require.Len(t, findings, 1, text)
		assert.Contains(t, findings[0].String(), text)
		assert.Equal(t, findings[0].Severity == source.Error, r.get("/").status != 200, text)
	}
}
