package manifest_test

import (
	"context"
	"fmt"
	"log"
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
	// WithPaths reads files and folders instead, and WithWatch follows them.
	files := manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))

	table := memory.New()
	feed, err := routefeed.New(routefeed.From(files), routefeed.To(table))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := feed.Start(ctx); err != nil {
		fmt.Println(err)
		return
	}
	for route := range table.Routes() {
		fmt.Println(route.Host+route.Path, "from", route.Origin, "in", route.Origin.File)
	}
	// Output: shop.example.com/cart from Ingress shop/store in shop.yaml
}
