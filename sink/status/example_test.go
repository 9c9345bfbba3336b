package status_test

import (
	"fmt"
	"log"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source/kube"
)

func Example() {
	config := &rest.Config{} // or kubeconfig.Load
	reporter, err := status.New(config, "example.com/edge", status.WithIngressAddresses("192.0.2.1"))
	if err != nil {
		log.Fatal(err)
	}
	feed, err := routefeed.New(routefeed.From(kube.New(config)), routefeed.To(reporter))
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range feed.Permissions() {
		fmt.Println(p.Resource, p.Verbs)
	}
	// Output:
	// events [get create update]
	// httproutes [get]
	// httproutes/status [patch]
	// grpcroutes [get]
	// grpcroutes/status [patch]
	// tlsroutes [get]
	// tlsroutes/status [patch]
	// tcproutes [get]
	// tcproutes/status [patch]
	// udproutes [get]
	// udproutes/status [patch]
	// ingresses [get]
	// ingresses/status [patch]
}
