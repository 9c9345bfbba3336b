package promsd_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/internal/testing/fixture"
	"github.com/routefeed/routefeed/internal/testing/frozen"
	"github.com/routefeed/routefeed/internal/testing/oracle"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/promsd"
	"github.com/routefeed/routefeed/sink/sinktest"
	"github.com/routefeed/routefeed/source"
)

const meta = "__meta_routefeed_"

type group struct {
	Targets []string
	Labels  map[string]string
}

func newSink(t *testing.T, opts ...promsd.Option) *promsd.Sink {
	s, err := promsd.New(opts...)
	require.NoError(t, err)
	return s
}

func ask(s *promsd.Sink) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	s.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
	return answer
}

func groupsOf(t *testing.T, s *promsd.Sink) (groups []group) {
	answer := ask(s)
	assert.Equal(t, "application/json", answer.Header().Get("Content-Type"))
	require.NoError(t, json.Unmarshal(answer.Body.Bytes(), &groups))
	return groups
}

// batchOf returns a complete batch of the source "east".
func batchOf(t *testing.T, routes ...source.IngressValues) *sink.Batch {
	b := &sink.Batch{Complete: true, Sources: []string{"east"}, Logger: slog.New(slog.DiscardHandler)}
	for _, route := range routes {
		require.NoError(t, route.Normalize())
		route.Origin = cmp.Or(route.Origin, &source.Origin{Ref: source.Ref{Source: "east", Kind: "Ingress", Name: "a"}})
		b.Changes = append(b.Changes, sink.Change{Key: source.KeyOf(&route), New: &route, Origin: route.Origin})
	}
	return b
}

func lines(text string) []string {
	return strings.Split(strings.ReplaceAll(text, ",\n", "\n"), "\n")
}

func TestContractOverHTTP(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		s := newSink(t)
		return sinktest.Subject{Sink: s, State: func() ([]string, error) { return lines(ask(s).Body.String()), nil }}
	})
}

func TestContractWithAFile(t *testing.T) {
	sinktest.Run(t, func(t *testing.T) sinktest.Subject {
		dir := filepath.Join(t.TempDir(), "targets")
		require.NoError(t, os.Mkdir(dir, 0o700))
		file := filepath.Join(dir, "routes.json")
		return sinktest.Subject{
			Sink:    newSink(t, promsd.WithFile(file)),
			Restart: func() (sink.Sink, error) { return promsd.New(promsd.WithFile(file)) },
			State: func() ([]string, error) {
				text, err := os.ReadFile(file)
				if errors.Is(err, fs.ErrNotExist) {
					return nil, nil
				}
				return lines(string(text)), err
			},
			SetDown: func(down bool) {
				if down {
					require.NoError(t, os.Rename(dir, dir+"-away"))
				} else {
					require.NoError(t, os.Rename(dir+"-away", dir))
				}
			},
		}
	})
}

func TestURLs(t *testing.T) {
	type route = source.IngressValues
	on := func(l source.Listener) route { return route{Host: "a.test", Entry: &source.Entry{Listener: &l}} }
	pattern := func(expr string) route { return route{Host: "a.test", Path: expr, PathType: source.PathRegexp} }
	for _, c := range []struct {
		route route
		// want is a URL or a reason, and withOptions what the options make of it.
		want, withOptions string
	}{
		{route{Host: "a.test", Path: "/a b/ü"}, "http://a.test/a%20b/%C3%BC", ""},
		{route{Host: "a.test", Path: "/a?b#c"}, "http://a.test/a%3Fb%23c", ""},
		{route{Host: "a.test", Default: true}, "http://a.test/", ""},
		{route{Host: "a.test", TLS: []source.TLS{{Hosts: []string{"*.test"}}}}, "https://a.test/", ""},
		{route{Host: "a.test", TLS: []source.TLS{{Hosts: []string{"b.test"}}}}, "http://a.test/", ""},
		{on(source.Listener{Protocol: source.HTTPS, Port: 443}), "https://a.test/", ""},
		{on(source.Listener{Protocol: source.HTTPS, Port: 80}), "https://a.test:80/", ""},
		{on(source.Listener{Protocol: source.HTTP, Port: 8080}), "http://a.test:8080/", ""},
		{on(source.Listener{Assumed: true}), "http://a.test/", ""},
		{on(source.Listener{Assumed: true, Port: 443}), "https://a.test/", ""},
		{route{Host: "*.a.test", TLS: []source.TLS{{Hosts: []string{"*.a.test"}}}}, "wildcard-host", "https://probe.a.test/"},
		{route{}, "any-host", "http://[2001:db8::1]/"},
		{route{Host: "a.test", Method: "GET", Query: []source.Predicate{{Name: "q", Value: "a&b c"}}}, "http://a.test/?q=a%26b+c", ""},
		{route{Host: "a.test", Query: []source.Predicate{{Name: "q", Value: "a+", Regexp: true}}}, "query-pattern", ""},
		{route{Host: "a.test", Method: "POST"}, "method", ""},
		{route{Host: "a.test", Headers: []source.Predicate{{Name: "X-A", Value: "1"}}}, "headers", ""},
		{route{Host: "a.test", GRPC: &source.GRPCMatch{}}, "grpc", ""},
		{pattern("/api(/|$)(.*)"), "http://a.test/api", ""},
		{pattern("(?i)^(/api)/.*"), "http://a.test/api/", ""},
		{pattern(".*"), "http://a.test/", ""},
		{pattern("/users/[0-9]+"), "path-pattern", ""},
		{pattern(`/a\?b`), "path-pattern", ""},
	} {
		outcome := func(opts ...promsd.Option) string {
			s := newSink(t, opts...)
			require.NoError(t, s.Apply(t.Context(), batchOf(t, c.route)))
			groups := groupsOf(t, s)
			require.Len(t, groups, 1)
			return strings.Join(groups[0].Targets, "") + groups[0].Labels[meta+"skipped"]
		}
		assert.Equal(t, c.want, outcome())
		assert.Equal(t, cmp.Or(c.withOptions, c.want), outcome(promsd.WithWildcardLabel("probe"), promsd.WithDefaultHost("2001:db8::1")))
	}
}

