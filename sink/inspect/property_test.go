package inspect_test

import (
	"flag"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

var seeds = flag.Uint64("seeds", 20, "how many random cases each property test tries")

// A world is a set of routes from a universe small enough to try every request.
type world struct {
	listeners []*source.Entry
	routes    []*source.IngressValues
}

func listener(name string, protocol source.Protocol, port int32, host string) *source.Entry {
	edge := source.Ref{Kind: "Gateway", Namespace: "default", Name: "edge"}
	return &source.Entry{Listener: &source.Listener{Gateway: edge, Parent: edge, Name: name, Protocol: protocol, Port: port, Hostname: host}}
}

var (
	broadListeners  = []*source.Entry{listener("http", source.HTTP, 80, ""), listener("https", source.HTTPS, 443, ""), listener("admin", source.HTTP, 8080, "")}
	narrowListeners = []*source.Entry{listener("a", source.HTTP, 80, "a.test"), listener("under-a", source.HTTP, 80, "*.a.test")}
	plainClass      = &source.Entry{Class: "plain"}
	rankedClass     = &source.Entry{Class: "ranked"}
	owningClass     = &source.Entry{Class: "owning"}
)

func randomWorld(r fixture.Random) (w world, entries []*source.Entry) {
	w.listeners = slices.Concat(broadListeners, narrowListeners[:r.IntN(3)])
	for range 1 + r.IntN(3) {
		entries = append(entries, fixture.Pick(r, append([]*source.Entry{plainClass, rankedClass, owningClass}, w.listeners...)...))
	}
	for i := range 3 + r.IntN(14) {
		w.put(i, randomRoute(r, fmt.Sprint("r", i), entries))
	}
	return w, entries
}

// put sets or adds the i-th route, unless another has its match.
func (w *world) put(i int, route *source.IngressValues) {
	switch {
	case slices.ContainsFunc(w.routes, func(o *source.IngressValues) bool {
		return o.ItemID() == route.ItemID() && o.Origin.Name != route.Origin.Name
	}):
	case i < len(w.routes):
		w.routes[i] = route
	default:
		w.routes = append(w.routes, route)
	}
}

func randomRoute(r fixture.Random, name string, entries []*source.Entry) *source.IngressValues {
	v := &source.IngressValues{
		Origin: &source.Origin{Ref: source.Ref{Kind: "Route", Name: name}}, Entry: fixture.Pick(r, entries...),
		Host: fixture.Pick(r, "", "", "a.test", "a.test", "b.a.test", "*.test", "*.a.test"), Path: fixture.Pick(r, "/", "/", "/a", "/a/", "/a/b", "/ab"),
	}
	if l := v.Entry.Listener; l != nil {
		host, ok := hostname.Intersect(l.Hostname, v.Host)
		if v.Host, v.AnyDepth = host, true; !ok {
			v.Host = l.Hostname
		}
	} else if v.Default = r.OneIn(5); r.OneIn(3) {
		v.TLS = []source.TLS{{}}
	}
	if v.OwnsHost = v.Entry == owningClass && v.Host != ""; v.Entry == rankedClass {
		v.Rank = &source.Rank{Order: r.IntN(3)}
	}
	if !v.Default {
		if v.PathType = fixture.Pick(r, source.PathPrefix, source.PathPrefix, source.PathPrefix, source.PathExact, source.PathRegexp); v.PathType == source.PathRegexp {
			v.Path = fixture.Pick(r, "/a.*", "/[ab]+", "/a/[^/]+", ".*")
		}
		v.Method = fixture.Pick(r, "", "", "", "", "GET", "POST")
		a, either, b := source.Predicate{Name: "X-A", Value: "1"}, source.Predicate{Name: "X-A", Value: "[12]", Regexp: true}, source.Predicate{Name: "X-B", Value: "1"}
		v.Headers = fixture.Pick(r, nil, nil, nil, nil, []source.Predicate{a}, []source.Predicate{either}, []source.Predicate{b}, []source.Predicate{a, b})
		if r.OneIn(6) {
			v.Query = []source.Predicate{{Name: "q", Value: "1"}}
		}
	}
	randomAction(r, v)
	if err := v.Normalize(); err != nil {
		panic(err)
	}
	return v
}

func randomAction(r fixture.Random, v *source.IngressValues) {
	v.Filters, v.Targets = nil, []source.Target{source.ServiceTarget("default", fixture.Pick(r, "web", "web", "api"), 80)}
	path := &source.PathRewrite{Type: source.RewriteFull, Value: fixture.Pick(r, "/", "/a")}
	if v.PathType == source.PathPrefix && r.OneIn(2) {
		path.Type = source.RewritePrefix
	}
	switch r.IntN(10) {
	case 0:
		v.Targets = append(v.Targets, source.Target{Type: source.TargetService, Name: "next", Port: 80, Weight: 1 + r.Int32N(2)})
	case 1:
		v.Filters = []source.Filter{{Rewrite: &source.Rewrite{Path: path}}}
	case 2:
		v.Filters = []source.Filter{{Redirect: &source.Redirect{Status: 302, Scheme: "https", Host: fixture.Pick(r, "", "a.test"), Path: path}}}
	}
}

func (w world) mutate(r fixture.Random, entries []*source.Entry) world {
	w.routes = slices.Clone(w.routes)
	for range 1 + r.IntN(2) {
		switch i := r.IntN(len(w.routes)); r.IntN(5) {
		case 0:
			w.put(len(w.routes), randomRoute(r, fmt.Sprint("n", r.Uint32()), entries))
		case 1:
			w.put(i, randomRoute(r, w.routes[i].Origin.Name, entries))
		case 2:
			changed := w.routes[i].Clone()
			randomAction(r, &changed)
			w.routes[i] = &changed
		case 3:
			w.listeners = slices.Concat(broadListeners, narrowListeners)
		default:
			w.routes = slices.Delete(w.routes, i, i+min(1, len(w.routes)-1))
		}
	}
	return w
}

// fill gives the world to a sink.
func fill[S sink.Sink](t *testing.T, w world, s S) S {
	b := &sink.Batch{Complete: true}
	for _, entry := range w.listeners {
		b.Changes = append(b.Changes, sink.Change{Key: source.KeyOf(entry), New: entry})
	}
	for _, route := range w.routes {
		b.Changes = append(b.Changes, sink.Change{Key: source.KeyOf(route), New: route})
	}
	require.NoError(t, s.Apply(t.Context(), b))
	return s
}

var everyHost = []string{"a.test", "b.a.test", "x.test", "x.x.test", "x.a.test", "x.x.a.test", "x.x"}

// everyRequest yields the same value, changed to each request that the routes can tell apart.
func everyRequest(scheme string, hosts []string, port string) iter.Seq[*http.Request] {
	var headers []http.Header
	for _, a := range [][]string{nil, {"1"}, {"2"}} {
		headers = append(headers, http.Header{"X-A": a}, http.Header{"X-A": a, "X-B": {"1"}})
	}
	return func(yield func(*http.Request) bool) {
		r := &http.Request{URL: &url.URL{Scheme: scheme}}
		for _, host := range hosts {
			r.Host, r.URL.Host = host+port, host+port
			for _, r.URL.Path = range []string{"/", "/x", "/a", "/a/", "/a/x", "/a/x/x", "/a/b", "/a/b/", "/a/b/x", "/ab", "/ab/", "/ab/x", "/ax", "/aa", "/b"} {
				for i := range 6 * len(headers) {
					r.Method, r.URL.RawQuery, r.Header = [...]string{"GET", "POST", "PUT"}[i%3], [...]string{"", "q=1"}[i/3%2], headers[i/6]
					if !yield(r) {
						return
					}
				}
			}
		}
	}
}

var doors = []struct {
	scheme, suffix string
	port           int32
}{{"http", "", 80}, {"https", "", 443}, {"http", ":8080", 8080}}

// servesAt reports whether a route makes the port count for the host.
func servesAt(routes []*source.IngressValues, host string, port int32) bool {
	return port == 80 || slices.ContainsFunc(routes, func(v *source.IngressValues) bool {
		l := v.Entry.Listener
		return hostname.Matches(v.Host, v.AnyDepth, host) && (l != nil && l.Port == port || port == 443 && len(v.TLS) > 0)
	})
}

func TestDiffMissesNothingThatBruteForceFinds(t *testing.T) {
	differing := 0
	for seed := range *seeds {
		r := fixture.NewRandom(seed)
		old, entries := randomWorld(r)
		now := old.mutate(r, entries)
		oldIn, nowIn := fill(t, old, inspect.New()), fill(t, now, inspect.New())
		differs := func(r *http.Request) bool {
			return oldIn.Explain(memory.Scope{}, r).String() != nowIn.Explain(memory.Scope{}, r).String()
		}
		comparison := diff(t, oldIn, nowIn, inspect.DiffOptions{})
		reported := map[[2]*source.IngressValues]bool{}
		for _, d := range comparison.Differences {
			if d.Via != "" {
				continue
			}
			r, err := http.NewRequest(d.Request.Method, d.Request.URL, nil)
			require.NoError(t, err)
			for _, h := range d.Request.Headers {
				r.Header.Add(h.Name, h.Value)
			}
			moved := d.Change == inspect.ChangeEntry && d.Old.Route.Entry.ItemID() != d.New.Route.Entry.ItemID()
			require.True(t, moved || differs(r), "seed %d: %s", seed, d.Request)
			reported[[2]*source.IngressValues{d.Old.Route, d.New.Route}] = true
		}
		differing += min(len(reported), 1)

		oldTable, nowTable, all := fill(t, old, memory.New()), fill(t, now, memory.New()), slices.Concat(old.routes, now.routes)
		// An outcome depends on nothing but the route and the URL.
		type trial struct {
			routes [2]*source.IngressValues
			url    url.URL
		}
		tried := map[trial]bool{}
		for _, door := range doors {
			counted := slices.DeleteFunc(slices.Clone(everyHost), func(host string) bool { return !servesAt(all, host, door.port) })
			for r := range everyRequest(door.scheme, counted, door.suffix) {
				a, _ := oldTable.Lookup(r)
				b, _ := nowTable.Lookup(r)
				this := trial{[2]*source.IngressValues{a.Route, b.Route}, *r.URL}
				if a.Route == b.Route || reported[this.routes] || tried[this] {
					continue
				}
				if tried[this] = true; differs(r) {
					t.Fatalf("seed %d: missed %s %s %v, from %v to %v", seed, r.Method, r.URL, r.Header, a.Route, b.Route)
				}
			}
		}
	}
	require.Greater(t, differing, int(*seeds/3))
}

func TestShadowedRulesAreThoseThatNoRequestReaches(t *testing.T) {
	total := 0
	for seed := range *seeds {
		w, _ := randomWorld(fixture.NewRandom(seed))
		findings, err := fill(t, w, inspect.New()).Check(t.Context())
		require.NoError(t, err)
		var got, want []string
		for _, f := range findings {
			if f.Code == inspect.CodeShadowed {
				got = append(got, f.Origin.Name)
			}
		}
		byEntry := map[*source.Entry][]*source.IngressValues{}
		for _, route := range w.routes {
			byEntry[route.Entry] = append(byEntry[route.Entry], route)
		}
		for entry, routes := range byEntry {
			table, wins, door := fill(t, world{w.listeners, routes}, memory.New()), map[*source.IngressValues]bool{}, doors[0]
			for _, d := range doors {
				if entry.Listener != nil && entry.Listener.Port == d.port {
					door = d
				}
			}
			for r := range everyRequest(door.scheme, everyHost, door.suffix) {
				match, _ := table.Lookup(r)
				wins[match.Route] = true
			}
			for _, route := range routes {
				if !wins[route] {
					want = append(want, route.Origin.Name)
				}
			}
		}
		require.ElementsMatch(t, want, got, "seed %d", seed)
		total += len(want)
	}
	require.Greater(t, total, int(*seeds/3))
}
