// A user's program: it prints where a request goes, by the manifests in a folder.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/manifest"
)

func main() {
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths(os.Args[1]))), routefeed.To(table))
	if err == nil {
		err = feed.Start(context.Background())
	}
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Get(os.Args[2], os.Args[3]))
}
