package access

import (
	"context"
	"iter"
	"maps"
	"slices"
	"sync"
	"time"
)

// Bounds are the upper ends of the buckets of [Counts.Durations].
var Bounds = [...]time.Duration{
	time.Millisecond, 5 * time.Millisecond, 10 * time.Millisecond, 25 * time.Millisecond, 50 * time.Millisecond, 100 * time.Millisecond,
	250 * time.Millisecond, 500 * time.Millisecond, time.Second, 2500 * time.Millisecond, 10 * time.Second, time.Minute,
}

// Counts sum up the entries of one series.
type Counts struct {
	// ByClass counts by the first digit of the status. Streams have 0.
	ByClass [10]uint64
	// Failures counts the entries that have one.
	Failures       uint64
	Received, Sent uint64
	// Durations counts each entry once, under the first of [Bounds] that covers it.
	// Tunnels and streams, which last as long as their users like, are left out.
	Durations [len(Bounds) + 1]uint64
	Time      time.Duration
}

// A Meter counts entries by series. It holds a series from its first entry for as
// long as its route exists. The zero value is ready, and safe for concurrent use.
type Meter struct {
	mu       sync.Mutex
	counts   map[Series]*Counts
	owners   []iter.Seq[Series]
	sweepAt  int
	sweeping bool
}

// Keep names series that exist. Each call adds a sequence, which is read anew
// whenever the others are dropped.
func (m *Meter) Keep(existing iter.Seq[Series]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.owners = append(m.owners, existing)
}

// Observe implements [Observer].
func (m *Meter) Observe(_ context.Context, e *Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := m.counts[e.Series]
	if c == nil {
		c = m.add(e.Series)
	}
	if c.ByClass[min(uint(e.Status)/100, 9)]++; e.Failure != "" {
		c.Failures++
	}
	c.Received += uint64(e.Received)
	c.Sent += uint64(e.Sent)
	if e.Status >= 200 {
		bucket, _ := slices.BinarySearch(Bounds[:], e.Duration)
		c.Durations[bucket]++
		c.Time += e.Duration
	}
}

func (m *Meter) add(s Series) *Counts {
	if m.counts == nil {
		m.counts = map[Series]*Counts{}
	}
	// Even if nobody asks for the counts, they must not grow with each route there has been.
	if len(m.counts) >= max(m.sweepAt, 1024) && !m.sweeping {
		m.sweeping = true
		go m.sweep()
	}
	m.counts[s] = new(Counts)
	return m.counts[s]
}

// sweep walks the routes without the lock, so that no request waits for it.
func (m *Meter) sweep() {
	m.mu.Lock()
	gone, owners := maps.Clone(m.counts), m.owners
	m.mu.Unlock()
	delete(gone, Series{})
	for _, existing := range owners {
		for s := range existing {
			if delete(gone, s); len(gone) == 0 {
				break
			}
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for s := range gone {
		delete(m.counts, s)
	}
	m.sweepAt, m.sweeping = 2*len(m.counts), false
}

// Counts returns those of the series that exist.
func (m *Meter) Counts() map[Series]Counts {
	m.sweep()
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make(map[Series]Counts, len(m.counts))
	for s, c := range m.counts {
		all[s] = *c
	}
	return all
}
