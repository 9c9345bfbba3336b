package testcluster

import (
	"context"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

// A Relay stands between a client and the server, so that a test can cut that
// one client off.
type Relay struct {
	// Config is the config to give to the code under test.
	Config *rest.Config

	mu   sync.Mutex
	link context.Context // ends when the relay is cut
	cut  context.CancelFunc
}

// NewRelay starts a TCP relay on loopback to the server of config.
func NewRelay(t testing.TB, config *rest.Config) *Relay {
	t.Helper()
	server, err := url.Parse(config.Host)
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)

	r := &Relay{Config: rest.CopyConfig(config)}
	r.Config.Host = server.Scheme + "://" + listener.Addr().String()
	r.Restore()
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { r.forward(conn, server.Host) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		r.Cut()
		running.Wait()
	})
	return r
}

// Cut closes every connection, and each new one until [Relay.Restore].
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
}

// Restore lets connections through again.
func (r *Relay) Restore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.link == nil || r.link.Err() != nil {
		r.link, r.cut = context.WithCancel(context.Background())
	}
}

func (r *Relay) forward(client net.Conn, address string) {
	r.mu.Lock()
	link := r.link
	r.mu.Unlock()

	server, err := new(net.Dialer).DialContext(link, "tcp", address)
	if err != nil {
		client.Close()
		return
	}
	hangUp := func() {
		client.Close()
		server.Close()
	}
	defer context.AfterFunc(link, hangUp)()
	pipe := func(to, from net.Conn) {
		_, _ = io.Copy(untilCut{link, to}, from) // either end may hang up
		hangUp()
	}
	var upstream sync.WaitGroup
	upstream.Go(func() { pipe(server, client) })
	pipe(client, server)
	upstream.Wait()
}

// untilCut makes sure that no byte passes once Cut has returned.
type untilCut struct {
	link context.Context
	to   io.Writer
}

func (w untilCut) Write(p []byte) (int, error) {
	if err := w.link.Err(); err != nil {
		return 0, err
	}
	return w.to.Write(p)
}
