package edge_test

import (
	"net"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink/proxy/edge"
)

func limitMemory(t *testing.T, bytes int64) {
	before := debug.SetMemoryLimit(bytes)
	t.Cleanup(func() { debug.SetMemoryLimit(before) })
}

func fill(g *edge.Gate) int {
	for g.Enter(1) {
	}
	return g.Load().Requests
}

func TestWithoutAMemoryLimitTheGateFillsUp(t *testing.T) {
	var g edge.Gate
	g.Writing(edge.DefaultMaxRequests)
	assert.Equal(t, edge.DefaultMaxRequests, fill(&g))
	assert.Zero(t, g.Load().RefusedForMemory)
}

func TestRequestsThatHaveNotBlockedMakeRoomForMore(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	limitMemory(t, 640<<20) // of which 512 MiB count, or 2,048 blocked writes
	var g edge.Gate
	assert.InDelta(t, 256+2048, fill(&g), 100)
	assert.EqualValues(t, 1, g.Load().RefusedForMemory)
	assert.True(t, g.Hogs(2000))
	assert.False(t, g.Hogs(1000))
	assert.Eventually(t, func() bool { return fill(&g) == edge.DefaultMaxRequests }, time.Minute, 50*time.Millisecond)
}

func TestBlockedWritesCloseTheGateDownToItsFloor(t *testing.T) {
	limitMemory(t, 640<<20)
	g := edge.Gate{MaxConnections: 320}
	g.Writing(2048)
	assert.Equal(t, edge.DefaultMaxRequests/16, fill(&g))

	l, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer l.Close()
	go func() {
		gated := g.Listener(l)
		for c, err := gated.Accept(); err == nil; c, err = gated.Accept() {
			defer c.Close()
		}
	}()
	for range 25 {
		c, err := net.Dial("tcp", l.Addr().String())
		require.NoError(t, err)
		defer c.Close()
	}
	assert.Eventually(t, func() bool { return g.Load().RefusedConnections == 25-320/16 }, time.Minute, time.Millisecond)

	g.Writing(-2048)
	assert.True(t, g.Enter(1))
}
