package ui_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/testing/feedtest"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/ui"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

// A site serves a page on loopback, under a prefix.
type site struct {
	url    string
	server *httptest.Server
	page   *ui.Page
	feed   *routefeed.Feed
	down   atomic.Bool
}

func newSite(t *testing.T) *site {
	s := &site{}
	s.page = ui.New(func() sink.Status { return s.feed.Status() })
	s.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.down.Load() {
			panic(http.ErrAbortHandler)
		}
		http.StripPrefix("/under", s.page).ServeHTTP(w, r)
	}))
	t.Cleanup(s.server.Close)
	return s
}

func (s *site) serve(feed *routefeed.Feed) *site {
	s.feed = feed
	s.server.Start()
	s.url = s.server.URL + "/under/"
	return s
}

// sample serves the manifests in testdata/deploy.
func sample(t *testing.T) *site {
	t.Chdir("testdata")
	s := newSite(t)
	files := manifest.New(manifest.WithPaths("deploy"), manifest.WithPartial())
	return s.serve(feedtest.Run(t, routefeed.From(files, routefeed.Named("files")), routefeed.To(memory.New()), routefeed.To(s.page)))
}

// empty serves a feed that the test fills.
func empty(t *testing.T, opts ...routefeed.Option) (*site, *feedtest.Feed) {
	s := newSite(t)
	f := feedtest.Start(t, append(opts, routefeed.To(s.page))...)
	return s.serve(f.Feed), f
}

// A lateSource is empty, and complete once it is closed.
type lateSource chan struct{}

func (late lateSource) Run(ctx context.Context, stream *source.Stream) error {
	select {
	case <-late:
		return feedtest.NewSource().Run(ctx, stream)
	case <-ctx.Done():
		return nil
	}
}

// starting serves a feed that waits for its source.
func starting(t *testing.T, late lateSource) *site {
	s := newSite(t)
	feed, err := routefeed.New(routefeed.From(late, routefeed.Named("west")), routefeed.To(s.page), routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	ended := make(chan error)
	go func() { ended <- feed.Run(t.Context()) }()
	t.Cleanup(func() { require.NoError(t, <-ended) })
	return s.serve(feed)
}