func TestEachTargetReachesTheRouteThatItNames(t *testing.T) {
	var targets, skipped int
	for seed := range uint64(6) {
		r, s := fixture.NewRandom(seed), newSink(t, promsd.WithWildcardLabel("probe"), promsd.WithDefaultHost("any.example"))
		f := feedtest.Start(t, routefeed.To(s))
		for range 100 {
			f.Send(r.Put())
		}
		routes, seen := slices.Collect(f.Table.Routes()), map[string]bool{}
		for _, g := range groupsOf(t, s) {
			if len(g.Targets) == 0 {
				skipped++
				require.NotEmpty(t, g.Labels[meta+"skipped"])
				continue
			}
			targets++
			require.False(t, seen[g.Targets[0]], "%s is there twice", g.Targets[0])
			seen[g.Targets[0]] = true
			named := slices.DeleteFunc(slices.Clone(routes), func(route *source.IngressValues) bool {
				o := route.Origin
				return o.Kind != g.Labels[meta+"kind"] || o.Namespace != g.Labels[meta+"namespace"] || o.Name != g.Labels[meta+"name"] || route.Field != g.Labels[meta+"field"]
			})
			req, err := http.NewRequest(http.MethodGet, g.Targets[0], nil)
			require.NoError(t, err)
			require.True(t, slices.ContainsFunc(named, func(route *source.IngressValues) bool {
				return oracle.Match([]*source.IngressValues{route}, nil, memory.Scope{}, req) != nil
			}), g)
		}
	}
	assert.Greater(t, targets, 15)
	assert.Positive(t, skipped)
}

func TestSharedURLIsOneTargetOfTheRouteThatWins(t *testing.T) {
	s := newSink(t)
	b := batchOf(t, source.IngressValues{Host: "a.test", Name: "prefix"}, source.IngressValues{Host: "a.test", Name: "exact", PathType: source.PathExact})
	require.NoError(t, s.Apply(t.Context(), b))
	require.Len(t, groupsOf(t, s), 1)
	assert.Equal(t, "exact", groupsOf(t, s)[0].Labels[meta+"rule"])
	require.NoError(t, s.Apply(t.Context(), &sink.Batch{Changes: []sink.Change{{Key: b.Changes[1].Key, Old: b.Changes[1].New}}}))
	assert.Equal(t, "prefix", groupsOf(t, s)[0].Labels[meta+"rule"])
}

func TestUnknownIsNotEmpty(t *testing.T) {
	s := newSink(t)
	assert.Equal(t, http.StatusServiceUnavailable, ask(s).Code)
	require.NoError(t, s.Apply(t.Context(), batchOf(t)))
	assert.JSONEq(t, "[]", ask(s).Body.String())
}

