package leader_test

import (
	"fmt"
	"log"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/leader"
	"github.com/routefeed/routefeed/source/kube"
)

func Example() {
	config := &rest.Config{} // or kubeconfig.Load
	elector, err := leader.New(config, "edge", "routefeed")
	if err != nil {
		log.Fatal(err)
	}
	feed, err := routefeed.New(routefeed.From(kube.New(config)), routefeed.WithElector(elector))
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range feed.Permissions() {
		fmt.Println(p.Resource, p.Verbs, "in", p.Namespace)
	}
	// Output:
	// leases [create] in edge
	// leases [get update] in edge
}
