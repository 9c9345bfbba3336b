package proxy_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/proxy"
)

type meteredListener struct {
	net.Listener
	read *atomic.Int64
}

type meteredConn struct {
	net.Conn
	read *atomic.Int64
}

func (l meteredListener) Accept() (net.Conn, error) {
	c, err := l.Listener.Accept()
	return meteredConn{c, l.read}, err
}

func (c meteredConn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.read.Add(int64(n))
	return n, err
}

func TestUnreadBodiesOfAllHTTP2ConnectionsAreBounded(t *testing.T) {
	const clients, size, bound = 192, 256 << 10, 32 << 20
	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var read, begun atomic.Int64
	held, release := context.WithCancel(t.Context())
	defer release()
	server := proxy.Server{Logger: quiet, DrainTimeout: time.Millisecond, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/held" {
			begun.Add(1)
			<-held.Done()
		}
		if n, _ := io.Copy(io.Discard, r.Body); n != size {
			w.WriteHeader(http.StatusBadRequest)
		}
	})}
	var serving, uploads sync.WaitGroup
	serving.Go(func() { assert.NoError(t, server.Serve(t.Context(), meteredListener{l, &read})) })
	t.Cleanup(serving.Wait)

	body := make([]byte, size)
	upload := func(client *http.Client, path string) {
		res, err := client.Post("http://"+l.Addr().String()+path, "text/plain", bytes.NewReader(body))
		if assert.NoError(t, err) {
			assert.Equal(t, http.StatusOK, res.StatusCode)
			res.Body.Close()
		}
	}
	for i := range int64(clients) {
		client := newClient(t, true)
		uploads.Go(func() { upload(client, "/held") })
		// In turn, since net/http drops a connection whose first frame it has not got to in two seconds.
		require.Eventually(t, func() bool { return begun.Load() > i }, feedtest.Patience, time.Millisecond)
	}
	require.Eventually(t, func() bool { return read.Load() > bound }, feedtest.Patience, time.Millisecond)
	flowing := newClient(t, true)
	for range 4 { // one whose bodies are read is not held up
		upload(flowing, "/")
	}
	assert.Less(t, read.Load()-4*size, int64(bound+clients*64<<10))
	release()
	uploads.Wait()
}
