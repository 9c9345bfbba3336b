package activator_test

import (
	"fmt"

	"github.com/routefeed/routefeed/sink/activator"
	"github.com/routefeed/routefeed/source"
)

func ExampleTemplate() {
	template := activator.Template{Service: "fn-{name}", Port: 8080, Workload: "{name}-server"}

	route := &source.IngressValues{Origin: &source.Origin{}}
	to, _ := template.Map(route, &source.Target{Type: source.TargetName, Namespace: "shop", Name: "resize"})
	fmt.Println(to.Backend, to.Workload.Name)
	// Output: shop/fn-resize:8080 resize-server
}
