package source_test

import (
	"fmt"

	"github.com/routefeed/routefeed/source"
)

func ExampleCompare() {
	origin := &source.Origin{}
	wildcard := &source.IngressValues{Host: "*.example.com", Path: "/cart", PathType: source.PathExact, Origin: origin}
	named := &source.IngressValues{Host: "shop.example.com", Path: "/", PathType: source.PathPrefix, Origin: origin}

	if order, by := source.Compare(named, wildcard); order < 0 {
		fmt.Println(named.Host, "wins by", by)
	}
	// Output: shop.example.com wins by host
}

func ExampleAttachment() {
	team := source.NewAttachment[string]("example.com/team") // once, as a package variable

	var route source.IngressValues
	team.Set(&route.Attachments, "checkout") // in an adapter or a resolver
	fmt.Println(team.Get(route.Attachments)) // in a sink
	// Output: checkout true
}
