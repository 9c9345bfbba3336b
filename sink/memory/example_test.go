package memory_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: shop}
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.To(table),
	)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := feed.Start(ctx); err != nil {
		fmt.Println(err)
		return
	}

	if match, ok := table.Lookup(httptest.NewRequest(http.MethodGet, "http://shop.example.com/x/../cart/42", nil)); ok {
		fmt.Println(match.Route.Path, match.Path())
	}
	fmt.Println(table.Get("shop.example.com", "/cart"))
	// Output:
	// /cart /cart/42
	// [cart] <nil>
}
