package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

func run(ctx context.Context, t *testing.T, args ...string) string {
	r := plugins.Registry()
	assert.NoError(t, register(r))
	var out strings.Builder
	assert.Zero(t, command.Run(ctx, r, args, command.Streams{In: strings.NewReader(""), Out: &out, Err: t.Output()}), "the exit code of %q", args)
	return out.String()
}

func TestSubcommandsKnowThePlugins(t *testing.T) {
	const config = "--config=example/feed.yaml"
	assert.Contains(t, run(t.Context(), t, "plugins"), "Reads Redirects")
	assert.Contains(t, run(t.Context(), t, "routes", config), "*.store.example.com")
	assert.Contains(t, run(t.Context(), t, "match", config, "http://a.b.store.example.com/cart"), "https://shop.example.com/store/cart")
}

func TestRunFollowsTheFiles(t *testing.T) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	dir, address := t.TempDir(), free.Addr().String()
	copyWith := func(name, old, replacement string) {
		text, err := os.ReadFile(filepath.Join("example", name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(string(text), old, replacement)), 0o600))
	}
	await := func(want string) {
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			reply, err := dns.Exchange(new(dns.Msg).SetQuestion("www.store.example.com.", dns.TypeA), address)
			require.NoError(t, err)
			assert.Contains(t, fmt.Sprint(reply.Answer), want)
		}, time.Minute, 10*time.Millisecond)
	}
	copyWith("feed.yaml", "127.0.0.1:15353", address)
	copyWith("manifests.yaml", "", "")
	done := make(chan string)
	go func() { done <- run(t.Context(), t, "run", "--config", filepath.Join(dir, "feed.yaml")) }()
	t.Cleanup(func() { <-done })

	await("192.0.2.1")
	copyWith("manifests.yaml", "192.0.2.1", "192.0.2.2")
	await("192.0.2.2")
}
