package admin

import (
	"net"
	"net/http"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/internal/descriptors"
)

// A crowd bounds a server's connections. A newcomer, which may be a probe, always
// gets in: the one that has waited longest for a request goes, or else the oldest.
type crowd struct {
	limit int

	mu      sync.Mutex
	members []member // by their latest change
}

type member struct {
	net.Conn
	busy bool
}

// newCrowd keeps within the descriptors that the proxy leaves in reserve.
func newCrowd() *crowd {
	n := descriptors.Limit()
	return &crowd{limit: max(min(n/16, 64), min(n/256, 1024), 2)}
}

// changed is an [http.Server.ConnState].
func (c *crowd) changed(conn net.Conn, state http.ConnState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.members = slices.DeleteFunc(c.members, func(m member) bool { return m.Conn == conn })
	if state == http.StateClosed || state == http.StateHijacked {
		return
	}
	if state == http.StateNew && len(c.members) >= c.limit {
		i := max(slices.IndexFunc(c.members, func(m member) bool { return !m.busy }), 0)
		_ = c.members[i].Close()
		c.members = slices.Delete(c.members, i, i+1)
	}
	c.members = append(c.members, member{conn, state == http.StateActive})
}
