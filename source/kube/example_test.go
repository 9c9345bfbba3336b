package kube_test

import (
	"fmt"
	"log"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kube"
)

// A feed says which rights it takes before it contacts the cluster.
func Example() {
	config := &rest.Config{} // or kubeconfig.Load
	feed, err := routefeed.New(
		routefeed.From(kube.New(config, kube.WithNamespaces("shop"))),
		routefeed.Bare(), routefeed.Adapt(ingress.New()),
		routefeed.To(memory.New()),
	)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range feed.ClusterPermissions()["kube"] {
		fmt.Println(p.Resource, p.Verbs, "in", p.Namespace)
	}
	// Output: ingresses [list watch] in shop
}
