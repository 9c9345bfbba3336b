package httproute_test

import (
	"fmt"
	"log"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/httproute"
)

// A feed has this adapter by default. It also works alone, on one object.
func ExampleNew() {
	route := &gatewayv1.HTTPRoute{Spec: gatewayv1.HTTPRouteSpec{
		Hostnames: []gatewayv1.Hostname{"shop.example.com"},
		Rules: []gatewayv1.HTTPRouteRule{
			{Matches: []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Value: new("/cart")}}}},
			{Matches: []gatewayv1.HTTPRouteMatch{{Path: &gatewayv1.HTTPPathMatch{Value: new("search")}}}},
		},
	}}
	var draft source.Draft
	if err := httproute.New().Adapt(route, &draft); err != nil {
		log.Fatal(err)
	}
	fmt.Println(&draft.Routes[0])
	fmt.Println(draft.Findings[0])
	// Output:
	// shop.example.com/cart
	// spec.rules[1].matches[0].path.value: "search" must start with a slash (the rule is dropped)
}
