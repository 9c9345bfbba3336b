package externallogin

import (
	"crypto/sha256"
	"regexp"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// How many answers one policy keeps, and how large each may be.
const (
	maxCached     = 4096
	maxCachedSize = 8 << 10
)

// A cache keeps a login server's answers. A nil one keeps none.
type cache struct {
	key     text
	seconds map[int]int
	entries *lru.Cache[[sha256.Size]byte, cached]
}

type cached struct {
	*answer
	until time.Time
}

func newCache(p *policy.Cache) *cache {
	if p == nil {
		return nil
	}
	entries, _ := lru.New[[sha256.Size]byte, cached](maxCached) // fails only for a size below 1
	return &cache{p.Key.Compile(), p.Seconds, entries}
}

var forbidsCaching = regexp.MustCompile(`(?i)no-store|no-cache|private|max-age=0\b`)

func (c *cache) get(call *handler.Call, ask func() (*answer, error)) (*answer, error) {
	if c == nil {
		return ask()
	}
	// A login for one host or route says nothing about another.
	key := sha256.Sum256([]byte(source.JoinID(call.Request.Hostname(), call.Route.ItemID(), c.key(call.Route, call.Request))))
	if known, ok := c.entries.Get(key); ok && time.Now().Before(known.until) {
		return known.answer, nil
	}
	a, err := ask()
	if err != nil {
		return nil, err
	}
	seconds, listed := c.seconds[a.status]
	if !listed {
		seconds = c.seconds[0]
	}
	if seconds > 0 && a.size() <= maxCachedSize && a.header["Set-Cookie"] == nil && !forbidsCaching.MatchString(strings.Join(a.header["Cache-Control"], ",")) {
		c.entries.Add(key, cached{a, time.Now().Add(time.Duration(seconds) * time.Second)})
	}
	return a, nil
}

func (a *answer) size() int {
	n := len(a.body)
	for name, values := range a.header {
		n += len(name) + len(strings.Join(values, ""))
	}
	return n
}
