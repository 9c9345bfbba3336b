package engine_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

const probeName = routefeed.Named("probe")

func TestPromotionIsOneChange(t *testing.T) {
	p := newProbe(sink.Needs{})
	f := feedtest.Start(t, noServices, routefeed.To(p))
	f.Put(ingress("a", "first", "x.test"), ingress("b", "second", "x.test"))
	assert.Equal(t, []string{"conflict b"}, codes(f.Findings()))

	f.Delete(kinds.Ingress, "default", "a")
	batches := p.seen()
	last := batches[len(batches)-1].Changes
	require.Len(t, last, 1)
	assert.Equal(t, "a", last[0].Old.(*source.IngressValues).Origin.Name)
	assert.Equal(t, "b", last[0].New.(*source.IngressValues).Origin.Name)
	assert.Empty(t, f.Findings())
}

func TestPutsComeBeforeDeletes(t *testing.T) {
	p := newProbe(sink.Needs{})
	f := feedtest.Start(t, noServices, routefeed.To(p))
	f.Put(ingress("a", "web", "a.test", "c.test"))
	f.Put(ingress("a", "web", "b.test", "d.test"))
	batches := p.seen()
	var deletes []bool
	for _, c := range batches[len(batches)-1].Changes {
		deletes = append(deletes, c.New == nil)
	}
	assert.Equal(t, []bool{false, false, true, true}, deletes)
}

func TestHungSinkDelaysNobodyAndHasABoundedBacklog(t *testing.T) {
	p, release := newProbe(sink.Needs{Remote: true}), make(chan struct{})
	p.behave(func(context.Context, *sink.Batch) error { <-release; return nil })
	f := feedtest.Start(t, noServices, routefeed.To(p, probeName))
	eventually(t, func() bool { return len(p.seen()) == 1 }, "the sink hangs")
	for i := range 200 {
		f.Put(ingress("a", fmt.Sprint("v", i), "stays.test", fmt.Sprintf("h%d.test", i)))
		require.Equal(t, fmt.Sprint("v", i), f.Match("http://stays.test/").Targets[0].Name)
	}
	assert.Equal(t, 3, sinkStatus(f.Feed, "probe").Backlog, "the batch in hand and two keys")
	close(release)
	p.await(t, "h199.test=v199 stays.test=v199")
	assert.Equal(t, 2, p.Count())
}

func TestFailedChangesBlockNoOthers(t *testing.T) {
	p := newProbe(sink.Needs{Remote: true})
	f := feedtest.Start(t, noServices, routefeed.To(p, probeName), routefeed.To(newProbe(sink.Needs{Items: []source.ItemType{sink.ReportItem}, Deliveries: true})))
	awaitDelivery := func(name string, want sink.Delivery) {
		t.Helper()
		want.Sink, want.Remote, want.Items = "probe", true, []source.ItemType{source.RouteItem}
		isWanted := func(d sink.Delivery) bool { return assert.ObjectsAreEqual(want, d) }
		eventually(t, func() bool { return slices.ContainsFunc(f.Report(kinds.Ingress, "default", name).Deliveries, isWanted) }, fmt.Sprint(want))
	}

	p.behave(failHost("bad.test", errors.New("busy")))
	f.Put(ingress("a", "web", "bad.test"), ingress("b", "web", "good.test"))
	awaitDelivery("a", sink.Delivery{State: sink.Pending, Error: "busy"})
	awaitDelivery("b", sink.Delivery{State: sink.Taken})
	assert.Equal(t, "good.test=web", p.routes())

	p.behave(failHost("bad.test", sink.Permanent(errors.New("never"))))
	awaitDelivery("a", sink.Delivery{State: sink.Refused, Error: "never"})
	assert.Equal(t, []string{"refused a"}, codes(f.Findings()))
	status := sinkStatus(f.Feed, "probe")
	assert.Equal(t, [2]int{0, 1}, [2]int{status.Backlog, status.Refused})

	p.behave(nil)
	f.Put(ingress("a", "mended", "bad.test"))
	awaitDelivery("a", sink.Delivery{State: sink.Taken})
	assert.Equal(t, "bad.test=mended good.test=web", p.routes())
	assert.Empty(t, f.Findings())
	assert.Empty(t, sinkStatus(f.Feed, "probe").Error)
}

func TestHalfAppliedPutIsDeleted(t *testing.T) {
	p := newProbe(sink.Needs{Remote: true})
	f := feedtest.Start(t, noServices, routefeed.To(p, probeName))
	eventually(t, func() bool { return sinkStatus(f.Feed, "probe").Synced }, "first batch")
	p.behave(func(ctx context.Context, b *sink.Batch) error {
		return errors.Join(p.Recorder.Apply(ctx, b), errors.New("the answer was lost"))
	})
	f.Put(ingress("a", "web", "a.test"))
	p.await(t, "a.test=web")
	f.Delete(kinds.Ingress, "default", "a")
	p.await(t, "")
}

