package groups_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve/group"
	"github.com/routefeed/routefeed/sink/groups"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	printRules := groups.New(func(_ context.Context, b *groups.Batch) error {
		for _, g := range b.Groups {
			for i, route := range g.Routes {
				fmt.Println(g.Name, i+1, route.Path, route.TargetNames())
			}
		}
		return nil
	})

	// Two Ingresses of the group "store", with the orders 20 and 10.
	files := manifest.WithReader("store.yaml", strings.NewReader(member("blog", "store", "20")+member("cart", "store", "10")))
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	feed, err := routefeed.New(routefeed.From(manifest.New(files)), routefeed.Without("endpoints"), routefeed.Resolve(group.New()), routefeed.To(printRules))
	if err == nil {
		err = feed.Start(ctx)
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// store 1 /cart/api [api]
	// store 2 /cart [web]
	// store 3 /blog/api [api]
	// store 4 /blog [web]
}
