package addresses_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/addresses"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

// printer is a sink that asks for addresses alone.
type printer struct{}

func (printer) Needs() sink.Needs { return sink.Needs{Items: []source.ItemType{addresses.ItemType}} }

func (printer) Apply(_ context.Context, b *sink.Batch) error {
	for _, change := range b.Changes {
		if item, ok := change.New.(*addresses.Item); ok {
			fmt.Println(item.Object, item.IPs)
		}
	}
	return nil
}

func ExampleNew() {
	const manifests = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: shop}
spec:
  defaultBackend: {service: {name: store, port: {name: http}}}
status: {loadBalancer: {ingress: [{ip: 192.0.2.7}]}}
`
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.Resolve(addresses.New()), routefeed.Without("endpoints"),
		routefeed.To(printer{}),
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
	// Output: Ingress shop/store [192.0.2.7]
}
