package feedtest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A Source sends what a test gives it.
type Source struct {
	initial []source.Event
	running chan struct{}
	stream  *source.Stream
}

// NewSource returns a source that is complete after the initial events.
func NewSource(initial ...source.Event) *Source {
	return &Source{initial: initial, running: make(chan struct{})}
}

// Run implements [source.Source].
func (s *Source) Run(ctx context.Context, stream *source.Stream) error {
	s.stream = stream
	stream.Send(append(slices.Clip(s.initial), source.Complete(source.Kind{}))...)
	s.initial = nil
	close(s.running)
	<-ctx.Done()
	return nil
}

// Send sends events as one step, once the source runs.
func (s *Source) Send(events ...source.Event) {
	<-s.running
	s.stream.Send(events...)
}

// A Recorder is a sink that keeps the latest change of each key.
type Recorder struct {
	needs sink.Needs

	mu      sync.Mutex
	state   map[source.Key]sink.Change
	changes int
}

// NewRecorder returns an empty recorder.
func NewRecorder(needs sink.Needs) *Recorder {
	return &Recorder{needs: needs, state: map[source.Key]sink.Change{}}
}

// Needs implements [sink.Needer].
func (r *Recorder) Needs() sink.Needs { return r.needs }

// Apply implements [sink.Sink]. It skips the changes that b marks as failed.
func (r *Recorder) Apply(_ context.Context, b *sink.Batch) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if b.Complete {
		maps.DeleteFunc(r.state, func(_ source.Key, c sink.Change) bool { return b.Covers(c.Origin.Ref) })
	}
	for _, c := range b.Changes {
		r.changes++
		switch {
		case b.Failed[c.Key] != nil:
		case c.New == nil:
			delete(r.state, c.Key)
		default:
			c.Old = nil
			r.state[c.Key] = c
		}
	}
	return nil
}

// Changes returns the latest put of each key, without its old value.
func (r *Recorder) Changes() map[source.Key]sink.Change {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.state)
}

// Count returns how many changes the recorder has been given.
func (r *Recorder) Count() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.changes
}

// Items returns the recorded items of one type, ordered by key.
func Items[T source.Item](r *Recorder) (items []T) {
	changes := slices.SortedFunc(maps.Values(r.Changes()), func(a, b sink.Change) int { return cmp.Compare(a.Key.ID, b.Key.ID) })
	for _, c := range changes {
		if item, ok := c.New.(T); ok {
			items = append(items, item)
		}
	}
	return items
}
