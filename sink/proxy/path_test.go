package proxy_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/routefeed/routefeed/internal/match/urlpath"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

var parameters = regexp.MustCompile(`;[^/]*`)

// laxly reads a path as the most forgiving backend would.
func laxly(t require.TestingT, escaped string) string {
	decoded, err := url.PathUnescape(escaped)
	require.NoError(t, err)
	return path.Clean(parameters.ReplaceAllString(strings.ReplaceAll(decoded, `\`, "/"), ""))
}

// confined returns a check that a request for any target either is refused or
// reaches the backend below /public, where all of the routes lead. The check
// returns the status.
func confined(tb testing.TB) func(t require.TestingT, target string) int {
	r := newRig(tb)
	r.service("web", r.pod(func(w http.ResponseWriter, req *http.Request) { w.Header().Set("Uri", req.RequestURI) }))
	var batch sink.Batch
	add := func(item source.Item) {
		batch.Changes = append(batch.Changes, sink.Change{Key: source.KeyOf(item), New: item})
	}
	route := func(pathType source.PathType, path string, rewrite *source.PathRewrite) {
		for backend := range r.Table.Backends() {
			add(&source.IngressValues{
				PathType: pathType, Path: path, Origin: &source.Origin{Ref: source.Ref{Source: backend.Source}},
				Targets: []source.Target{source.ServiceTarget(backend.Namespace, backend.Name, backend.Port)},
				Filters: []source.Filter{{Rewrite: &source.Rewrite{Path: rewrite}}},
			})
		}
	}
	for backend := range r.Table.Backends() {
		add(backend)
	}
	route(source.PathPrefix, "/public", nil)
	route(source.PathPrefix, "/prefix", &source.PathRewrite{Type: source.RewritePrefix, Value: "/public"})
	route(source.PathRegexp, "/group(.*)", &source.PathRewrite{Type: source.RewriteGroups, Value: "/public/${1}"})
	route(source.PathRegexp, "/swap(.{0,2})(.*)", &source.PathRewrite{Type: source.RewriteGroups, Value: "/public/${2}${1}e"})
	table := memory.New()
	require.NoError(tb, table.Apply(tb.Context(), &batch))
	p := proxy.New(table, proxy.WithDialer(r.dial), proxy.WithLogger(quiet))
	tb.Cleanup(p.CloseIdleConnections)

	return func(t require.TestingT, target string) int {
		u, err := url.ParseRequestURI(target)
		if err != nil {
			return http.StatusBadRequest // as net/http answers
		}
		req, w := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		req.URL, req.RequestURI = u, target
		p.ServeHTTP(w, req)
		if w.Code != http.StatusOK {
			require.Contains(t, []int{400, 404}, w.Code)
			require.Empty(t, w.Header().Get("Uri"))
			return w.Code
		}
		sent, _, _ := strings.Cut(w.Header().Get("Uri"), "?")
		require.True(t, strings.HasPrefix(laxly(t, sent)+"/", "/public/"), "%q went out as %q", target, sent)
		if match, _ := table.Lookup(req); match.Route.Path == "/public" {
			require.Equal(t, match.Path(), urlpath.Normalize(sent))
		}
		return w.Code
	}
}

var pathCases = map[string]int{
	"/public/a.b/..c/.d": 200, "/x/../public/%61": 200, "/public/a%2Fb": 200, "/public/%252e%252e/x": 200, "/public?a b": 200, "/group/x": 200,
	"/public/../secret": 404, "/public/%2e%2E/secret": 404, "/public%2Fx": 404,
	"/public/..%2Fsecret": 400, `/public/..\secret`: 400, "/public/a%5c%2e%2e%5c..": 400, "/public/..;/secret": 400,
	"/prefix/..%2fsecret": 400, "/group../secret": 400, "/swap%2F/": 400,
}

func TestPathsThatHideDotSegmentsAreRefused(t *testing.T) {
	check := confined(t)
	for target, status := range pathCases {
		assert.Equal(t, status, check(t, target), target)
	}
}

func TestNoPathLeavesWhatWasMatched(t *testing.T) {
	check := confined(t)
	start := rapid.SampledFrom([]string{"/public/", "/prefix/", "/group", "/swap", "/"})
	piece := rapid.SampledFrom([]string{"/", "/", ".", "..", "..", "%2e", "%2F", "%5c", `\`, ";", "%3b", "%25", "2", "public", "a", "?", "#", " ", "é"})
	rapid.Check(t, func(t *rapid.T) {
		for range 5 {
			check(t, start.Draw(t, "start")+strings.Join(rapid.SliceOfN(piece, 0, 8).Draw(t, "pieces"), ""))
		}
	})
}

func FuzzPath(f *testing.F) {
	for target := range pathCases {
		f.Add(target)
	}
	check := confined(f)
	f.Fuzz(func(t *testing.T, target string) { check(t, target) })
}
