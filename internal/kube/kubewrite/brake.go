package kubewrite

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"regexp"
	"sync"
	"time"

	"github.com/routefeed/routefeed/internal/pause"
)

// ErrUndone says that a write is put off, since somebody keeps undoing it.
var ErrUndone = errors.New("another writer keeps undoing this")

const (
	// freeRepeats is how often a write is made again at once.
	freeRepeats = 5
	// truce is how long a write must stand for its repeats to be forgotten.
	truce = 3 * time.Minute
)

var duelPauses = pause.Schedule{First: time.Second, Longest: time.Minute}

// A brake slows down a writer that makes the same write to the same object again
// and again. It needs to only if another writer wants something else.
type brake struct {
	mu    sync.Mutex
	last  map[uint64]lastWrite // by object
	swept time.Time
}

type lastWrite struct {
	content  uint64
	repeats  int
	at, next time.Time
}

var (
	brakeSeed = maphash.MakeSeed()
	// incidental is what differs between two writes of the same intent.
	incidental = regexp.MustCompile(`"(resourceVersion|lastTransitionTime)":"[^"]*"`)
)

// do calls write, unless the same content has just been written to the object
// too often.
func (b *brake) do(object string, content []byte, write func() error) error {
	key, sum := maphash.String(brakeSeed, object), maphash.Bytes(brakeSeed, incidental.ReplaceAll(content, nil))
	b.mu.Lock()
	w := b.last[key]
	b.mu.Unlock()
	if w.content != sum || time.Since(w.at) > truce {
		w = lastWrite{content: sum, repeats: -1}
	}
	if time.Now().Before(w.next) {
		return fmt.Errorf("%w, so it is repeated less and less often; stop that writer, let the replicas share a Lease, or give each deployment its own owner or controller name", ErrUndone)
	}
	if err := write(); err != nil {
		return err
	}
	w.at = time.Now()
	if w.repeats++; w.repeats >= freeRepeats {
		w.next = w.at.Add(duelPauses.After(w.repeats - freeRepeats + 1))
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if b.last == nil {
		b.last = map[uint64]lastWrite{}
	}
	if b.last[key] = w; time.Since(b.swept) > truce {
		maps.DeleteFunc(b.last, func(_ uint64, w lastWrite) bool { return time.Since(w.at) > truce })
		b.swept = w.at
	}
	return nil
}
