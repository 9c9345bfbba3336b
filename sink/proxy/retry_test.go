package proxy_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/reach"
)

// flaky fails as often as left says, and then echoes.
func flaky(left *atomic.Int64, fail http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if left.Add(-1) >= 0 {
			fail(w, r)
		} else {
			echo("web")(w, r)
		}
	}
}

func failWith(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.WriteHeader(status)
	}
}

func reset(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	panic(http.ErrAbortHandler)
}

func TestRetriesOfARoute(t *testing.T) {
	for name, c := range map[string]struct {
		fail     http.HandlerFunc
		failures int64
		body     string
		status   int
	}{
		"within the attempts": {failWith(500), 2, "hello", 200},
		"beyond the attempts": {failWith(500), 3, "hello", 500},
		"another status":      {failWith(503), 1, "hello", 503},
		"a reset":             {reset, 2, "hello", 200},
		"a body that is lost": {failWith(500), 1, "more than the buffer holds", 500},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, proxy.WithBodyBuffer(10))
			var left atomic.Int64
			r.service("web", r.pod(flaky(&left, c.fail)))
			r.route(toWeb + ", retry: {codes: [500], attempts: 2, backoff: 5ms}")
			for _, body := range []io.Reader{strings.NewReader(c.body), io.MultiReader(strings.NewReader(c.body))} {
				left.Store(c.failures)
				start := time.Now()
				a := r.do("POST", "/", body)
				require.Equal(t, c.status, a.status)
				if a.status == 200 {
					assert.Equal(t, c.body, a.seen.Body)
					assert.GreaterOrEqual(t, time.Since(start), 10*time.Millisecond)
				}
			}
		})
	}
}

func TestBackendTimeoutIsRetriedAndRequestTimeoutIsFinal(t *testing.T) {
	r := newRig(t)
	var tries atomic.Int64
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		if tries.Add(1) == 1 || req.URL.Path == "/hang" {
			hang(w, req)
		}
	}))
	r.route(toWeb + ", retry: {attempts: 100}, timeouts: {backendRequest: 200ms}")
	assert.Equal(t, 200, r.get("/").status)
	r.route(toWeb + ", retry: {attempts: 100, backoff: 1h}, timeouts: {request: 50ms, backendRequest: 10ms}")
	assert.Equal(t, 504, r.get("/hang").status)
}

func TestRetryWhileTheClientIsStillSending(t *testing.T) {
	r := newRig(t)
	var left atomic.Int64
	left.Store(1)
	body, send := io.Pipe()
	r.serviceOf("kubernetes.io/h2c", "web", r.pod(func(w http.ResponseWriter, req *http.Request) {
		start := make([]byte, 3)
		_, _ = io.ReadFull(req.Body, start)
		if left.Add(-1) >= 0 {
			w.WriteHeader(500)
			return
		}
		_, _ = io.WriteString(send, "two") // only once the start has been replayed
		send.Close()
		rest, _ := io.ReadAll(req.Body)
		_, _ = w.Write(append(start, rest...))
	}))
	r.route(toWeb + ", retry: {codes: [500]}")
	go func() { _, _ = io.WriteString(send, "one") }()
	assert.Equal(t, "onetwo", r.do("POST", "/", body).text)
}

func TestAnotherEndpointIsTriedIfOneRefusesToConnect(t *testing.T) {
	r := newRig(t, proxy.WithBodyBuffer(1))
	r.service("web", r.deadPod(), r.pod(echo("web")), r.deadPod())
	r.route(toWeb)
	for range 6 {
		assert.Equal(t, "hello", r.do("POST", "/", strings.NewReader("hello")).seen.Body)
	}
}

func TestRetriesOfAPolicy(t *testing.T) {
	r := newRig(t)
	r.governed(reach.Policy{Retries: new(0)}, r.deadPod(), r.pod(echo("web")))
	assert.Equal(t, map[string]int{"web": 2, "502": 2}, r.tally(4, "/"))

	r = newRig(t)
	r.governed(reach.Policy{Retries: new(1)}, r.pod(reset), r.pod(echo("web")))
	assert.Equal(t, map[string]int{"web": 4}, r.tally(4, "/"))
	post := func() int { return r.do("POST", "/", strings.NewReader("pay")).status }
	assert.ElementsMatch(t, []int{200, 502}, []int{post(), post()}, "a POST that may have had its effect is not repeated")
}

func TestTimeoutsOfAPolicy(t *testing.T) {
	short, long := 50*time.Millisecond, time.Hour
	t.Run("read", func(t *testing.T) {
		r := newRig(t)
		r.governed(reach.Policy{Timeouts: reach.Timeouts{Connect: long, Send: long, Read: short}}, r.pod(func(w http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/half" {
				_, _ = io.WriteString(w, "half")
				_ = http.NewResponseController(w).Flush()
			}
			hang(w, req)
		}))
		assert.Equal(t, 504, r.get("/").status)
		for status := 504; status == 504; { // on a slow machine, the header is late too
			res, err := r.client.Do(r.request("GET", "/half", nil))
			require.NoError(t, err)
			_, err = io.ReadAll(res.Body)
			res.Body.Close()
			if status = res.StatusCode; status != 504 {
				assert.ErrorIs(t, err, io.ErrUnexpectedEOF, "a body that is cut short does not look whole")
			}
		}
	})
	t.Run("send", func(t *testing.T) {
		r, release := newRig(t), make(chan struct{})
		defer close(release)
		r.governed(reach.Policy{Timeouts: reach.Timeouts{Connect: long, Send: short, Read: long}}, r.pod(func(http.ResponseWriter, *http.Request) { <-release }))
		r.client = newClient(t, true)
		assert.Equal(t, 504, r.do("POST", "/", zeros{}).status)
	})
	t.Run("connect", func(t *testing.T) {
		r := newRig(t)
		silent := r.deadPod()
		r.pods.Store(silent+":8080", "")
		r.governed(reach.Policy{Timeouts: reach.Timeouts{Connect: short, Send: long, Read: long}}, silent)
		assert.Equal(t, 504, r.get("/").status)
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
