package memory_test

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed/internal/match/pattern"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// to returns a finished route that leads to the named Services.
func to(route source.IngressValues, services ...string) *source.IngressValues {
	route.Origin = &source.Origin{}
	for _, name := range services {
		route.Targets = append(route.Targets, source.ServiceTarget("default", name, 80))
	}
	if err := route.Normalize(); err != nil {
		panic(err)
	}
	return &route
}

func put(item source.Item) sink.Change    { return sink.Change{Key: source.KeyOf(item), New: item} }
func remove(item source.Item) sink.Change { return sink.Change{Key: source.KeyOf(item), Old: item} }

func change(t *testing.T, table *memory.Table, changes ...sink.Change) {
	require.NoError(t, table.Apply(t.Context(), &sink.Batch{Changes: changes}))
}

func tableOf(t *testing.T, items ...source.Item) *memory.Table {
	table := memory.New()
	for _, item := range items {
		change(t, table, put(item))
	}
	return table
}

func get(url string) *http.Request { return httptest.NewRequest(http.MethodGet, url, nil) }

func reached(table *memory.Table, r *http.Request) string {
	if match, ok := table.Lookup(r); ok {
		return strings.Join(match.Route.TargetNames(), ",")
	}
	return "none"
}

// allocations takes the least of many counts, since under the race detector a
// sync.Pool drops a quarter of what it is given.
func allocations(f func()) float64 {
	least := testing.AllocsPerRun(1, f)
	for i := 0; i < 100 && least > 0; i++ {
		least = min(least, testing.AllocsPerRun(1, f))
	}
	return least
}

func TestReadsAllocateNothing(t *testing.T) {
	gateway := source.Ref{Kind: "Gateway", Name: "edge"}
	listener := func(name, hostname string) *source.Entry {
		return &source.Entry{Listener: &source.Listener{Gateway: gateway, Parent: gateway, Name: name, Hostname: hostname, Protocol: source.HTTP, Port: 80}}
	}
	backend := &source.Backend{BackendID: source.BackendID{Namespace: "default", Name: "plain", Port: 80}}
	longHost := strings.Repeat("long.", 20) + "test"
	table := tableOf(t, backend, listener("any", ""), listener("one", "hidden.test"),
		to(source.IngressValues{Host: "a.test", Path: "/a"}, "plain"),
		to(source.IngressValues{Host: longHost, Path: "/a"}, "long"),
		to(source.IngressValues{Host: "*.b.test", AnyDepth: true}, "wild", "card"),
		to(source.IngressValues{Host: "a.test", Path: "/h", Headers: []source.Predicate{{Name: "x-a", Value: "1"}}}, "header"),
		to(source.IngressValues{Host: "a.test", Path: "/q", Query: []source.Predicate{{Name: "v", Value: "a b"}}}, "query"),
		to(source.IngressValues{Host: "a.test", Path: "/r/[0-9]+", PathType: source.PathRegexp}, "regexp"),
		to(source.IngressValues{Host: "ranked.test", Rank: &source.Rank{Order: 1}}, "ranked"),
		to(source.IngressValues{Path: "/gateway", Entry: listener("any", "")}, "gateway"),
	)
	for url, want := range map[string]string{
		"http://a.test/a/b":                          "plain",
		"http://A.Test.:8080/a":                      "plain",
		"http://a.test/x/../%61/b%20c/d%2fe":         "plain",
		"http://" + strings.ToUpper(longHost) + "/a": "long",
		"http://x.y.b.test/":                         "wild,card",
		"http://a.test/h":                            "header",
		"http://a.test/q?x=1&v=a+b":                  "query",
		"http://a.test/r/42":                         "regexp",
		"http://ranked.test/":                        "ranked",
		"http://other.test:81/gateway":               "gateway",
		"http://hidden.test/gateway":                 "none",
		"http://a.test/miss":                         "none",
	} {
		req := get(url)
		req.Header.Set("X-A", "1")
		require.Equal(t, want, reached(table, req), url)
		assert.Zero(t, allocations(func() { table.Lookup(req) }), url)
		assert.Zero(t, allocations(func() { table.LookupIn(memory.Scope{Gateway: "edge"}, req) }), url)
		assert.Zero(t, allocations(func() { _, _ = table.Get(req.Host, req.URL.Path) }), url)
	}
	match, _ := table.Lookup(get("http://a.test/a/b"))
	assert.Zero(t, allocations(func() { match.Path() }))
	assert.Zero(t, allocations(func() { table.Backend(backend.BackendID) }))
}

