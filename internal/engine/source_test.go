package engine_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var complete = source.Complete(source.Kind{})

func newFeed(t *testing.T, opts ...routefeed.Option) *routefeed.Feed {
	feed, err := routefeed.New(append(opts, routefeed.WithLogger(slog.New(slog.DiscardHandler)))...)
	require.NoError(t, err)
	return feed
}

// A script is a source that takes its events from a channel. A nil list ends
// the run with an error.
type script chan []source.Event

func (s script) Run(ctx context.Context, stream *source.Stream) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case events := <-s:
			if events == nil {
				return errors.New("broken")
			}
			stream.Send(events...)
		}
	}
}

// send returns once the feed has taken the events.
func (s script) send(events ...source.Event) {
	s <- events
	s <- []source.Event{}
}

func TestStartFailures(t *testing.T) {
	for want, opt := range map[string]routefeed.Option{
		"source x: refused":                      routefeed.From(sourceFunc(func(context.Context, *source.Stream) error { return errors.New("refused") }), routefeed.Named("x")),
		"source x: ended before it was complete": routefeed.From(sourceFunc(func(context.Context, *source.Stream) error { return nil }), routefeed.Named("x")),
		"source x: panic: oops":                  routefeed.From(sourceFunc(func(context.Context, *source.Stream) error { panic("oops") }), routefeed.Named("x")),
		"sink x: panic: oops":                    routefeed.To(sink.Func(func(context.Context, *sink.Batch) error { panic("oops") }), routefeed.Named("x")),
	} {
		idle := routefeed.From(feedtest.NewSource())
		assert.EqualError(t, newFeed(t, idle, opt).Start(t.Context()), want)
	}
}

func TestUnknownIsNotEmpty(t *testing.T) {
	src, p := make(script), newProbe(sink.Needs{})
	feed := newFeed(t, routefeed.Without("httproute", "grpcroute", "attach", "grant", "endpoints"), routefeed.From(src, routefeed.Named("slow")), routefeed.To(p))
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- feed.Start(ctx) }()
	src.send(putIngress("a", "web", "a.test"), source.Complete(kinds.Ingress.Kind))
	assert.Equal(t, []string{"source slow (IngressClass)"}, feed.Status().Waiting)
	cancel()
	err := <-result
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, "waiting for source slow (IngressClass)")
	assert.Empty(t, p.seen())
	assert.Error(t, feed.Start(t.Context()), "a feed runs once")
}

func TestFailedSourceKeepsItsObjectsUntilItIsCompleteAgain(t *testing.T) {
	src, p := make(script), newProbe(sink.Needs{})
	go src.send(putIngress("a", "web", "a.test"), putIngress("b", "web", "b.test"), complete)
	feed := feedtest.Run(t, noServices, routefeed.From(src), routefeed.To(p))
	src <- nil
	src.send(putIngress("a", "new", "a.test"))
	feedtest.Settle(t, feed)
	assert.Equal(t, "a.test=new b.test=web", p.routes())
	assert.Equal(t, "broken", feed.Status().Sources[0].Error)
	assert.True(t, feed.Status().Ready)

	src.send(complete)
	p.await(t, "a.test=new")
	assert.Empty(t, feed.Status().Sources[0].Error)
}

func TestOptionalSourceIsNotCoveredWhileDown(t *testing.T) {
	west, p := make(script), newProbe(sink.Needs{})
	go func() {
		west.send(putIngress("half", "web", "half.test"))
		west <- nil
	}()
	feed := feedtest.Run(t, noServices, routefeed.To(p),
		routefeed.From(feedtest.NewSource(putIngress("a", "east", "a.test", "shared.test")), routefeed.Named("east")),
		routefeed.From(west, routefeed.Named("west"), routefeed.Optional()))
	assert.Equal(t, "a.test=east shared.test=east", p.routes())
	assert.Equal(t, []string{"east"}, p.seen()[0].Sources)
	assert.False(t, p.seen()[0].Whole)
	assert.False(t, feed.Status().Sources[1].Synced)

	west.send(putIngress("a", "west", "b.test", "shared.test"), complete)
	p.await(t, "a.test=east b.test=west shared.test=east")
	assert.Equal(t, []string{"east", "west"}, p.seen()[1].Sources)
	assert.True(t, p.seen()[1].Whole)
}

