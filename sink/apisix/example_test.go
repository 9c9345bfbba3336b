package apisix_test

import (
	"fmt"
	"log"

	"github.com/routefeed/routefeed/sink/apisix"
	"github.com/routefeed/routefeed/source"
)

func ExampleSink_ID() {
	upstreams, err := apisix.New("http://apisix-admin:9180", apisix.KeyFromFile("/etc/apisix-admin/key"))
	if err != nil {
		log.Fatal(err)
	}
	// Add it to a feed with routefeed.To(upstreams), and refer to this id in APISIX's routes.
	fmt.Println(upstreams.ID(source.BackendID{Source: "kube", Namespace: "shop", Name: "cart", Port: 80}))
	// Output: routefeed_kube_shop_cart_80
}
