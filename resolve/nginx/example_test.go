package nginx_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/nginx"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  annotations: {nginx.ingress.kubernetes.io/rewrite-target: /$2}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - path: /api(/|$)(.*)
            pathType: ImplementationSpecific
            backend: {service: {name: api, port: {number: 80}}}`

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithReader("api.yaml", strings.NewReader(manifests)))),
		routefeed.Without("endpoints"), routefeed.Resolve(nginx.New()), routefeed.To(table))
	if err == nil {
		err = feed.Start(ctx)
	}
	if err != nil {
		log.Print(err)
		return
	}

	match, _ := table.Lookup(httptest.NewRequest("GET", "http://shop.example.com/API/orders", nil))
	for _, f := range match.Route.Filters {
		if f.Rewrite != nil {
			fmt.Println(match.Route.TargetNames(), f.Rewrite.Path.Apply(match.Route, match.Path()))
		}
	}
	// Output: [api] /orders
}
