package valkey_test

import (
	"context"
	"log"
	"os"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source/manifest"
)

func Example() {
	publisher, err := valkey.New("valkey://127.0.0.1:6379", valkey.WithFeed("edge"),
		valkey.WithLogin(func() (user, password string, err error) { return "publisher", os.Getenv("VALKEY_PASSWORD"), nil }))
	if err != nil {
		log.Fatal(err)
	}
	feed, err := routefeed.New(routefeed.From(manifest.New(manifest.WithPaths("routes"), manifest.WithWatch())), routefeed.To(publisher))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(feed.Run(context.Background()))
}