func TestSourceOutOfTouchIsNotCovered(t *testing.T) {
	src, p := feedtest.NewSource(putIngress("a", "web", "a.test"), source.Health(errors.New("lost"))), newProbe(sink.Needs{})
	feed := feedtest.Run(t, noServices, routefeed.From(src, routefeed.Named("main")), routefeed.To(p))
	assert.Equal(t, "a.test=web", p.routes())
	assert.Empty(t, p.seen()[0].Sources)
	src.Send(source.Health(nil))
	feedtest.Settle(t, feed)
	assert.Equal(t, []string{"main"}, p.seen()[1].Sources)
}

func TestRelayedItemsSkipTheResolvers(t *testing.T) {
	f := feedtest.Start(t)
	origin := &source.Origin{Ref: source.Ref{Source: "far", Group: kinds.Ingress.Kind.Group, Kind: "Ingress", Namespace: "default", Name: "a"}}
	f.Send(source.Relay(origin,
		&source.IngressValues{Host: "a.test", Order: 7, Targets: []source.Target{source.ServiceTarget("default", "unchecked", 80)}},
		&source.IngressValues{Host: "a.test", Path: "(", PathType: source.PathRegexp}))
	route := f.Match("http://a.test/")
	require.NotNil(t, route)
	assert.Nil(t, route.Targets[0].Invalid)
	assert.Equal(t, "far", route.Origin.Source)
	assert.EqualValues(t, 7, route.Order)
	assert.Equal(t, []string{"invalid a"}, codes(f.Findings()))

	f.Send(source.Relay(origin))
	assert.Nil(t, f.Match("http://a.test/"))
	assert.Empty(t, f.Findings())
}

func TestFindingsAndRoutesKnowTheirLines(t *testing.T) {
	f := feedtest.Start(t)
	ev := putIngress("a", "absent", "a.test", "b.test")
	ev.File, ev.Line, ev.Lines = "a.yaml", 3, []source.FieldLine{{Field: "spec.rules[1]", Line: 20}}
	f.Send(ev)
	assert.EqualValues(t, 3, f.Match("http://a.test/").Line)
	assert.EqualValues(t, 20, f.Match("http://b.test/").Line)
	require.Len(t, f.Findings(), 2)
	assert.Contains(t, f.Findings()[1].String(), "a.yaml:20: Ingress default/a: spec.rules[1].http.paths[0]")

	f.Send(source.Unreadable(kinds.Ingress.Kind, "default", "a", source.Finding{Code: source.CodeInvalid}))
	assert.Nil(t, f.Match("http://a.test/"))
	assert.Equal(t, []string{"invalid a"}, codes(f.Findings()))
}

func TestSourcesThatRelayOneNameAreKeptApart(t *testing.T) {
	relay := func(host string) []source.Event {
		backend := &source.Backend{BackendID: source.BackendID{Source: "kube", Namespace: "shop", Name: "web", Port: 80}, ExternalName: host}
		route := &source.IngressValues{Host: host, Targets: []source.Target{source.ServiceTarget("shop", "web", 80)}}
		return []source.Event{
			source.Relay(&source.Origin{Ref: source.Ref{Source: "kube", Kind: "Ingress", Namespace: "shop", Name: "web"}}, route),
			source.Relay(&source.Origin{Ref: source.Ref{Source: "kube", Kind: "Service", Namespace: "shop", Name: "web"}}, backend),
		}
	}
	east, west := feedtest.NewSource(relay("east.test")...), feedtest.NewSource()
	all := feedtest.NewRecorder(sink.Needs{Items: []source.ItemType{source.RouteItem, source.BackendItem}})
	feed := feedtest.Run(t, routefeed.From(east, routefeed.Named("east")), routefeed.From(west, routefeed.Named("west")), routefeed.To(all))
	state := func() (lines []string) {
		feedtest.Settle(t, feed)
		for _, route := range feedtest.Items[*source.IngressValues](all) {
			for _, backend := range feedtest.Items[*source.Backend](all) {
				if backend.BackendID == route.Backend(&route.Targets[0]) {
					lines = append(lines, route.Host+" "+backend.Source+" "+backend.ExternalName)
				}
			}
		}
		return lines
	}
	assert.Equal(t, []string{"east.test kube east.test"}, state())
	west.Send(relay("west.test")...)
	assert.ElementsMatch(t, []string{"east.test east/kube east.test", "west.test west/kube west.test"}, state())
	east.Send(source.Relay(relay("")[0].Origin))
	assert.Equal(t, []string{"west.test west/kube west.test"}, state())
}
