package custom_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleNew() {
	apps := source.Resource{Kind: source.Kind{Group: "example.com", Kind: "App"}, Plural: "apps", Versions: []string{"v1"}}
	adapter := custom.New(apps, func(app *unstructured.Unstructured) (*custom.Spec, error) {
		host := app.GetName() + "." + app.GetNamespace() + ".example.com"
		return &custom.Spec{Rules: []custom.Rule{{Host: host, Service: app.GetName(), Port: "80"}}}, nil
	})

	app := strings.NewReader("{apiVersion: example.com/v1, kind: App, metadata: {name: cart, namespace: shop}}")
	files, table := manifest.New(manifest.WithReader("app.yaml", app), manifest.WithPartial()), memory.New()
	feed, err := routefeed.New(routefeed.From(files), routefeed.Adapt(adapter), routefeed.To(table))
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	if err := feed.Start(ctx); err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(table.Get("cart.shop.example.com", "/"))
	// Output: [cart] <nil>
}
