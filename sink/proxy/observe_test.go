package proxy_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/access"
)

type entries chan access.Entry

func (c entries) Observe(_ context.Context, e *access.Entry) { c <- *e }

func TestEachRequestIsObserved(t *testing.T) {
	meter, seen, arrived := new(access.Meter), make(entries, 1), make(chan bool)
	r := newRig(t, proxy.WithObservers(meter, seen))
	pod := r.pod(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/app/hang":
			arrived <- true
			hang(w, req)
		case "/app/cut":
			_ = http.NewResponseController(w).Flush()
			panic(http.ErrAbortHandler)
		default:
			_, _ = io.Copy(io.Discard, req.Body)
			_, _ = io.WriteString(w, "hi")
		}
	})
	r.service("web", pod)
	r.route("matches: [{path: {value: /app}}], " + toWeb)

	r.do("POST", "/app/%61?q=1", strings.NewReader("hello"), "User-Agent: test")
	e := <-seen
	assert.Equal(t, []any{"POST", "example.com", "/app/a", "q=1", "test", 200, int64(5), int64(2), "app", "default/web:80", pod + ":8080", "127.0.0.1", ""},
		[]any{e.Method, e.Host, e.Path, e.Query, e.UserAgent, e.Status, e.Received, e.Sent, e.Object.Name, e.Backend.String(), e.Endpoint, e.Client.String(), e.Failure})
	series := e.Series

	w := connect(t, r.address, "GET /app/hang HTTP/1.1\r\nHost: example.com\r\n\r\n")
	<-arrived
	w.Close()
	assert.Equal(t, 499, (<-seen).Status)
	connect(t, r.address, "GET /app/cut HTTP/1.1\r\nHost: example.com\r\n\r\n")
	assert.NotEmpty(t, (<-seen).Failure)
	r.get("/none")
	e = <-seen
	assert.Equal(t, []any{404, "/none", access.Series{}}, []any{e.Status, e.Path, e.Series})

	counts := meter.Counts()
	require.Len(t, counts, 2)
	assert.Equal(t, [10]uint64{2: 2, 4: 1}, counts[series].ByClass)
	r.route("backendRefs: [{name: other, port: 80}]")
	assert.NotContains(t, meter.Counts(), series, "a series goes with its route")
}
