package labels_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/labels"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleNew() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: resize
  labels: {example.com/function: resize, example.com/next: resize-v2}
spec:
  defaultBackend: {service: {name: dispatcher, port: {number: 80}}}
`
	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("resize.yaml", strings.NewReader(manifests)))),
		routefeed.Bare(), routefeed.Adapt(ingress.New()),
		routefeed.Resolve(labels.New([]string{"example.com/function", "example.com/next"})),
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
	fmt.Println(table.Get("fn.example.com", "/"))
	// Output: [resize resize-v2] <nil>
}
