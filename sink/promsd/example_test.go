package promsd_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/promsd"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	targets, err := promsd.New(promsd.WithWildcardLabel("probe"))
	if err != nil {
		log.Fatal(err)
	}
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths("../../examples/manifests"))), routefeed.To(targets))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	if err := feed.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer stop()

	// A program mounts the handler; here it is asked as Prometheus would.
	answer := httptest.NewRecorder()
	targets.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/targets", nil))
	var groups []struct {
		Targets []string
		Labels  map[string]string
	}
	_ = json.Unmarshal(answer.Body.Bytes(), &groups)
	for _, g := range groups {
		fmt.Println(g.Targets, g.Labels["__meta_routefeed_name"])
	}
	// Output:
	// [http://admin.example.com/] admin
	// [http://admin.example.com/carts/export] admin
	// [http://probe.brands.example.com/] brands
	// [http://shop.example.com/] storefront
	// [http://shop.example.com/basket] storefront
	// [http://shop.example.com/cart] cart
	// [] cart
}
