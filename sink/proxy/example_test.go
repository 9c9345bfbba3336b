package proxy_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop}
spec:
  rules:
    - host: shop.example.com
      http:
        paths:
          - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata: {name: cart}
spec: {ports: [{port: 80}]}
`
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))), routefeed.To(table))
	if err == nil {
		err = feed.Start(ctx)
	}
	if err != nil {
		log.Print(err)
		return
	}

	handler := proxy.New(table)
	for _, path := range []string{"/cart", "/other"} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", "http://shop.example.com"+path, nil))
		fmt.Print(w.Code, " ", w.Body)
	}
	// Output:
	// 503 the backend has no ready endpoint
	// 404 no route matches the request
}