func TestMatchHasThePathAsMatched(t *testing.T) {
	table := tableOf(t, to(source.IngressValues{}, "all"))
	for url, want := range map[string]string{
		"http://a.test":                  "/",
		"http://a.test/x/%2e%2E/%61//b/": "/a//b/",
		"http://a.test/a%2fb/c%20d":      "/a%2Fb/c%20d",
		"http://a.test/a%2Fb/{c}":        "/a%2Fb/%7Bc%7D",
	} {
		match, ok := table.Lookup(get(url))
		require.True(t, ok)
		assert.Equal(t, want, match.Path(), url)
	}
}

func TestOnlyASCIILettersFold(t *testing.T) {
	table := tableOf(t, to(source.IngressValues{Host: "k-1.test"}, "k"))
	for _, host := range []string{"\u212a-1.test", "k\r1.test", "k-\x11.test"} {
		_, err := table.Get(host, "/")
		assert.ErrorIs(t, err, memory.ErrNoRoute, "%q", host)
	}
}

func TestServerRequestCannotClaimHTTPS(t *testing.T) {
	table := tableOf(t, to(source.IngressValues{Entry: &source.Entry{Listener: &source.Listener{Protocol: source.HTTPS, Port: 443}}}, "secure"))
	req := get("https://a.test/")
	req.TLS = nil
	assert.Equal(t, "none", reached(table, req))
	req.TLS = &tls.ConnectionState{}
	assert.Equal(t, "secure", reached(table, req))
}

func TestGet(t *testing.T) {
	invalid := func(name string, code source.Code) source.Target {
		return source.Target{Name: name, Weight: 1, Invalid: &source.Problem{Code: code}}
	}
	on := func(p source.Protocol) *source.Entry {
		return &source.Entry{Listener: &source.Listener{Name: string(p), Protocol: p}}
	}
	table := tableOf(t,
		to(source.IngressValues{Host: "a.test", Targets: []source.Target{
			{Name: "drained"}, invalid("forbidden", source.CodeNotPermitted), invalid("asleep", source.CodeMissingBackend),
		}}, "web", "web"),
		to(source.IngressValues{Host: "a.test", Method: "POST"}, "post"),
		to(source.IngressValues{Host: "a.test", Path: "/empty"}),
		to(source.IngressValues{Host: "tls.test", Entry: on(source.HTTP)}),
		to(source.IngressValues{Host: "tls.test", Entry: on(source.HTTPS)}, "secure"),
	)
	names, err := table.Get("A.test:8080", "")
	require.NoError(t, err)
	assert.Equal(t, []string{"asleep", "web"}, names)
	names, err = table.Get("tls.test", "/x?y")
	require.NoError(t, err)
	assert.Equal(t, []string{"secure"}, names)
	_, err = table.Get("a.test", "/empty")
	require.ErrorIs(t, err, memory.ErrNoTarget)
	_, err = table.Get("b.test", "/")
	require.ErrorIs(t, err, memory.ErrNoRoute)
}

func TestVeryDeepPrefixes(t *testing.T) {
	deep := strings.Repeat("/a", 70)
	table := tableOf(t, to(source.IngressValues{Path: deep}, "70"), to(source.IngressValues{Path: deep + "/a/a"}, "72"))
	assert.Equal(t, "70", reached(table, get("http://a.test"+deep+"/a")))
	assert.Equal(t, "72", reached(table, get("http://a.test"+strings.Repeat("/a", 5000))))
	assert.Equal(t, "none", reached(table, get("http://a.test"+deep[2:])))
}