func TestSkippedRoutesAreLoggedOnce(t *testing.T) {
	var log bytes.Buffer
	s := newSink(t)
	for range 2 {
		b := batchOf(t, source.IngressValues{Host: "*.a.test"}, source.IngressValues{Host: "*.b.test"})
		b.Logger = slog.New(slog.NewTextHandler(&log, nil))
		require.NoError(t, s.Apply(t.Context(), b))
	}
	assert.Regexp(t, "^[^\n]*reason=wildcard-host routes=2\n$", log.String())
}

func TestFrozenSample(t *testing.T) {
	objects, err := os.ReadFile("testdata/routes.yaml")
	require.NoError(t, err)
	s := newSink(t, promsd.WithAnnotations("example.com/module"))
	feedtest.Start(t, routefeed.To(s)).Apply(string(objects))
	frozen.Assert(t, "targets.json", ask(s).Body.String())
	assert.NotContains(t, ask(s).Body.String(), "confidential")
}

func TestFileIsReplacedWhole(t *testing.T) {
	dir := t.TempDir()
	file := filepath.Join(dir, "routes.json")
	s := newSink(t, promsd.WithFile(file))
	var routes []source.IngressValues
	for i := range 200 {
		routes = append(routes, source.IngressValues{Host: fmt.Sprintf("h%d.test", i)})
	}
	require.NoError(t, s.Apply(t.Context(), batchOf(t, routes...)))
	before, err := os.Stat(file)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o644), before.Mode())
	require.NoError(t, s.Apply(t.Context(), batchOf(t, routes...)))
	after, err := os.Stat(file)
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "the same targets are not written again")

	var reader sync.WaitGroup
	done := make(chan struct{})
	reader.Go(func() {
		for {
			matches, _ := filepath.Glob(filepath.Join(dir, "*.json"))
			text, err := os.ReadFile(file)
			if !assert.NoError(t, err) || !assert.True(t, json.Valid(text)) || !assert.Len(t, matches, 1) {
				return
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for i := range 10 {
		assert.NoError(t, s.Apply(t.Context(), batchOf(t, routes[i:]...)))
	}
	close(done)
	reader.Wait()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestFileKeepsASourceUntilTheFeedIsWholeWithoutIt(t *testing.T) {
	file := filepath.Join(t.TempDir(), "routes.json")
	west := source.IngressValues{Host: "west.test", Origin: &source.Origin{Ref: source.Ref{Source: "west", Kind: "Ingress", Name: "a"}}}
	require.NoError(t, newSink(t, promsd.WithFile(file)).Apply(t.Context(), batchOf(t, west)))
	for _, whole := range []bool{false, true} {
		b := batchOf(t)
		b.Whole = whole
		require.NoError(t, newSink(t, promsd.WithFile(file)).Apply(t.Context(), b))
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, !whole, strings.Contains(string(text), "http://west.test/"))
	}
}

func TestAnotherProgramsFileIsLeftAlone(t *testing.T) {
	for _, text := range []string{`[{"targets":["node:9100"]}]`, `{"name":"a-package"}`} {
		file := filepath.Join(t.TempDir(), "other.json")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		assert.ErrorContains(t, newSink(t, promsd.WithFile(file)).Apply(t.Context(), batchOf(t)), "routefeed has not written")
		after, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, text, string(after))
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	_, err := promsd.New(promsd.WithFile("targets.txt"), promsd.WithWildcardLabel("a.b"), promsd.WithDefaultHost("a.test:80"))
	for _, key := range []string{"file: ", "wildcardLabel: ", "defaultHost: "} {
		assert.ErrorContains(t, err, key)
	}
}

func TestASlipInTheSettingsDropsNoTargetFromTheFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "routes.json")
	right := source.Scope{Input: "east.test"}.With(source.LimitSelector, "team=a")
	has := func(name string, scope source.Scope, routes []source.IngressValues, opts ...promsd.Option) bool {
		b := batchOf(t, routes...)
		b.Whole, b.Sources, b.Scopes = true, []string{name}, map[string]source.Scope{name: scope}
		require.NoError(t, newSink(t, append(opts, promsd.WithFile(file))...).Apply(t.Context(), b))
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		return strings.Contains(string(text), "http://a.test/")
	}
	routes, unserved := []source.IngressValues{{Host: "a.test"}}, right
	unserved.Kinds = []source.Kind{}
	assert.True(t, has("east", right, routes))
	assert.True(t, has("east", right.With(source.LimitSelector, "tema=a"), nil))
	assert.True(t, has("east", unserved, nil))
	assert.True(t, has("west", source.Scope{Input: "west.test"}, nil))
	assert.False(t, has("east", right, nil), "it is really gone")
	assert.True(t, has("east", right, routes))
	assert.False(t, has("west", source.Scope{}, nil, promsd.WithTakeOver()))
}
