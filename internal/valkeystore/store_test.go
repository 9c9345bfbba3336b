package valkeystore

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func TestURLs(t *testing.T) {
	for url, want := range map[string]string{
		"valkey://a.test":       "a.test:6379 0 false",
		"REDIS://a.test:1/":     "a.test:1 0 false",
		"valkeys://[::1]/15":    "[::1]:6379 15 true",
		"rediss://a.test:6380/": "a.test:6380 0 true",
	} {
		s, err := New(url, Config{})
		require.NoError(t, err)
		assert.Equal(t, want, fmt.Sprint(s.address, " ", s.database, " ", s.config.TLS != nil))
	}
	for _, url := range []string{"", "hush:6379", "http://hush", "valkey://", "valkey://a:hush", "valkey://hush:99999", "valkey://a/hush",
		"valkey://hush/-1", "valkey://a?password=hush", "valkey://:hush@a", "valkey://a:1/hush@b"} {
		_, err := New(url, Config{})
		require.ErrorContains(t, err, "url: ", url)
		assert.NotContains(t, err.Error(), "hush")
	}
}

type impostor struct{ source.Entry }

func TestBadFeedsAndItemsAreRefused(t *testing.T) {
	for _, feed := range []string{"a}:log", "a:b", "A", "*", " "} {
		_, err := New("valkey://a.test", Config{Feed: feed})
		assert.ErrorContains(t, err, "feed: ")
	}
	for _, item := range []source.Item{nil, &sink.Report{}, &impostor{}} {
		_, err := New("valkey://a.test", Config{Items: []source.Item{item}})
		assert.ErrorContains(t, err, "items: ")
	}
}

func TestLeaseEndsAlsoIfTheClockGoesBack(t *testing.T) {
	head := &Head{Time: 50_000, Lease: 10_000}
	for second, want := range map[int64]bool{39: true, 49: false, 60: false, 61: true} {
		assert.Equal(t, want, head.Expired(time.Unix(second, 0)), second)
	}
}
