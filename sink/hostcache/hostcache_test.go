package hostcache_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/hostcache"
	"github.com/routefeed/routefeed/source"
)

// A rig is a sink on a cache that insists on the contract.
type rig struct {
	t       *testing.T
	sink    sink.Sink
	entries map[string]string
	calls   []string
	fail    func(place string) error
	log     bytes.Buffer
}

func newRig(t *testing.T, opts ...hostcache.Option) *rig {
	r := &rig{t: t, entries: map[string]string{}, fail: func(string) error { return nil }}
	r.sink = hostcache.New(r, opts...)
	return r
}

func (r *rig) Set(host, path string, targets []string) error {
	assert.NotEmpty(r.t, targets)
	if err := r.fail(host + path); err != nil {
		return err
	}
	r.entries[host+path] = strings.Join(targets, ",")
	r.calls = append(r.calls, "set "+host+path+" "+r.entries[host+path])
	clear(targets) // the slice is the cache's own
	return nil
}

func (r *rig) Delete(host, path string, targets []string) error {
	assert.NotEmpty(r.t, targets)
	assert.Equal(r.t, r.entries[host+path], strings.Join(targets, ","))
	if err := r.fail(host + path); err != nil {
		return err
	}
	r.calls = append(r.calls, "delete "+host+path+" "+r.entries[host+path])
	delete(r.entries, host+path)
	return nil
}

func (r *rig) send(b *sink.Batch) *sink.Batch {
	r.calls, b.Logger = nil, slog.New(slog.NewTextHandler(&r.log, nil))
	require.NoError(r.t, r.sink.Apply(r.t.Context(), b))
	return b
}

func (r *rig) change(changes ...sink.Change) *sink.Batch {
	return r.send(&sink.Batch{Changes: changes})
}

func (r *rig) complete(routes ...*source.IngressValues) *sink.Batch {
	b := &sink.Batch{Complete: true, Sources: []string{"main"}}
	for _, v := range routes {
		b.Changes = append(b.Changes, put(v))
	}
	return r.send(b)
}

func put(v *source.IngressValues) sink.Change  { return sink.Change{Key: source.KeyOf(v), New: v} }
func drop(v *source.IngressValues) sink.Change { return sink.Change{Key: source.KeyOf(v), Old: v} }

// route returns a route of the object name to the Service name.
func route(name, host, path string, edits ...func(*source.IngressValues)) *source.IngressValues {
	v := &source.IngressValues{
		Host: host, Path: path, PathType: source.PathPrefix, Targets: []source.Target{source.ServiceTarget("ns", name, 80)},
		Origin: &source.Origin{Ref: source.Ref{Source: "main", Kind: "Ingress", Namespace: "ns", Name: name}},
	}
	for _, edit := range edits {
		edit(v)
	}
	return v
}

func inClass(class string) func(*source.IngressValues) {
	return func(v *source.IngressValues) { v.Entry = &source.Entry{Class: class} }
}

func exact(v *source.IngressValues) { v.PathType = source.PathExact }

func TestWinnerChangesWithoutAGap(t *testing.T) {
	r := newRig(t)
	a, b := route("a", "h", "/", inClass("x")), route("b", "h", "/", inClass("y"))
	r.complete(b, a)
	assert.Equal(t, []string{"set h/ a"}, r.calls)
	assert.Contains(t, r.log.String(), "Ingress ns/a takes precedence")
	r.change(put(b))
	assert.Empty(t, r.calls)
	r.change(drop(a))
	assert.Equal(t, []string{"set h/ b"}, r.calls)
	r.change(drop(b))
	assert.Equal(t, []string{"delete h/ b"}, r.calls)
	r.change(drop(b))
	assert.Empty(t, r.calls)
}

func TestSetsComeBeforeDeletes(t *testing.T) {
	r := newRig(t)
	a, b := route("a", "old", "/"), route("b", "new", "/", exact)
	r.complete(a, b, route("c", "new", "/"))
	r.change(drop(a), drop(b))
	assert.Equal(t, []string{"set new/ c", "delete old/ a"}, r.calls)
}

func TestPrecedence(t *testing.T) {
	first := func(v *source.IngressValues) { v.Rank = &source.Rank{Order: -1} }
	fallback := func(v *source.IngressValues) { v.Default = true }
	r := newRig(t)
	r.complete(
		route("a", "type", "/"), route("b", "type", "/", exact),
		route("a", "rank", "/", exact), route("b", "rank", "/", first),
		route("a", "entries", "/", inClass("x"), exact), route("b", "entries", "/", first),
		route("a", "rule", "/", fallback), route("b", "rule", "/"),
		route("a", "default", "/", fallback),
	)
	assert.Equal(t, map[string]string{"type/": "b", "rank/": "b", "entries/": "a", "rule/": "b", "default/": "a"}, r.entries)
}

func TestInexpressibleRoutesAreLeftOut(t *testing.T) {
	predicate := []source.Predicate{{Name: "A", Value: "b"}}
	for name, edit := range map[string]func(*source.IngressValues){
		"method":       func(v *source.IngressValues) { v.Method = "GET" },
		"header":       func(v *source.IngressValues) { v.Headers = predicate },
		"query":        func(v *source.IngressValues) { v.Query = predicate },
		"regexp":       func(v *source.IngressValues) { v.PathType = source.PathRegexp },
		"gRPC method":  func(v *source.IngressValues) { v.GRPC = &source.GRPCMatch{Method: "Add"} },
		"gRPC pattern": func(v *source.IngressValues) { v.GRPC = &source.GRPCMatch{Service: "a.*", Regexp: true} },
		"wildcard":     func(v *source.IngressValues) { v.Host = "*.h" },
		"any host":     func(v *source.IngressValues) { v.Host = "" },
	} {
		t.Run(name, func(t *testing.T) {
			r, odd := newRig(t), route("a", "h", "/", edit)
			r.complete(odd, route("plain", "h", "/"))
			assert.Equal(t, []string{"set h/ plain"}, r.calls)
			assert.Contains(t, r.log.String(), `object="Ingress ns/a"`)
			r.change(drop(odd))
			assert.Empty(t, r.calls)
		})
	}
}

