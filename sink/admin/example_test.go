package admin_test

import (
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/admin"
	"github.com/routefeed/routefeed/sink/metrics"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths("routes.yaml"))), routefeed.Bare())
	if err != nil {
		log.Fatal(err)
	}
	server := admin.New(feed.Status, admin.WithHandler("/metrics", metrics.Handler(feed.Status)))

	// A program calls server.Serve, and then starts the feed.
	response := httptest.NewRecorder()
	server.ServeHTTP(response, httptest.NewRequest("GET", "/readyz", nil))
	fmt.Print(response.Code, " ", response.Body)
	// Output:
	// 503 not ready
	// waiting for source manifest
}
