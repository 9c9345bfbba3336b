package faults

import (
	"context"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// A remote is a sink that outlives its feeds, and prunes whatever a batch lets
// it. It fails the test if it ever loses an item of a "steady" object.
type remote struct {
	*feedtest.Recorder
	t        *testing.T
	complete atomic.Int64 // counts the complete batches
	// fault, while it is set, strikes after half of each batch.
	fault atomic.Pointer[func(context.Context) error]
}

func newRemote(t *testing.T) *remote {
	return &remote{t: t, Recorder: feedtest.NewRecorder(sink.Needs{
		Items: []source.ItemType{source.RouteItem, source.EntryItem, source.BackendItem}, Remote: true, Resync: resync,
	})}
}

func (r *remote) Apply(ctx context.Context, b *sink.Batch) error {
	before := r.Changes()
	defer func() {
		after := r.Changes()
		for key, c := range before {
			if _, kept := after[key]; !kept && strings.HasPrefix(c.Origin.Name, "steady") {
				r.t.Errorf("the %s of %s has been pruned", key.Type, c.Origin.Ref)
			}
		}
	}()
	if fault := r.fault.Load(); fault != nil {
		_ = r.Recorder.Apply(ctx, &sink.Batch{Changes: b.Changes[:(len(b.Changes)+1)/2]}) // it never fails
		if err := (*fault)(ctx); err != nil {
			return err
		}
	}
	if b.Complete {
		defer r.complete.Add(1)
	}
	return r.Recorder.Apply(ctx, b)
}

func (r *remote) contents() []string { return feedtest.SortedJSON(maps.Values(r.Changes())) }
