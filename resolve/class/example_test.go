package class_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleWithControllers() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: public}
spec: {controller: example.com/edge}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: private}
spec: {controller: example.com/vpn}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: shop}
spec:
  ingressClassName: public
  defaultBackend: {service: {name: store, port: {name: http}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: admin, namespace: shop}
spec:
  ingressClassName: private
  defaultBackend: {service: {name: admin, port: {name: http}}}
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.Resolve(class.New(class.WithControllers("example.com/edge"))),
		routefeed.Without("endpoints"),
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
		fmt.Println(route.Origin, "through", route.Entry)
	}
	// Output: Ingress shop/store through class public
}
