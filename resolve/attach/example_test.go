package attach_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleWithClasses() {
	const manifests = `
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: public
  listeners:
  - {name: www, port: 80, protocol: HTTP, hostname: www.example.com}
  - {name: staff, port: 80, protocol: HTTP, hostname: staff.example.org}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: ["*.example.com"]
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.Resolve(attach.New(attach.WithClasses("public"))),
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
	for route := range table.Routes() {
		fmt.Println(route, "through", route.Entry)
	}
	// Output: www.example.com/ through Gateway shop/edge/www
}
