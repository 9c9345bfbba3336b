package h2

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/routefeed/routefeed/sink/proxy/internal/link"
)

// A server has the connections to one address, and is forgotten with the last.
type server struct {
	conns []*conn
	dials []*dial
	// limit is how many streams the latest connection has allowed, or 0.
	limit     int
	onlyHTTP1 bool
}

// A dial is shared by as many requests as its connection is expected to carry.
type dial struct {
	waiting int
	// first, if not nil, hands one request the connection before its limit is known.
	// That saves a round trip, and any limit that is of use allows one stream.
	first chan *conn
	done  chan struct{}
	conn  *conn
	err   error
}

// offer reports whether a request has taken the connection for its first stream.
func (d *dial) offer(ctx context.Context, k *conn) bool {
	if d.first == nil {
		return false
	}
	select {
	case d.first <- k:
		return true
	case <-ctx.Done():
		return false
	}
}

// wait returns why the dial has failed, or nil.
func (d *dial) wait(ctx context.Context) error {
	select {
	case <-d.done:
		return d.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// take reserves a stream. The connection is a kept one unless the request has waited for it.
func (c *Client) take(ctx context.Context, address string) (_ *conn, kept bool, _ error) {
	for ctx.Err() == nil {
		k, d, err := c.reserve(ctx, address)
		if d == nil {
			return k, true, err
		}
		select {
		case <-ctx.Done():
		case k := <-d.first:
			return k, false, nil
		case <-d.done:
			if d.err != nil || d.conn.streams.Reserve() == nil {
				return d.conn, false, d.err
			}
		}
	}
	return nil, false, context.Cause(ctx)
}

// reserve returns a connection with a stream reserved, or else a dial to wait for.
func (c *Client) reserve(ctx context.Context, address string) (*conn, *dial, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.servers[address]
	if s == nil {
		s = new(server)
		c.servers[address] = s
	}
	for _, k := range s.conns {
		if k.streams.Reserve() == nil {
			return k, nil, nil
		}
	}
	if s.onlyHTTP1 {
		return nil, nil, errOnlyHTTP1
	}
	if n := len(s.dials); n == 0 || s.limit > 0 && s.dials[n-1].waiting >= s.limit {
		s.dials = append(s.dials, &dial{done: make(chan struct{})})
		if s.limit == 0 {
			s.dials[n].first = make(chan *conn)
		}
		go c.dial(ctx, address, s, s.dials[n])
	}
	d := s.dials[len(s.dials)-1]
	d.waiting++
	return nil, d, nil
}

// dial outlasts ctx, which is that of the request that has begun it.
func (c *Client) dial(ctx context.Context, address string, s *server, d *dial) {
	defer close(d.done)
	update := func(change func()) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if change(); len(s.conns)+len(s.dials) == 0 && !s.onlyHTTP1 && c.servers[address] == s {
			delete(c.servers, address)
		}
	}
	limit := 0
	k, err := c.connect(context.WithoutCancel(ctx), address, d)
	if err == nil {
		if !d.offer(ctx, k) {
			k.letRead()
		}
		if limit, err = k.awaitLimit(); err != nil {
			_ = k.Close()
		}
	}
	d.conn, d.err = k, err
	update(func() {
		s.dials = slices.DeleteFunc(s.dials, func(other *dial) bool { return other == d })
		switch {
		case err == nil:
			s.conns, s.limit = append(s.conns, k), limit
			context.AfterFunc(k.open, func() {
				update(func() { s.conns = slices.DeleteFunc(s.conns, func(other *conn) bool { return other == k }) })
			})
		case errors.Is(err, errOnlyHTTP1):
			s.onlyHTTP1 = true
			time.AfterFunc(link.MaxIdleTime, func() { update(func() { s.onlyHTTP1 = false }) })
		}
	})
}

// Connected reports whether a connection is still open.
func (c *Client) Connected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.servers {
		if len(s.conns) > 0 {
			return true
		}
	}
	return c.older.Connected()
}

// CloseIdleConnections closes the connections that no request uses.
func (c *Client) CloseIdleConnections() {
	c.older.CloseIdleConnections()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.servers {
		for _, k := range s.conns {
			if k.streams.InFlight() == 0 {
				_ = k.streams.Close()
			}
		}
	}
}
