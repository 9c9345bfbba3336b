package sink_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleFunc() {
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
	printer := sink.Func(func(_ context.Context, b *sink.Batch) error {
		if b.Complete {
			fmt.Println("all routes:") // a sink with a store drops the others now
		}
		for change, route := range b.Routes() {
			if route == nil {
				fmt.Println("delete", change.Old)
				continue
			}
			fmt.Println("put", route.Host+route.Path, route.TargetNames())
		}
		return nil
	})

	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.To(printer),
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
	// Output:
	// all routes:
	// put shop.example.com/cart [cart]
}
