package ui_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/ui"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	var feed *routefeed.Feed
	page := ui.New(func() sink.Status { return feed.Status() })
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths("testdata/shop.yaml"))), routefeed.To(page),
		routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := feed.Start(ctx); err != nil {
		panic(err)
	}
	server := httptest.NewServer(page) // a program would listen on localhost
	defer server.Close()

	response, err := http.Get(server.URL + "/api/v1/routes?q=host=shop.test")
	if err != nil {
		panic(err)
	}
	defer response.Body.Close()
	var list struct{ Counts map[string]int }
	if err := json.NewDecoder(response.Body).Decode(&list); err != nil {
		panic(err)
	}
	fmt.Println(list.Counts)
	// Output: map[failing:1 live:2 lost:1 unattached:0]
}
