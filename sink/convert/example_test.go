package convert_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/convert"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	const ingress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web, namespace: shop}
spec:
  defaultBackend: {service: {name: web, port: {number: 80}}}`

	converter, err := convert.New(convert.Options{GatewayClass: "edge"})
	if err != nil {
		log.Fatal(err)
	}
	files := manifest.New(manifest.WithReader("web.yaml", strings.NewReader(ingress)), manifest.WithPartial())
	feed, err := routefeed.New(routefeed.From(files), routefeed.To(converter))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	if err := feed.Start(ctx); err != nil {
		log.Fatal(err)
	}
	result, err := converter.Convert(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
	fmt.Print(result.Objects[1].YAML)
	fmt.Println("exact:", result.Proof.Exact())
	// Output:
	// # From Ingress shop/web.
	// apiVersion: gateway.networking.k8s.io/v1
	// kind: HTTPRoute
	// metadata:
	//   name: web
	//   namespace: shop
	// spec:
	//   parentRefs:
	//     - {name: edge, sectionName: http}
	//   rules:
	//     - matches:
	//         - path: {type: PathPrefix, value: /}
	//       backendRefs:
	//         - {name: web, port: 80}
	// exact: true
}
