package valkey_test

import (
	"context"
	"fmt"
	"log"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/valkey"
)

func Example() {
	from, err := valkey.New("valkey://127.0.0.1:6379", valkey.WithFeed("edge"))
	if err != nil {
		log.Fatal(err)
	}
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(from), routefeed.To(table))
	if err != nil {
		log.Fatal(err)
	}
	if err := feed.Start(context.Background()); err != nil { // waits for the publisher
		log.Fatal(err)
	}
	fmt.Println(table.Get("shop.example.com", "/cart"))
}
