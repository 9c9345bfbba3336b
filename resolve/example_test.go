package resolve_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
	"github.com/routefeed/routefeed/source/manifest"
)

// This resolver marks each route with the team of its Namespace. It runs again
// for a Namespace's objects when that label changes, and for no other change to it.
func Example() {
	const manifests = `
apiVersion: v1
kind: Namespace
metadata: {name: shop, labels: {team: checkout}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: store, namespace: shop}
spec:
  rules:
  - host: shop.example.com
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
`
	teamOfRoute := source.NewAttachment[string]("example.com/team")
	teams := resolve.NewInput(kinds.Namespace, func(ns *corev1.Namespace) (string, bool) {
		team, ok := ns.Labels["team"]
		return team, ok
	})
	marker := resolve.New(resolve.Description{Name: "team", Inputs: []resolve.Dependency{teams}}, func(o *resolve.Object) error {
		if team, ok := teams.Get(o, "", o.Origin.Namespace); ok {
			for i := range o.Routes {
				teamOfRoute.Set(&o.Routes[i].Attachments, team)
			}
		}
		return nil
	})

	table := memory.New()
	feed, err := routefeed.New(
		routefeed.From(manifest.New(manifest.WithReader("shop.yaml", strings.NewReader(manifests)))),
		routefeed.Resolve(marker),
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
		fmt.Println(teamOfRoute.Get(route.Attachments))
	}
	// Output: checkout true
}
