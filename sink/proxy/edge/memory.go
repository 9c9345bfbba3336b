package edge

import (
	"runtime/metrics"
	"sync"
	"time"
)

const (
	// backlogSize is what the kernel holds for one blocked write: the unsent bytes,
	// and the full socket that they come from. A container is charged for both.
	backlogSize = 256 << 10
	// newFor is how long a request counts as one whose writes may yet block.
	newFor    = time.Second
	sampleAge = 5 * time.Millisecond
)

// floor is how much of a limit is granted whatever the memory, which something
// else has then taken.
func floor(limit int64) int64 { return max(limit/16, 16) }

// A memory knows how far the process is from Go's memory limit.
type memory struct {
	mu           sync.Mutex
	sampled      time.Time
	budget, used int64
	// Of the requests in flight, old have been there for a while, and next will
	// have been at the next turn.
	turned    time.Time
	old, next int64
}

// Writing notes that writes have begun or, if n is negative, ended. Those that
// last hold memory that Go does not see. The gate's connections note their own.
func (g *Gate) Writing(n int) { g.writes.Add(int64(n)) }

// short reports whether one more, with so many in use, could be too much for the memory.
func (g *Gate) short(inUse, limit int64) bool {
	return inUse > floor(limit) && g.exceeds(1)
}

// exceeds reports whether more than a share of the memory is taken, and counts that as a refusal.
func (g *Gate) exceeds(share float64) bool {
	if g.memory.share(g.requests.Load(), g.writes.Load()) <= share {
		return false
	}
	g.refusedForMemory.Add(1)
	return true
}

// share keeps a fifth of the limit for garbage. Without a limit it is near 0.
func (m *memory) share(requests, writes int64) float64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	if now.Sub(m.sampled) > sampleAge {
		s := []metrics.Sample{{Name: "/gc/gomemlimit:bytes"}, {Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
		metrics.Read(s)
		m.sampled, m.budget, m.used = now, int64(s[0].Value.Uint64()/5*4), int64(s[1].Value.Uint64()+s[2].Value.Uint64())
	}
	switch age := now.Sub(m.turned); {
	case age > 2*newFor: // none has come since
		m.turned, m.old, m.next = now, requests, requests
	case age > newFor:
		m.turned, m.old, m.next = now, m.next, requests
	}
	m.old, m.next = min(m.old, requests), min(m.next, requests)
	return float64(m.used+max(writes, requests-m.old)*backlogSize) / float64(m.budget)
}
