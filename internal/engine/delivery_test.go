package engine_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// takenWatcher calls check whenever a report says that the remote sink has taken its object.
func takenWatcher(check func()) (sink.Reporter, *atomic.Bool) {
	var taken atomic.Bool
	return func(_ context.Context, r *sink.Report) error {
		if r.Deliveries[0].State == sink.Taken {
			check()
			taken.Store(true)
		}
		return nil
	}, &taken
}

// leaveBehind gives the probe a route from an earlier run of the program.
func leaveBehind(t *testing.T, p *probe, ref source.Ref) {
	ref.Source = "main"
	route := &source.IngressValues{Host: "old.test", Targets: []source.Target{{Name: "web"}}, Origin: &source.Origin{Ref: ref}}
	assert.NoError(t, p.Recorder.Apply(t.Context(), &sink.Batch{Changes: []sink.Change{{Key: source.KeyOf(route), New: route, Origin: route.Origin}}}))
}

func TestReleaseLetsTheSinkPruneWhatItKept(t *testing.T) {
	hold := resolve.New(resolve.Description{Name: "hold"}, func(o *resolve.Object) error {
		o.Hold = o.Routes[0].Targets[0].Name == "held"
		return nil
	})
	held := putIngress("a", "held", "a.test")
	src, remote := feedtest.NewSource(held), newProbe(sink.Needs{Remote: true})
	leaveBehind(t, remote, held.Ref)
	reporter, taken := takenWatcher(func() { assert.Equal(t, "a.test=web", remote.routes()) })
	feed := feedtest.Run(t, noServices, routefeed.From(src, routefeed.Named("main")), routefeed.Resolve(hold),
		routefeed.To(remote, probeName), routefeed.To(reporter))
	eventually(t, func() bool { return sinkStatus(feed, string(probeName)).Synced }, "the first batch")
	assert.Equal(t, "old.test=web", remote.routes())

	src.Send(putIngress("a", "web", "a.test"))
	eventually(t, taken.Load, "the delivery")
}

func TestDeliveryWaitsUntilTheSourceIsCovered(t *testing.T) {
	put := putIngress("a", "web", "a.test")
	src, remote := feedtest.NewSource(put, source.Health(errors.New("lost"))), newProbe(sink.Needs{Remote: true})
	leaveBehind(t, remote, put.Ref)
	reporter, taken := takenWatcher(func() { assert.Equal(t, "a.test=web", remote.routes()) })
	feed := feedtest.Run(t, noServices, routefeed.From(src, routefeed.Named("main")), routefeed.To(remote), routefeed.To(reporter))
	remote.await(t, "a.test=web old.test=web")
	feedtest.Settle(t, feed)

	src.Send(source.Health(nil))
	eventually(t, taken.Load, "the delivery")
}

func TestWriterHearsOfAValueThatComesBack(t *testing.T) {
	src, writer := feedtest.NewSource(putIngress("a", "web", "a.test")), newProbe(sink.Needs{Remote: true})
	busy := make(chan struct{})
	writer.behave(func(context.Context, *sink.Batch) error { <-busy; return nil })
	feedtest.Run(t, noServices, routefeed.From(src), routefeed.To(writer))
	eventually(t, func() bool { return len(writer.seen()) == 1 }, "the first batch")

	src.Send(putIngress("a", "other", "a.test"))
	src.Send(putIngress("a", "web", "a.test"))
	close(busy)
	eventually(t, func() bool { return writer.Count() == 2 }, "the repeat")
}

// A sink that prunes by origin must know who stands behind an item now.
func TestSinkHearsOfANewOwnerOfAnEqualItem(t *testing.T) {
	shared := &source.Entry{Class: "shared"}
	for name, item := range map[string]func() source.Item{
		"the same": func() source.Item { return shared },
		"a copy":   func() source.Item { return new(*shared) },
	} {
		t.Run(name, func(t *testing.T) {
			offer := resolve.New(resolve.Description{Name: "offer"}, func(o *resolve.Object) error {
				o.Items = append(o.Items, item())
				return nil
			})
			entries := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.EntryItem}})
			f := feedtest.Start(t, noServices, routefeed.Resolve(offer), routefeed.To(entries))
			f.Send(putIngress("c", "web", "c.test"))
			f.Send(putIngress("b", "web", "b.test"), putIngress("a", "web", "a.test"))
			assert.Equal(t, "a", entries.Changes()[source.KeyOf(shared)].Origin.Name)
		})
	}
}
