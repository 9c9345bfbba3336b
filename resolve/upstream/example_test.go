package upstream_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	files := manifest.New(manifest.WithReader("cart.yaml", strings.NewReader(`
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: cart}
spec: {ports: [{port: 80}]}
---
apiVersion: apisix.apache.org/v2
kind: ApisixUpstream
metadata: {namespace: shop, name: cart}
spec:
  loadbalancer: {type: chash, hashOn: cookie, key: session}
  timeout: {connect: 500ms}
`)))
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(files), routefeed.Resolve(upstream.New()), routefeed.To(table),
		routefeed.WithLogger(slog.New(slog.DiscardHandler)))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	if err := feed.Start(ctx); err != nil {
		log.Fatal(err)
	}
	defer stop()

	backend, _ := table.Backend(source.BackendID{Source: "manifest", Namespace: "shop", Name: "cart", Port: 80})
	policy := upstream.Of(backend)
	fmt.Println(policy.Balancer, policy.Hash.On, policy.Hash.Key, policy.Timeouts.Connect, policy.Timeouts.Read)
	// Output: chash cookie session 500ms 1m0s
}