func TestWithWildcards(t *testing.T) {
	r := newRig(t, hostcache.WithWildcards())
	r.complete(route("a", "*.h", "/"), route("b", "", "/"))
	assert.Equal(t, map[string]string{"*.h/": "a", "/": "b"}, r.entries)
}

func TestNames(t *testing.T) {
	guard := []source.Filter{{Extension: &source.Extension{Kind: "Auth"}}}
	r := newRig(t)
	r.complete(route("a", "h", "/", func(v *source.IngressValues) {
		v.Targets = []source.Target{
			{Name: "z", Weight: 1}, {Name: "idle"}, {Name: "z", Weight: 1, Port: 81},
			{Name: "missing", Weight: 1, Invalid: &source.Problem{Code: source.CodeMissingBackend}},
			{Name: "foreign", Weight: 1, Invalid: &source.Problem{Code: source.CodeNotPermitted}},
			{Name: "guarded", Weight: 1, Filters: guard},
		}
	}), route("rival", "h", "/", inClass("x")))
	assert.Equal(t, []string{"set h/ z,missing"}, r.calls)

	r.change(put(route("a", "h", "/", func(v *source.IngressValues) { v.Filters = guard })))
	assert.Equal(t, []string{"delete h/ z,missing"}, r.calls, "the rival must not inherit the path")
	assert.Contains(t, r.log.String(), "no usable target")
}

func TestCompleteBatchPrunes(t *testing.T) {
	r := newRig(t)
	kept := route("a", "kept", "/")
	r.complete(kept, route("b", "gone", "/"), route("c", "down", "/", func(v *source.IngressValues) { v.Origin.Source = "other" }))

	r.fail = func(string) error { return errors.New("busy") }
	assert.Positive(t, r.complete(kept).ResyncAfter)
	r.fail = func(string) error { return nil }
	assert.Zero(t, r.complete(kept).ResyncAfter)
	assert.Equal(t, []string{"delete gone/ b"}, r.calls)
}

func TestErrorFailsOnlyItsOwnKey(t *testing.T) {
	r, full := newRig(t), errors.New("full")
	r.fail = func(place string) error { return map[string]error{"bad/": sink.Permanent(full)}[place] }
	bad := route("a", "bad", "/")
	b := r.complete(bad, route("b", "good", "/"))
	require.Len(t, b.Failed, 1)
	require.ErrorIs(t, b.Failed[source.KeyOf(bad)], full)
	assert.True(t, sink.IsPermanent(b.Failed[source.KeyOf(bad)]))
	assert.Equal(t, map[string]string{"good/": "b"}, r.entries)
}

// After any edits and failures, retrying leaves what a fresh sink would write.
func TestRetriesConverge(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t)
		r.complete()
		live, owed := map[string]*source.IngressValues{}, map[string]sink.Change{}
		settle := func() {
			var changes []sink.Change
			for _, id := range slices.Sorted(maps.Keys(owed)) {
				changes = append(changes, owed[id])
			}
			b := r.change(changes...)
			maps.DeleteFunc(owed, func(_ string, c sink.Change) bool { return b.Failed[c.Key] == nil })
		}
		r.fail = func(string) error { return []error{nil, errors.New("busy")}[random.IntN(2)] }
		pick := func(n int) string { return fmt.Sprint(random.IntN(n)) }
		for range 60 {
			v := route(pick(5), pick(2), "/"+pick(2), inClass(pick(3)))
			if id := v.ItemID(); live[id] != nil && random.IntN(2) == 0 {
				owed[id] = drop(live[id])
				delete(live, id)
			} else {
				live[id], owed[id] = v, put(v)
			}
			if random.IntN(2) == 0 {
				settle()
			}
		}
		for len(owed) > 0 {
			settle()
		}
		fresh := newRig(t)
		fresh.complete(slices.Collect(maps.Values(live))...)
		require.Equal(t, fresh.entries, r.entries, "seed %d", seed)
	}
}

// A pairCache takes two targets at most.
type pairCache struct{ *rig }

func (c pairCache) Set(host, path string, targets []string) error {
	if len(targets) > 2 {
		return errors.New("too many targets")
	}
	return c.rig.Set(host, path, targets)
}

func TestWhatTheCacheOfV3IOTakes(t *testing.T) {
	r := newRig(t)
	r.sink = hostcache.New(pairCache{r})
	routeAt := func(path string, targets ...source.Target) *source.IngressValues {
		route := &source.IngressValues{Host: "a.test", Path: path, Targets: targets, Origin: &source.Origin{}}
		require.NoError(t, route.Normalize())
		return route
	}
	target := func(name string, weight int32) source.Target {
		return source.Target{Type: source.TargetName, Name: name, Weight: weight}
	}
	b := r.complete(routeAt("/caf%C3%A9 x", target("a", 1)), routeAt("/a%2fb", target("a", 1)), routeAt("/three", target("a", 2), target("b", 1), target("c", 7)))
	assert.Empty(t, b.Failed)
	assert.Equal(t, map[string]string{"a.test/café x": "a", "a.test/three": "a,c"}, r.entries)
	assert.Contains(t, r.log.String(), "takes only two")
}