// The sink fails batches and changes, before or after applying them, and panics.
func TestUnreliableSinkConverges(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	for _, allClaims := range []bool{false, true} {
		needs := sink.Needs{Remote: true, AllClaims: allClaims, Items: []source.ItemType{source.RouteItem, source.BackendItem}}
		flaky, steady, luck := newProbe(needs), newProbe(needs), fixture.NewRandom(1)
		flaky.behave(func(ctx context.Context, b *sink.Batch) error {
			if luck.OneIn(2) {
				_ = flaky.Recorder.Apply(ctx, b)
			}
			for _, c := range b.Changes {
				if luck.OneIn(4) {
					b.Fail(c.Key, errors.New("busy"))
				}
			}
			if luck.OneIn(10) {
				panic("oops")
			}
			if luck.OneIn(30) {
				b.ResyncAfter = time.Millisecond
			}
			return fixture.Pick(luck, nil, nil, errors.New("down"))
		})
		f, r, w := feedtest.Start(t, routefeed.To(flaky, probeName), routefeed.To(steady)), fixture.NewRandom(2), world{{}, {}}
		for range 500 {
			f.Send(w.edit(r, 0))
		}
		eventually(t, func() bool {
			return !slices.ContainsFunc(f.Feed.Status().Sinks, func(s sink.SinkStatus) bool { return s.Backlog > 0 || !s.Synced }) &&
				assert.ObjectsAreEqual(contents(t, steady.Recorder), contents(t, flaky.Recorder))
		}, "both sinks have the same")
		assert.NotEmpty(t, flaky.Changes())
		assert.Positive(t, sinkStatus(f.Feed, "probe").Errors)
	}
}

func TestFilter(t *testing.T) {
	p := newProbe(sink.Needs{})
	f := feedtest.Start(t, noServices, routefeed.To(p, routefeed.Filter(func(item source.Item) bool {
		return item.(*source.IngressValues).Targets[0].Name == "wanted"
	})))
	f.Put(ingress("a", "wanted", "a.test"), ingress("b", "other", "b.test"))
	assert.Equal(t, "a.test=wanted", p.routes())
	f.Put(ingress("a", "other", "a.test"), ingress("b", "wanted", "b.test"))
	assert.Equal(t, "b.test=wanted", p.routes())
}

func TestHoldKeepsItemsFromRemoteSinks(t *testing.T) {
	hold := resolve.New(resolve.Description{Name: "hold"}, func(o *resolve.Object) error {
		o.Hold = len(o.Routes) > 0 && o.Routes[0].Targets[0].Name == "held"
		return nil
	})
	src, remote, local := feedtest.NewSource(putIngress("a", "held", "a.test"), putIngress("b", "web", "b.test")), newProbe(sink.Needs{Remote: true}), newProbe(sink.Needs{})
	feed := feedtest.Run(t, noServices, routefeed.From(src, routefeed.Named("main")), routefeed.Resolve(hold), routefeed.To(remote), routefeed.To(local))
	remote.await(t, "b.test=web")
	assert.Equal(t, "a.test=held b.test=web", local.routes())
	first, ref := remote.seen()[0], source.Ref{Source: "main", Group: kinds.Ingress.Kind.Group, Kind: "Ingress", Namespace: "default", Name: "a"}
	assert.False(t, first.Covers(ref), "what is held must not be pruned")
	ref.Name = "gone"
	assert.True(t, first.Covers(ref))

	src.Send(putIngress("a", "web", "a.test"), putIngress("b", "held", "moved.test"))
	remote.await(t, "a.test=web b.test=web")
	feedtest.Settle(t, feed)
	src.Send(putIngress("b", "free", "moved.test"))
	remote.await(t, "a.test=web moved.test=free")
}

// terms is an elector that leads for as long as each context it is given lasts.
type terms chan context.Context

func (terms) Permissions() []source.Permission { return nil }

func (terms terms) Elect(ctx context.Context, _ *slog.Logger, lead func(context.Context)) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case term := <-terms:
			lead(term)
		}
	}
}

func TestEachTermStartsComplete(t *testing.T) {
	p, elector := newProbe(sink.Needs{LeaderOnly: true}), make(terms)
	f := feedtest.Start(t, noServices, routefeed.To(p, probeName), routefeed.WithElector(elector))
	for i, service := range []string{"one", "two"} {
		f.Put(ingress("a", service, "a.test"))
		require.Len(t, p.seen(), i, "a follower writes nothing")
		term, end := context.WithCancel(t.Context())
		elector <- term
		p.await(t, "a.test="+service)
		assert.True(t, p.seen()[i].Complete)
		assert.True(t, f.Feed.Status().Leader)
		end()
		eventually(t, func() bool { return !f.Feed.Status().Leader }, "the term ends")
	}
}

type runner struct {
	*probe
	run func(context.Context, *sink.Control) error
}

func (r runner) Run(ctx context.Context, c *sink.Control) error { return r.run(ctx, c) }

func TestRunnerIsRetriedAndMayStopTheFeed(t *testing.T) {
	p, fatal := newProbe(sink.Needs{}), errors.New("port in use")
	var runs atomic.Int32
	feed, err := routefeed.New(routefeed.WithLogger(slog.New(slog.DiscardHandler)), routefeed.From(feedtest.NewSource()),
		routefeed.To(runner{p, func(_ context.Context, c *sink.Control) error {
			if runs.Add(1) == 1 {
				c.Resync()
				panic("oops")
			}
			if len(p.seen()) < 2 {
				return errors.New("not yet")
			}
			return sink.Permanent(fatal)
		}}))
	require.NoError(t, err)
	require.ErrorIs(t, feed.Run(t.Context()), fatal)
	assert.True(t, p.seen()[1].Complete)
	assert.False(t, feed.Status().Ready)
}
