package grant_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/grant"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/httproute"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleNew() {
	const manifests = `
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: store, namespace: shop}
spec:
  rules:
  - backendRefs:
    - {namespace: billing, name: pay, port: 80}
    - {namespace: billing, name: ledger, port: 80}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: shop, namespace: billing}
spec:
  from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}]
  to: [{group: "", kind: Service, name: pay}]
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.Bare(), routefeed.Adapt(httproute.New()), routefeed.Resolve(grant.New()),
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
		fmt.Println(route.TargetNames())
		fmt.Println(route.Targets[1].Invalid.Message)
	}
	// Output:
	// [pay]
	// Service billing/ledger is in another namespace; add a ReferenceGrant in "billing" from HTTPRoute in "shop" to this Service
}
