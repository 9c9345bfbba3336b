package admin_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/admin"
)

func ask(h http.Handler, method, path string) string {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(method, path, nil))
	return fmt.Sprint(w.Code, " ", w.Body)
}

func fixed(status sink.Status) func() sink.Status { return func() sink.Status { return status } }

func TestReadiness(t *testing.T) {
	const secret = "dial valkey://user:hunter2@cache: refused"
	type sources = []sink.SourceStatus
	type sinks = []sink.SinkStatus
	for want, status := range map[string]sink.Status{
		"200 ready\n": {Ready: true, Sources: sources{{Name: "kube", Synced: true}}, Sinks: sinks{{Name: "status", LeaderOnly: true}}},

		"503 not ready\nthe feed is not running\n": {Sources: sources{{Name: "kube", Synced: true}}},
		"503 not ready\nwaiting for source kube to list Gateway, Service; it is failing (see the log)\n": {
			Waiting: []string{secret}, Sources: sources{{Name: "kube", Waiting: []string{"Gateway", "Service"}, Error: secret}}, Sinks: sinks{{Name: "table"}},
		},
		"503 not ready\nwaiting for sink table\n": {Sinks: sinks{{Name: "table", Active: true}, {Name: "cache", Active: true, Remote: true}}},
		"200 ready\noptional source west is down, and nothing of it is served (see the log)\n" +
			"optional source east is not complete yet, and nothing of it is served\n": {
			Ready: true, Sources: sources{{Name: "west", Optional: true, Error: secret}, {Name: "east", Optional: true}},
		},
		"200 ready\nsource kube is down, and its last state is served (see the log)\nsink cache is failing (see the log)\n": {
			Ready: true, Sources: sources{{Name: "kube", Synced: true, Error: secret}}, Sinks: sinks{{Name: "cache", Remote: true, Error: secret}},
		},
	} {
		server := admin.New(fixed(status))
		assert.Equal(t, want, ask(server, "GET", "/readyz"))
		assert.Equal(t, "200 ok\n", ask(server, "GET", "/healthz"))
	}
}

func TestNamesStayText(t *testing.T) {
	answer := ask(admin.New(fixed(sink.Status{Sources: []sink.SourceStatus{{Name: "kube\x1b[2J"}}})), "GET", "/readyz")
	assert.Contains(t, answer, "503 not ready\nwaiting for source kube")
	assert.NotContains(t, answer, "\x1b")
}

func TestOnlyReads(t *testing.T) {
	server := admin.New(fixed(sink.Status{}), admin.WithHandler("/page/", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.Method)
	})))
	assert.Equal(t, "200 GET", ask(server, "GET", "/page/1"))
	assert.Equal(t, "200 HEAD", ask(server, "HEAD", "/page/1"))
	assert.Contains(t, ask(server, "GET", "/debug/pprof/"), "404")
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"} {
		assert.Equal(t, "405 this address is read-only\n", ask(server, method, "/page/1"))
	}
}

func TestServeEndsItsStreams(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	ended, served := make(chan struct{}), make(chan error)
	server := admin.New(fixed(sink.Status{}), admin.WithHandler("/stream", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		close(ended)
	})))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() { served <- server.Serve(ctx, listener) }()
	response, err := http.Get("http://" + listener.Addr().String() + "/stream")
	require.NoError(t, err)
	defer response.Body.Close()
	stop()
	require.NoError(t, <-served)
	<-ended
	_, err = listener.Accept()
	assert.ErrorIs(t, err, net.ErrClosed)
}
