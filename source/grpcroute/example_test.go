package grpcroute_test

import (
	"fmt"
	"log"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/grpcroute"
)

// A feed has this adapter by default. It also works alone, on one object.
func ExampleNew() {
	route := &gatewayv1.GRPCRoute{Spec: gatewayv1.GRPCRouteSpec{
		Hostnames: []gatewayv1.Hostname{"rpc.example.com"},
		Rules: []gatewayv1.GRPCRouteRule{{Matches: []gatewayv1.GRPCRouteMatch{
			{Method: &gatewayv1.GRPCMethodMatch{Service: new("shop.Cart"), Method: new("Add")}},
			{Method: &gatewayv1.GRPCMethodMatch{Service: new("shop.Search")}},
		}}},
	}}
	var draft source.Draft
	if err := grpcroute.New().Adapt(route, &draft); err != nil {
		log.Fatal(err)
	}
	for i := range draft.Routes {
		fmt.Println(&draft.Routes[i])
	}
	// Output:
	// rpc.example.com/shop.Cart/Add (Exact)
	// rpc.example.com/shop.Search
}
