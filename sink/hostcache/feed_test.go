package hostcache_test

import (
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink/hostcache"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
)

// A moodyCache refuses every call the first time that it is made.
type moodyCache struct {
	mu      sync.Mutex
	refused map[string]bool
	entries map[string]string
}

func (c *moodyCache) Set(host, path string, targets []string) error {
	return c.do("set "+host+targets[0], func() { c.entries[host+path] = targets[0] })
}

func (c *moodyCache) Delete(host, path string, _ []string) error {
	return c.do("delete "+host, func() { delete(c.entries, host+path) })
}

func (c *moodyCache) do(call string, apply func()) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.refused[call] {
		c.refused[call] = true
		return errors.New("not now")
	}
	apply()
	return nil
}

func TestFeedRetriesFailedCalls(t *testing.T) {
	cache := &moodyCache{refused: map[string]bool{}, entries: map[string]string{}}
	f := feedtest.Start(t, routefeed.Bare(), routefeed.Adapt(ingress.New()), routefeed.To(hostcache.New(cache)))
	apply := func(name, host string) {
		f.Apply(strings.NewReplacer("NAME", name, "HOST", host).Replace(`
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: default, name: NAME}
spec: {rules: [{host: HOST}], defaultBackend: {service: {name: NAME, port: {number: 80}}}}`))
	}
	await := func(want map[string]string) {
		t.Helper()
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			cache.mu.Lock()
			defer cache.mu.Unlock()
			assert.Equal(t, want, maps.Clone(cache.entries))
		}, feedtest.Patience, 5*time.Millisecond)
	}

	apply("a", "one")
	apply("b", "one")
	await(map[string]string{"one/": "a"})
	apply("a", "two")
	await(map[string]string{"one/": "b", "two/": "a"})
	apply("c", "three") // most likely gone again before its retry
	f.Delete(kinds.Ingress, "default", "c")
	f.Delete(kinds.Ingress, "default", "b")
	await(map[string]string{"two/": "a"})
}
