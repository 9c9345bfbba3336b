// Reader keeps a table from the feed that examples/configs/valkey-publisher.yaml
// publishes, and says where one URL goes. It needs no access to a cluster:
//
//	VALKEY_PASSWORD=... go run ./examples/reader
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/valkey"
)

func main() {
	login := func() (user, password string, _ error) { return "", os.Getenv("VALKEY_PASSWORD"), nil }
	from, err := valkey.New("valkey://127.0.0.1:6379", valkey.WithLogin(login))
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
