package inspect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source/manifest"
)

func ExampleDiff() {
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	read := func(file string) *inspect.Inspector {
		const folder = "../../examples/migration/"
		inspector := inspect.New()
		files := manifest.New(manifest.WithPaths(folder+"gateway.yaml", folder+file), manifest.WithPartial())
		feed, err := routefeed.New(routefeed.From(files), routefeed.To(inspector))
		if err == nil {
			err = feed.Start(ctx)
		}
		if err != nil {
			log.Panic(err)
		}
		return inspector
	}

	comparison, err := inspect.Diff(ctx, read("httproutes.yaml"), read("draft.yaml"), inspect.DiffOptions{Hosts: []string{"shop.example.com"}})
	if err != nil {
		log.Panic(err)
	}
	for _, d := range comparison.Differences {
		fmt.Println(d.Change, d.Request)
	}
	// Output:
	// removed GET https://shop.example.com/
	// weight GET https://shop.example.com/cart
	// backend GET https://shop.example.com/cart/ [X-Cart: next]
}
