package proxy

import (
	"sync"
	"sync/atomic"
	"time"
)

// net/http takes up to 1 MiB of bodies on each HTTP/2 connection, which an upload
// needs to be fast. Once all of them hold maxUnread, each gets only fairUnread.
const (
	maxUnread  = 32 << 20
	fairUnread = 16 << 10
)

// allUnread sums what the connections hold beyond fairUnread.
var allUnread atomic.Int64

// An intake counts the bytes of bodies that an HTTP/2 client has sent, and for which
// net/http has not yet given it new credit.
type intake struct {
	mu             sync.Mutex
	unread, excess int64
	ended          bool
	eased          chan struct{} // nil unless the reader waits
}

func (in *intake) add(bytes int64) {
	if bytes == 0 {
		return
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.ended {
		in.unread += bytes
		in.setExcess(max(in.unread-fairUnread, 0))
	}
}

func (in *intake) end() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ended = true
	in.setExcess(0)
}

func (in *intake) setExcess(excess int64) {
	allUnread.Add(excess - in.excess)
	if in.excess = excess; excess == 0 && in.eased != nil {
		close(in.eased)
		in.eased = nil
	}
}

// await returns once the connection may be read further, or false after limit.
func (in *intake) await(limit time.Duration) bool {
	if allUnread.Load() <= maxUnread {
		return true
	}
	for start := time.Now(); time.Since(start) < limit; {
		in.mu.Lock()
		if in.excess == 0 || allUnread.Load() <= maxUnread {
			in.mu.Unlock()
			return true
		}
		eased := make(chan struct{})
		in.eased = eased
		in.mu.Unlock()
		select {
		case <-eased:
		case <-time.After(min(limit, time.Second)): // the others may have eased
		}
	}
	return false
}