// The route moves to and fro between keys that a lookup probes at different
// times, while the index grows and shrinks, and a fallback waits for a gap.
func TestLookupsSeeWholeBatches(t *testing.T) {
	places := []*source.IngressValues{
		to(source.IngressValues{Host: "a.test", Path: "/a"}, "moving"),
		to(source.IngressValues{Host: "a.test", Path: "/a/b/c", PathType: source.PathExact}, "moving"),
		to(source.IngressValues{Host: "*.test", Path: "/a/b"}, "moving"),
	}
	table := tableOf(t, places[0], to(source.IngressValues{}, "fallback"))
	var (
		readers sync.WaitGroup
		stop    atomic.Bool
	)
	for range 2 {
		readers.Go(func() {
			for req := get("http://a.test/a/b/c"); !stop.Load() && assert.Equal(t, "moving", reached(table, req)); {
			}
		})
	}
	for i := range 20_000 {
		other := put(to(source.IngressValues{Host: fmt.Sprintf("h%d.test", i%1000)}, "other"))
		if i/1000%2 == 1 {
			other = remove(other.New)
		}
		change(t, table, put(places[(i+1)%3]), other, remove(places[i%3]))
	}
	stop.Store(true)
	readers.Wait()
	assert.Equal(t, 2, table.Len())
}

func TestExternalNameWithoutPortsAnswersForAll(t *testing.T) {
	alias := &source.Backend{BackendID: source.BackendID{Name: "alias"}, ExternalName: "db.example.com"}
	table := tableOf(t, alias, &source.Backend{BackendID: source.BackendID{Name: "plain"}})
	found, _ := table.Backend(source.BackendID{Name: "alias", Port: 443})
	assert.Same(t, alias, found)
	_, ok := table.Backend(source.BackendID{Name: "plain", Port: 443})
	assert.False(t, ok)
}

func TestPrefixesOfEveryLength(t *testing.T) {
	table, path := memory.New(), ""
	for i := range 60 {
		path += "/" + "abcd"[:i%4+1]
		change(t, table, put(to(source.IngressValues{Host: "a.test", Path: path}, path)))
		for _, rest := range []string{"", "/", "/x", "/x" + strings.Repeat("/y", 50)} {
			require.Equal(t, path, reached(table, get("http://a.test"+path+rest)))
		}
		require.NotEqual(t, path, reached(table, get("http://a.test"+path+"x")))
	}
}

func TestChangedAndCompleteBatch(t *testing.T) {
	old, kept := &source.Backend{BackendID: source.BackendID{Name: "old"}}, &source.Backend{BackendID: source.BackendID{Name: "kept"}}
	table := tableOf(t, old, kept, &source.Entry{Class: "old"}, to(source.IngressValues{Host: "old.test"}, "old"))
	changed := table.Changed()
	select {
	case <-changed:
		t.Fatal("notified without a change")
	default:
	}
	route := to(source.IngressValues{Host: "new.test"}, "kept")
	require.NoError(t, table.Apply(t.Context(), &sink.Batch{Complete: true, Changes: []sink.Change{put(route), put(kept)}}))
	<-changed
	assert.Equal(t, []*source.IngressValues{route}, slices.Collect(table.Routes()))
	assert.Equal(t, []*source.Backend{kept}, slices.Collect(table.Backends()))
	assert.Empty(t, slices.Collect(table.Entries()))

	change(t, table, remove(kept))
	_, ok := table.Backend(kept.BackendID)
	assert.False(t, ok)
}

