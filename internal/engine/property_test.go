package engine_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/oracle"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A pipeline is the standard feed on two sources, with a sink of each sort.
type pipeline struct {
	feed            *routefeed.Feed
	sources         [2]*feedtest.Source
	table           *memory.Table
	winners, claims *feedtest.Recorder
}

func startPipeline(t *testing.T, initial [2][]source.Event) *pipeline {
	all := []source.ItemType{source.RouteItem, source.EntryItem, source.BackendItem, sink.ReportItem}
	p := &pipeline{
		sources: [2]*feedtest.Source{feedtest.NewSource(initial[0]...), feedtest.NewSource(initial[1]...)},
		table:   memory.New(),
		winners: feedtest.NewRecorder(sink.Needs{Items: all}),
		claims:  feedtest.NewRecorder(sink.Needs{Items: all, AllClaims: true}),
	}
	p.feed = feedtest.Run(t, routefeed.From(p.sources[0]), routefeed.From(p.sources[1]),
		routefeed.To(p.table), routefeed.To(p.winners), routefeed.To(p.claims))
	return p
}

// A world is the latest event on each object and each assumption, by source.
type world [2]map[source.Ref]source.Event

func (w world) edit(r fixture.Random, from int) source.Event {
	ev := r.Put()
	switch {
	case r.OneIn(6):
		ev = source.Delete(ev.Ref.GroupKind(), ev.Ref.Namespace, ev.Ref.Name)
	case r.OneIn(30):
		ev = source.Assume(fixture.Pick(r, kinds.Gateway, kinds.GatewayClass, kinds.Service, kinds.Namespace, kinds.IngressClass).Kind, r.OneIn(2))
	}
	w[from][ev.Ref] = ev
	return ev
}

// shuffled returns the events that build the world from nothing, in any order.
func (w world) shuffled(r fixture.Random) (events [2][]source.Event) {
	for i := range w {
		list := slices.SortedFunc(maps.Values(w[i]), func(a, b source.Event) int { return cmp.Compare(a.Ref.ID(), b.Ref.ID()) })
		r.Shuffle(len(list), func(a, b int) { list[a], list[b] = list[b], list[a] })
		events[i] = list
	}
	return events
}

// contents renders what a sink has, so that a difference is readable.
func contents(t *testing.T, r *feedtest.Recorder) map[source.Key]string {
	rendered := map[source.Key]string{}
	for key, c := range r.Changes() {
		text, err := json.Marshal([]any{c.New, c.Winner, c.Origin.Ref})
		require.NoError(t, err)
		rendered[key] = string(text)
	}
	return rendered
}

func TestIncrementalEqualsRebuild(t *testing.T) {
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	var requests, matched, conflicts int
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, w := fixture.NewRandom(seed), world{{}, {}}
			live := startPipeline(t, [2][]source.Event{})
			for round := range 8 {
				for range 25 {
					from := fixture.Pick(r, 0, 0, 0, 1)
					live.sources[from].Send(fixture.Some(r, 3, func() source.Event { return w.edit(r, from) })...)
				}
				feedtest.Settle(t, live.feed)
				rebuilt := startPipeline(t, w.shuffled(r))
				require.Equal(t, contents(t, rebuilt.winners), contents(t, live.winners), "round %d", round)
				require.Equal(t, contents(t, rebuilt.claims), contents(t, live.claims), "round %d", round)

				routes, entries := feedtest.Items[*source.IngressValues](live.winners), feedtest.Items[*source.Entry](live.winners)
				require.ElementsMatch(t, rendered(routes), rendered(slices.Collect(live.table.Routes())))
				require.Equal(t, len(routes), live.feed.Status().Routes)
				for range 25 {
					req := r.Request()
					got, ok := live.table.Lookup(req)
					require.Equal(t, oracle.Match(routes, entries, memory.Scope{}, req), got.Route, "%s %s %v", req.Method, req.URL, req.Header)
					if requests++; ok {
						matched++
					}
				}
			}
			conflicts += findingCount(live.feed, source.CodeConflict)
		})
	}
	require.Greater(t, matched, requests/4, "the requests must meet the routes")
	require.Positive(t, conflicts, "the objects must meet each other")
}

func rendered(routes []*source.IngressValues) (ids []string) {
	for _, route := range routes {
		ids = append(ids, route.ItemID()+" from "+route.Origin.ID())
	}
	return ids
}

func findingCount(feed *routefeed.Feed, code source.Code) (n int) {
	for _, c := range feed.Status().Findings {
		if c.Code == code {
			n += c.Count
		}
	}
	return n
}
