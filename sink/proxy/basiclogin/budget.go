package basiclogin

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// How many requests may wait for a hash: from one client, and in all.
const (
	maxWaitingEach = 32
	maxWaiting     = 1024
)

// hashing is shared by all routes, as the processors are.
var hashing = newBudget(max(1, runtime.GOMAXPROCS(0)/2))

// A budget lets a few hashes run at a time. Each client has one place in the queue,
// so one that floods it delays the others by one hash.
type budget struct {
	slots *semaphore.Weighted

	mu      sync.Mutex
	waiting int
	clients map[netip.Addr]*client
}

type client struct {
	turn    *semaphore.Weighted
	waiting int
}

func newBudget(slots int) *budget {
	return &budget{slots: semaphore.NewWeighted(int64(slots)), clients: map[netip.Addr]*client{}}
}

var errBusy = errors.New("too many logins are waiting")

// run calls check once it is the client's turn. After a failure its slot rests for
// as long as the check took.
func (b *budget) run(ctx context.Context, address netip.Addr, check func() bool) (bool, error) {
	c := b.enter(address)
	if c == nil {
		return false, errBusy
	}
	defer b.leave(address, c)
	if err := c.turn.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer c.turn.Release(1)
	if err := b.slots.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer b.slots.Release(1)
	start := time.Now()
	if check() {
		return true, nil
	}
	time.Sleep(time.Since(start))
	return false, nil
}

func (b *budget) enter(address netip.Addr) *client {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.clients[address]
	if b.waiting >= maxWaiting || c != nil && c.waiting >= maxWaitingEach {
		return nil
	}
	if c == nil {
		c = &client{turn: semaphore.NewWeighted(1)}
		b.clients[address] = c
	}
	b.waiting++
	c.waiting++
	return c
}

func (b *budget) leave(address netip.Addr, c *client) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting--
	if c.waiting--; c.waiting == 0 {
		delete(b.clients, address)
	}
}