// A lookup skips the escaping of a path where that cannot change the answer.
func TestDecodedPathsMatchAsTheirEscapes(t *testing.T) {
	for name, route := range map[string]source.IngressValues{
		"prefix":  {Path: "/a%20b"},
		"exact":   {Path: "/a%20b/c", PathType: source.PathExact},
		"pattern": {Path: "/a%20b/.*", PathType: source.PathRegexp},
		"gRPC":    {GRPC: &source.GRPCMatch{Service: "a%20b"}},
		"ranked":  {Path: "/a%20b/.*", PathType: source.PathRegexp, Rank: &source.Rank{Order: -1}},
	} {
		table := tableOf(t, to(route, "spaced"), to(source.IngressValues{Path: "/"}, "other"))
		assert.Equal(t, "spaced", reached(table, get("http://a.test/a%20b/c")), name)
		assert.Equal(t, "other", reached(table, get("http://a.test/a%2520b/c")), name)
	}
}

func TestKeysOfEveryLengthDifferInEveryByte(t *testing.T) {
	for n := 1; n < 70; n++ {
		text := strings.Repeat("a", n)
		table := tableOf(t, to(source.IngressValues{Host: text, Path: "/"}, "host"), to(source.IngressValues{Host: "b", Path: "/" + text}, "path"))
		for i := range n {
			assert.Equal(t, "host", reached(table, get("http://"+text[:i]+"A"+text[i+1:])))
			assert.Equal(t, "none", reached(table, get("http://"+text[:i]+"c"+text[i+1:])))
			assert.Equal(t, "none", reached(table, get("http://b/"+text[:i]+"A"+text[i+1:])))
		}
	}
}

func TestGetNeverSkipsAnExtension(t *testing.T) {
	auth := []source.Filter{{Extension: &source.Extension{Kind: "Auth"}}}
	partly, alone := to(source.IngressValues{Path: "/partly"}, "open", "guarded"), to(source.IngressValues{Path: "/alone"}, "guarded")
	partly.Targets[1].Filters, alone.Targets[0].Filters = auth, auth
	table := tableOf(t, partly, alone, to(source.IngressValues{Path: "/all", Filters: auth}, "guarded"),
		to(source.IngressValues{Path: "/rewritten", Filters: []source.Filter{{Rewrite: &source.Rewrite{Host: "b.test"}}}}, "open"))
	for path, want := range map[string][]string{"/partly": {"open"}, "/rewritten": {"open"}, "/alone": nil, "/all": nil} {
		names, err := table.Get("a.test", path)
		assert.Equal(t, want, names, path)
		if want == nil {
			assert.ErrorIs(t, err, memory.ErrNoTarget, path)
		}
	}
}

func TestQueryIsReadAsByNetURL(t *testing.T) {
	table := tableOf(t, to(source.IngressValues{Query: []source.Predicate{{Name: "q", Value: "|1|a b|=", Regexp: true}}}, "met"))
	for _, query := range []string{"", "q", "q=", "q==", "q=1", "q=2&q=1", "&&q&x", "x&q=1&", "qq=1", "x=q=1", "=q", "x=%41&q=1", "%71=a+b", "q=a%20c", "q=1&x=%41"} {
		r := get("http://a.test/?" + query)
		values := r.URL.Query()["q"]
		assert.Equal(t, len(values) > 0 && slices.Contains([]string{"", "1", "a b", "="}, values[0]), reached(table, r) == "met", query)
	}
}

func TestPatternGoesWithItsRoute(t *testing.T) {
	route := to(source.IngressValues{Path: "/gone/[0-9]+", PathType: source.PathRegexp}, "web")
	table := tableOf(t, route)
	re, err := pattern.Compile(route.Path) // the table's own, since users share it
	require.NoError(t, err)
	compiled := weak.Make(re)
	change(t, table, remove(route))
	assert.Eventually(t, func() bool {
		runtime.GC()
		return compiled.Value() == nil
	}, time.Minute, time.Millisecond)
	runtime.KeepAlive(table)
}

