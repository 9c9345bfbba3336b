package gateway_test

import (
	"context"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/manifest"
)

func TestNewClientsAreServedDuringTheDrainDelay(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	const delay = time.Second
	addresses := loopback(32)
	server, err := gateway.New(memory.New(), addresses, gateway.WithIngressPorts(plain, secure), gateway.WithDrainDelay(delay))
	require.NoError(t, err)
	onePort := proxy.NewSink(memory.New(), netip.AddrPortFrom(addresses.Addr(), other).String())
	onePort.DrainDelay = delay
	for port, sinks := range map[int][]routefeed.Option{plain: options(server), other: {routefeed.To(onePort)}} {
		objects := strings.Join([]string{ingressClass, backend(t, "web"), ingress("web", 2001, "web.test", "web", "")}, "\n---\n")
		feed, err := routefeed.New(append(sinks, routefeed.WithLogger(slog.New(slog.DiscardHandler)),
			routefeed.From(manifest.New(manifest.WithReader("objects.yaml", strings.NewReader(objects)))))...)
		require.NoError(t, err)
		ctx, stop := context.WithCancel(t.Context())
		require.NoError(t, feed.Start(ctx))
		assert.Equal(t, "web", get(t, addresses.Addr(), "web.test", port))

		stopped := time.Now()
		stop()
		assert.Eventually(t, func() bool { return get(t, addresses.Addr(), "web.test", port) != "web" }, feedtest.Patience, 20*time.Millisecond)
		assert.GreaterOrEqual(t, time.Since(stopped), delay, "the first failure on the port %d", port)
		require.NoError(t, feed.Wait())
	}
}
