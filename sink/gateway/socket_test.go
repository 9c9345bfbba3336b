package gateway_test

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestPortsFollowTheListeners(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(backend(t, "shop"), secret(t, "cert"), gatewayOf("edge", 2001, anyHost), route("shop", "name: edge", "shop"))
	address := r.address("edge")
	steady := dial(t, address, nil)
	change := func(each ...string) {
		t.Helper()
		r.apply(gatewayOf("edge", 2001, listeners(each...)))
		assert.Equal(t, "shop", steady.get("http", "example.com", plain))
	}

	change(httpListener("web", plain, ""), httpListener("more", other, ""))
	assert.Equal(t, "shop", get(t, address, "example.com", other))
	change(httpListener("web", plain, ""), httpsListener("more", other, "", "cert"))
	assert.Equal(t, "shop", dial(t, address, &tls.Config{}).get("https", "example.com", other))
	change(httpListener("renamed", plain, "example.com"))
	assert.Contains(t, get(t, address, "example.com", other), refused)
	assert.EqualValues(t, 1, steady.dials.Load(), "the other port's connection has lasted")

	r.Delete(kinds.Gateway, "default", "edge")
	assert.Contains(t, get(t, address, "example.com", plain), refused)
}

func TestTheGatewaysOfOtherControllersGetNothing(t *testing.T) {
	addresses := loopback(32)
	r := start(t, addresses)
	r.apply(gatewayOf("edge", 2001, anyHost))
	assert.Equal(t, "404", get(t, addresses.Addr(), "example.com", plain))
	r.apply(strings.Replace(gatewayClass, controller, "example.com/another", 1))
	assert.Contains(t, get(t, addresses.Addr(), "example.com", plain), refused)
}

func TestAPortInUseFailsAloneAndIsTriedAgain(t *testing.T) {
	addresses := loopback(32)
	squatter, err := net.Listen("tcp", netip.AddrPortFrom(addresses.Addr(), other).String())
	require.NoError(t, err)
	defer squatter.Close()
	reporter := sink.Reporter(func(context.Context, *sink.Report) error { return nil })
	r := start(t, addresses, routefeed.To(reporter))
	failure := func() (text string) {
		for _, d := range r.Report(kinds.Gateway, "default", "edge").Deliveries {
			text += d.Error
		}
		return text
	}
	r.apply(backend(t, "shop"), route("shop", "name: edge", "shop"),
		gatewayOf("edge", 2001, listeners(httpListener("web", plain, ""), httpListener("taken", other, ""))))
	require.Eventually(t, func() bool { return failure() != "" }, feedtest.Patience, time.Millisecond)
	assert.Contains(t, failure(), ":18081: bind: address already in use; free the port")
	assert.Equal(t, "shop", get(t, addresses.Addr(), "example.com", plain))

	squatter.Close()
	require.Eventually(t, func() bool { return failure() == "" }, feedtest.Patience, time.Millisecond)
	assert.Equal(t, "shop", get(t, addresses.Addr(), "example.com", other))
}

func TestHTTP2WithAndWithoutTLS(t *testing.T) {
	r := start(t, loopback(24))
	r.apply(backend(t, "shop"), secret(t, "cert"), route("shop", "name: edge", "shop"),
		gatewayOf("edge", 2001, listeners(httpListener("web", plain, ""), httpsListener("tls", secure, "", "cert"))))
	c := dial(t, r.address("edge"), &tls.Config{})
	protocols := &http.Protocols{}
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true)
	c.Transport.(*http.Transport).Protocols = protocols
	for scheme, port := range map[string]int{"http": plain, "https": secure} {
		answer, resp := c.exchange(scheme, "example.com", port)
		require.Equal(t, "shop", answer)
		assert.Equal(t, 2, resp.ProtoMajor)
	}
}

// slowBackend answers once release is closed, and says when a request has arrived.
func slowBackend(t *testing.T) (service string, arrived, release chan struct{}) {
	arrived, release = make(chan struct{}, 1), make(chan struct{})
	return serviceFor(t, "slow", httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		select {
		case <-release:
			_, _ = io.WriteString(w, "done")
		case <-r.Context().Done():
		}
	}))), arrived, release
}

func TestAClosedPortFinishesItsRequests(t *testing.T) {
	r := start(t, loopback(24))
	slow, arrived, release := slowBackend(t)
	r.apply(slow, gatewayOf("edge", 2001, anyHost), route("slow", "name: edge", "slow"))
	address, answer := r.address("edge"), make(chan string)
	go func() { answer <- get(t, address, "example.com", plain) }()
	<-arrived

	r.Delete(kinds.Gateway, "default", "edge")
	assert.Contains(t, get(t, address, "example.com", plain), refused)
	r.apply(gatewayOf("edge", 2001, listeners(httpListener("web", plain, "example.org"))))
	assert.Equal(t, "404", get(t, address, "example.com", plain), "the port can be opened again meanwhile")
	close(release)
	assert.Equal(t, "done", <-answer)
}

func TestTheFeedStopsOnceRequestsHaveEnded(t *testing.T) {
	for name, limit := range map[string]time.Duration{"in time": time.Hour, "cut off": time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			addresses := loopback(32)
			slow, arrived, release := slowBackend(t)
			server, err := gateway.New(memory.New(), addresses, gateway.WithDrainTimeout(limit))
			require.NoError(t, err)
			objects := strings.Join([]string{gatewayClass, slow, gatewayOf("edge", 2001, anyHost), route("slow", "name: edge", "slow")}, "\n---\n")
			feed, err := routefeed.New(append(options(server), routefeed.WithLogger(slog.New(slog.DiscardHandler)),
				routefeed.From(manifest.New(manifest.WithReader("test.yaml", strings.NewReader(objects)))))...)
			require.NoError(t, err)
			ctx, stop := context.WithCancel(t.Context())
			defer stop()
			require.NoError(t, feed.Start(ctx))
			answer, stopped := make(chan string, 1), make(chan error, 1)
			go func() { answer <- get(t, addresses.Addr(), "example.com", plain) }()
			<-arrived

			stop()
			go func() { stopped <- feed.Wait() }()
			require.Eventually(t, func() bool {
				conn, err := net.Dial("tcp", netip.AddrPortFrom(addresses.Addr(), plain).String())
				if err == nil {
					conn.Close()
				}
				return err != nil
			}, feedtest.Patience, time.Millisecond)
			if limit == time.Hour {
				assert.Empty(t, stopped)
				close(release)
			}
			require.NoError(t, <-stopped)
			assert.Equal(t, limit == time.Hour, <-answer == "done")
		})
	}
}
