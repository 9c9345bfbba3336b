package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"runtime"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/sink/ui"
	"github.com/routefeed/routefeed/source"
)

func TestChangesEndWhereAFreshStartDoes(t *testing.T) {
	for seed := range uint64(4) {
		r, world := fixture.NewRandom(seed), map[source.Ref]source.Event{}
		page, f := follow(t)
		get(t, page, "routes")
		for range 150 {
			ev := r.Put()
			if r.OneIn(5) {
				ev = source.Delete(ev.Ref.GroupKind(), ev.Ref.Namespace, ev.Ref.Name)
			}
			world[ev.Ref] = ev
			f.Send(ev)
			body(t, page, "explain?url="+url.QueryEscape(r.Request().URL.String()))
		}
		fresh, g := follow(t)
		for _, ev := range world {
			g.Send(ev)
		}
		require.JSONEq(t, body(t, fresh, "routes?limit=1000"), body(t, page, "routes?limit=1000"))
		routes := get(t, page, "routes?limit=1000").Routes
		require.NotEmpty(t, routes)
		require.Len(t, routes, len(f.Claims()))
		for _, route := range routes {
			require.Contains(t, get(t, page, "routes/"+route.ID).Neighbours, route)
		}
	}
}

func TestContract(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		page := ui.New(noStatus)
		serve(page, localRequest("/api/v1/routes")) // a reader is waiting
		return sinktest.Subject{Sink: page, State: func() ([]string, error) {
			var list struct{ Routes []json.RawMessage }
			err := json.Unmarshal(serve(page, localRequest("/api/v1/routes?limit=1000")).Body.Bytes(), &list)
			var lines []string
			for _, route := range list.Routes {
				lines = append(lines, string(route))
			}
			return lines, err
		}}
	})
}

func TestFindingsCatchUp(t *testing.T) {
	page, f := follow(t)
	assert.Zero(t, get(t, page, "findings").Total)
	f.Apply("{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {defaultBackend: {service: {name: b, port: {number: 80}}}}}")
	var a answer
	require.Eventually(t, func() bool { a = get(t, page, "findings?q=missing-backend"); return !a.Stale }, feedtest.Patience, time.Millisecond)
	assert.Equal(t, 1, a.Total)
}

func put(i int) sink.Change {
	route := &source.IngressValues{
		Host: fmt.Sprintf("h%d.shop.test", i/10), Path: fmt.Sprint("/p", i%10), PathType: source.PathPrefix,
		Targets: []source.Target{source.ServiceTarget("shop", fmt.Sprint("web-", i/10), 80)},
		Origin:  &source.Origin{Ref: source.Ref{Source: "kube", Kind: "Ingress", Namespace: "shop", Name: fmt.Sprint("site-", i)}},
	}
	return sink.Change{Key: source.KeyOf(route), New: route}
}

// drive stands in for a feed of n routes. It counts the complete batches that
// the page asks for.
func drive(t testing.TB, n int) (page *ui.Page, resyncs *int) {
	page, resyncs = ui.New(func() sink.Status { return sink.Status{Ready: true} }), new(0)
	all := &sink.Batch{Complete: true}
	for i := range n {
		all.Changes = append(all.Changes, put(i))
	}
	require.NoError(t, page.Apply(t.Context(), all))
	ended := make(chan error)
	go func() {
		ended <- page.Run(t.Context(), &sink.Control{Resync: func() {
			*resyncs++
			assert.NoError(t, page.Apply(context.Background(), all))
		}})
	}()
	t.Cleanup(func() { assert.NoError(t, <-ended) })
	return page, resyncs
}

// keeps applies a new route, and returns a test of whether the page holds it.
func keeps(t *testing.T, page *ui.Page) func() bool {
	change := put(1000)
	require.NoError(t, page.Apply(t.Context(), &sink.Batch{Changes: []sink.Change{change}}))
	route := weak.Make(change.New.(*source.IngressValues))
	return func() bool {
		runtime.GC()
		return route.Value() != nil
	}
}

func TestHoldsRoutesOnlyWhileSomebodyLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page, resyncs := drive(t, 3)
		revision(t, page, "")
		assert.False(t, keeps(t, page)())

		assert.Equal(t, 3, get(t, page, "routes").Total)
		held := keeps(t, page)
		for range 3 {
			time.Sleep(4 * time.Minute)
			revision(t, page, "")
		}
		assert.True(t, held())
		assert.Equal(t, 4, get(t, page, "routes").Total)
		assert.Equal(t, 1, *resyncs)

		time.Sleep(6 * time.Minute)
		assert.False(t, held())
		assert.Equal(t, 3, get(t, page, "routes").Total)
		assert.Equal(t, 2, *resyncs)
	})
}

func TestStatusWaitsForAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		page, _ := drive(t, 0)
		synctest.Wait()
		first, start := revision(t, page, ""), time.Now()
		assert.Equal(t, first, revision(t, page, "?after="+first))
		assert.Equal(t, 2*time.Second, time.Since(start))
		time.AfterFunc(time.Second, func() { assert.NoError(t, page.Apply(t.Context(), &sink.Batch{})) })
		assert.NotEqual(t, first, revision(t, page, "?after="+first))
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func BenchmarkAt100000Routes(b *testing.B) {
	page, _ := drive(b, 100_000)
	ask := func(path string) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				body(b, page, path)
			}
		}
	}
	change := func(b *testing.B) {
		c := put(54321)
		c.Old = c.New
		for b.Loop() {
			_ = page.Apply(b.Context(), &sink.Batch{Changes: []sink.Change{c}}) // it cannot fail
		}
	}
	b.Run("change unwatched", change)
	b.Run("first look", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			asleep, _ := drive(b, 100_000)
			b.StartTimer()
			body(b, asleep, "routes")
		}
	})
	id := get(b, page, "routes").Routes[0].ID
	b.Run("change", change)
	b.Run("last page", ask("routes?offset=99900"))
	b.Run("search", ask("routes?q=web-543+path:p1"))
	b.Run("route", ask("routes/"+id))
	b.Run("explain", ask("explain?url=h543.shop.test/p1"))
}
