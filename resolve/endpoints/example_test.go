package endpoints_test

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
  defaultBackend: {service: {name: store, port: {name: http}}}
---
apiVersion: v1
kind: Service
metadata: {name: store, namespace: shop}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: store-1, namespace: shop, labels: {kubernetes.io/service-name: store}}
addressType: IPv4
ports: [{name: http, port: 8080}]
endpoints:
- {addresses: [192.0.2.1]}
- {addresses: [192.0.2.2], conditions: {ready: false}}
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.To(table), // the resolver is a standard one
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
		backend, _ := table.Backend(route.Backend(&route.Targets[0]))
		for _, endpoint := range backend.Usable() {
			fmt.Println(backend.BackendID, "is served by", endpoint.Address)
		}
	}
	// Output: shop/store:80 is served by 192.0.2.1:8080
}