func TestARequestMatchesThePathThatIsSpelledAlike(t *testing.T) {
	paths := []string{"/%5Bid%5D", "/[id]", "/a%28b%29", "/a(b)", "/a%28b)"}
	for _, path := range paths {
		table := tableOf(t, to(source.IngressValues{Path: path, PathType: source.PathPrefix}, "web"))
		for _, asked := range paths {
			assert.Equal(t, asked == path, reached(table, get(asked)) == "web", "%s for %s", asked, path)
		}
	}
}

func TestNoSpellingLeadsPastAGuard(t *testing.T) {
	prefix := func(path string, filters ...source.Filter) source.Item {
		return to(source.IngressValues{Path: path, PathType: source.PathPrefix, Filters: filters}, "web")
	}
	guard := source.Filter{Extension: &source.Extension{Kind: "Login"}}
	table := tableOf(t, prefix("/"), prefix("/free"), prefix("/admin/a%2Fb"), prefix("/admin", guard), prefix("/c+d", guard), prefix("/a(b)", guard),
		prefix("/%5Bid%5D", guard), prefix("/%5Bid%5D/free"), prefix("/[id]/open/to/all"),
		to(source.IngressValues{Path: "/me%40home", PathType: source.PathExact, Filters: []source.Filter{guard}}, "web"),
		to(source.IngressValues{Path: `/u/\w+(%40corp|\%2Bops)`, PathType: source.PathRegexp, Filters: []source.Filter{guard}}, "web"),
		to(source.IngressValues{Path: "/in%3Bpost", PathType: source.PathPrefix, Method: http.MethodPost, Filters: []source.Filter{guard}}, "web"))
	for path, want := range map[string]string{
		"//admin": "", "/admin%2Fusers": "", "/%2fadmin/": "", "/c%2Bd": "", "/a%28b%29": "", "/a%28b)": "",
		"/admin//x": "/admin", "/%61dmin/x%2Fy": "/admin", "/admin/a%2Fb": "/admin/a%2Fb",
		"//free": "/", "/x//admin": "/", "/%2561dmin": "/",
		"/[id]": "", "/[id]/x": "", "/%5Bid]": "", "//%5Bid%5D": "", "/me@home": "",
		"/%5Bid%5D/x%2Fy": "/%5Bid%5D", "/%5Bid%5D/free": "/%5Bid%5D/free", "/[id]/open/to/all": "/[id]/open/to/all",
		"/[id]x": "/", "/me@home/": "/", "/me@home/x": "/", "/me%40home": "/me%40home", "/in;post": "/",
		"/u/me@corp": "", "/u/me+ops": "", "/u//me%40corp": "", "/u/me%40corp": `/u/\w+(%40corp|\%2Bops)`, "/u/me@home": "/", "/u/meeops": "/",
	} {
		req := get("http://a.test" + path)
		match, ok := table.Lookup(req)
		candidates := table.Explain(memory.Scope{}, req)
		require.Equal(t, want != "", ok, path)
		assert.Same(t, match.Route, winnerOf(t, candidates), path)
		if ok {
			assert.Equal(t, want, match.Route.Path, path)
		} else {
			assert.True(t, slices.ContainsFunc(candidates, func(c memory.Candidate) bool { return c.Mismatch == memory.MismatchSpelling }), path)
		}
	}
}

func TestOtherSpellingsAreServedOnceTheGuardIsGone(t *testing.T) {
	guarded := to(source.IngressValues{Host: "*.test", Path: "/%5Bid%5D", PathType: source.PathPrefix,
		Filters: []source.Filter{{Extension: &source.Extension{Kind: "Login"}}}}, "admin")
	table := tableOf(t, guarded, to(source.IngressValues{Path: "/", PathType: source.PathPrefix}, "web"))
	assert.Equal(t, "none", reached(table, get("http://a.test/[id]")))
	assert.Equal(t, "web", reached(table, get("http://a.example/[id]")))
	change(t, table, remove(guarded))
	assert.Equal(t, "web", reached(table, get("http://a.test/[id]")))
}
