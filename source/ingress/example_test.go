package ingress_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleWithTargets() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: resize
  annotations: {example.com/workers: small large}
spec:
  defaultBackend: {service: {name: dispatcher, port: {number: 80}}}
`
	workers := ingress.New(ingress.WithTargets(func(ing *networkingv1.Ingress) ([]string, error) {
		// Without the annotation there are no names, and the Ingress is ignored.
		return strings.Fields(ing.Annotations["example.com/workers"]), nil
	}))

	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("resize.yaml", strings.NewReader(manifests)))),
		routefeed.Bare(), routefeed.Adapt(workers),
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
	fmt.Println(table.Get("images.example.com", "/resize"))
	// Output: [small large] <nil>
}
