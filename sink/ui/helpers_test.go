package ui_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/ui"
	"github.com/routefeed/routefeed/source/manifest"
)

func noStatus() sink.Status { return sink.Status{} }

// show returns a page on files of testdata.
func show(t testing.TB, files []string, opts ...routefeed.Option) *ui.Page {
	var feed *routefeed.Feed
	page := ui.New(func() sink.Status { return feed.Status() })
	feed = feedtest.Run(t, append(opts, routefeed.From(manifest.New(manifest.WithPaths(files...))), routefeed.To(page))...)
	return page
}

func showShop(t testing.TB) *ui.Page { return show(t, []string{"testdata/shop.yaml"}) }

// follow returns a page on a feed that the test fills.
func follow(t testing.TB) (*ui.Page, *feedtest.Feed) {
	var f *feedtest.Feed
	page := ui.New(func() sink.Status { return f.Feed.Status() })
	f = feedtest.Start(t, routefeed.To(page))
	return page, f
}

func localRequest(path string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, path, nil)
	r.Host, r.RemoteAddr = "localhost:7878", "127.0.0.1:50000"
	return r
}

func serve(page http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	page.ServeHTTP(w, r)
	return w
}

func body(t testing.TB, page http.Handler, path string) string {
	t.Helper()
	w := serve(page, localRequest("/api/v1/"+path))
	require.Equal(t, http.StatusOK, w.Code, w.Body)
	return w.Body.String()
}

// An answer has the parts of all answers that tests look at.
type answer struct {
	URL, Method string
	Headers     []string
	Total, More int
	Counts      map[string]int
	Stale       bool
	Routes      []route
	Neighbours  []route
	Findings    []struct{ Code string }
}

type route struct{ ID, Anchor, State, Host, Path string }

func get(t testing.TB, page http.Handler, path string) (a answer) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(body(t, page, path)), &a))
	return a
}

func revision(t testing.TB, page http.Handler, query string) string {
	t.Helper()
	var status struct{ Revision string }
	require.NoError(t, json.Unmarshal([]byte(body(t, page, "status"+query)), &status))
	return status.Revision
}
