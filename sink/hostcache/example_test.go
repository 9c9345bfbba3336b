package hostcache_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/sink/hostcache"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
)

// printer stands for a cache that a program already has.
type printer struct{}

func (printer) Set(host, path string, targets []string) error {
	_, err := fmt.Println("set", host, path, targets)
	return err
}

func (printer) Delete(host, path string, targets []string) error {
	_, err := fmt.Println("delete", host, path, targets)
	return err
}

func Example() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: nuclio-resize
  labels: {nuclio.io/function-name: resize}
spec:
  rules:
  - host: fn.example.com
    http:
      paths:
      - path: /resize
        pathType: ImplementationSpecific
        backend: {service: {name: nuclio-resize, port: {name: http}}}
`
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("resize.yaml", strings.NewReader(manifests)))),
		routefeed.Bare(), routefeed.Adapt(ingress.New()), routefeed.Resolve(labels.Nuclio()),
		routefeed.To(hostcache.New(printer{})),
	)
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := feed.Start(ctx); err != nil {
		fmt.Println(err)
	}
	// Output: set fn.example.com /resize [resize]
}
