// Embed keeps a live routing table of the current cluster, and answers each
// request on localhost:8080 with the targets that the cluster would send it to:
//
//	curl -H 'Host: shop.example.com' localhost:8080/cart/42
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

func main() {
	config, err := kubeconfig.Load("", "")
	if err != nil {
		log.Fatal(err)
	}
	table := memory.New()
	feed, err := routefeed.New(routefeed.From(kube.New(config)), routefeed.To(table))
	if err != nil {
		log.Fatal(err)
	}
	if err := feed.Start(context.Background()); err != nil { // returns once the table is complete
		log.Fatal(err)
	}

	log.Fatal(http.ListenAndServe("localhost:8080", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		targets, err := table.Get(r.Host, r.URL.EscapedPath())
		if err != nil {
			http.Error(w, err.Error(), http.StatusNotFound)
			return
		}
		fmt.Fprintln(w, targets)
	})))
}
