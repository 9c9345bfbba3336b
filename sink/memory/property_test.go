package memory_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/oracle"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

func randomEntry(r fixture.Random) *source.Entry {
	if r.OneIn(2) {
		return fixture.Pick(r, nil, &source.Entry{}, &source.Entry{Class: "public"}, &source.Entry{Class: "public", Group: "shop"})
	}
	gateway := source.Ref{Kind: "Gateway", Namespace: "infra", Name: fixture.Pick(r, "edge", "inner")}
	l := &source.Listener{Gateway: gateway, Parent: gateway, Name: fixture.Pick(r, "one", "two", "three"), Hostname: r.Host()}
	l.Protocol, l.Port = fixture.Pick(r, source.HTTP, source.HTTP, source.HTTPS), fixture.Pick[int32](r, 80, 80, 443, 8080)
	return &source.Entry{Listener: l}
}

// randomRoute also draws what only plugins set: ranks and owned hosts.
func randomRoute(t *testing.T, r fixture.Random, order int) *source.IngressValues {
	route := &source.IngressValues{
		Host: r.Host(), AnyDepth: r.OneIn(2), OwnsHost: r.OneIn(12), Default: r.OneIn(12),
		Path: r.Path(), PathType: fixture.Pick(r, source.PathPrefix, source.PathPrefix, source.PathExact),
		Method: fixture.Pick(r, "", "", "", "GET", "POST"), Entry: randomEntry(r), Order: int32(order),
		Origin: &source.Origin{
			Ref:     source.Ref{Source: fixture.Pick(r, "east", "west"), Namespace: fixture.Pick(r, "a", "a-b", "ab"), Name: fixture.Pick(r, "x", "y")},
			Created: fixture.Pick(r, time.Time{}, time.Unix(1, 0), time.Unix(2, 0)),
		},
	}
	switch r.IntN(12) {
	case 0:
		route.Path, route.PathType = r.Pattern(), source.PathRegexp
	case 1:
		route.Path = fixture.Pick(r, "/a//", "/a%2fb", "/a/"+strings.Repeat("long", 20))
	case 2:
		route.Headers = []source.Predicate{{Name: "x-a", Value: "1"}, {Name: "x-b", Value: "[12]", Regexp: true}}[r.IntN(2):]
	case 3:
		route.Query = []source.Predicate{{Name: "q", Value: "1"}}
	case 4:
		route.GRPC = &source.GRPCMatch{Service: fixture.Pick(r, "", "a", "a."), Method: fixture.Pick(r, "", "b"), Regexp: r.OneIn(2)}
	case 5, 6:
		route.Rank = &source.Rank{Order: r.IntN(3) - 1, Name: fixture.Pick(r, "", "x")}
	}
	require.NoError(t, route.Normalize())
	return route
}

func randomScope(r fixture.Random) memory.Scope {
	return fixture.Pick(r, memory.Scope{}, memory.Scope{}, memory.Scope{Class: "public"}, memory.Scope{Ingresses: true, Source: "east"},
		memory.Scope{Namespace: "infra", Gateway: "edge"}, memory.Scope{Namespace: "infra", Gateway: "edge", Listener: "one"},
		memory.Scope{Namespace: "infra", Gateway: "inner", Port: 8080}, memory.Scope{Scheme: "https"})
}

func TestLookupEqualsBruteForce(t *testing.T) {
	var requests, matched int
	for seed := range uint64(25) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r, table, items := fixture.NewRandom(seed), memory.New(), map[source.Key]source.Item{}
			for step := range 30 {
				apply(t, table, randomBatch(t, r, items, step))
				routes, entries := itemsOf[*source.IngressValues](items), itemsOf[*source.Entry](items)
				require.Equal(t, len(routes), table.Len())
				for range 8 {
					req, scope := r.Request(), randomScope(r)
					want := oracle.Match(routes, entries, scope, req)
					got, ok := table.LookupIn(scope, req)
					require.Same(t, want, got.Route, "%s %s %v in %+v", req.Method, req.URL, req.Header, scope)
					require.Same(t, want, winnerOf(t, table.Explain(scope, req)))
					if requests++; ok {
						matched++
					}
				}
			}
		})
	}
	require.Greater(t, matched, requests/4, "the requests must meet the routes")
}

// randomBatch edits items, and returns the batch that tells a sink so.
func randomBatch(t *testing.T, r fixture.Random, items map[source.Key]source.Item, step int) *sink.Batch {
	before := maps.Clone(items)
	for i := range 1 + r.IntN(8) {
		var item source.Item = randomRoute(t, r, step*10+i)
		if entry := randomEntry(r); r.OneIn(3) && entry != nil {
			item = entry
		}
		items[source.KeyOf(item)] = item
		if r.OneIn(2) {
			delete(items, fixture.Pick(r, slices.SortedFunc(maps.Keys(items), func(a, b source.Key) int { return strings.Compare(a.ID, b.ID) })...))
		}
	}
	b := &sink.Batch{Complete: r.OneIn(15)}
	if b.Complete {
		before = nil
	}
	for key, item := range items {
		if before[key] != item {
			b.Changes = append(b.Changes, sink.Change{Key: key, Old: before[key], New: item})
		}
	}
	for key, item := range before {
		if items[key] == nil {
			b.Changes = append(b.Changes, sink.Change{Key: key, Old: item})
		}
	}
	return b
}

// apply applies a batch twice, since a sink must cope with repeats.
func apply(t *testing.T, table *memory.Table, b *sink.Batch) {
	for range 2 {
		require.NoError(t, table.Apply(t.Context(), b))
		require.Empty(t, b.Failed)
	}
}

func itemsOf[T source.Item](items map[source.Key]source.Item) (list []T) {
	for _, item := range items {
		if typed, ok := item.(T); ok {
			list = append(list, typed)
		}
	}
	return list
}

func winnerOf(t *testing.T, candidates []memory.Candidate) (winner *source.IngressValues) {
	for i, v := range candidates {
		if v.Mismatch == "" && v.LostTo == nil {
			require.Zero(t, i, "there is one winner, and it is first")
			winner = v.Route
		}
	}
	return winner
}
