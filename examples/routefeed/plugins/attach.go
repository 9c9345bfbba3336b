package plugins

import (
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
)

type attachConfig struct {
	Classes        []string `json:"classes" doc:"serve only the Gateways of these GatewayClasses"`
	Controllers    []string `json:"controllers" doc:"serve only, or also, the Gateways whose class has one of these controller names"`
	ShareHostnames bool     `json:"shareHostnames" doc:"let HTTPRoutes and GRPCRoutes serve the same hostname on one listener"`
	RouteKinds     []string `json:"routeKinds" doc:"further kinds that may attach to listeners, each as Kind.group"`
}

func registerAttach(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "attach", "Attaches routes to the listeners of Gateways and ListenerSets.", buildAttach)
}

func buildAttach(_ *routefeed.Env, c attachConfig) (resolve.Resolver, error) {
	var options []attach.Option
	if len(c.Classes) > 0 {
		options = append(options, attach.WithClasses(c.Classes...))
	}
	if len(c.Controllers) > 0 {
		options = append(options, attach.WithControllers(c.Controllers...))
	}
	if c.ShareHostnames {
		options = append(options, attach.WithSharedHostnames())
	}
	var kinds []source.Kind
	for _, text := range c.RouteKinds {
		kind, group, _ := strings.Cut(text, ".")
		kinds = append(kinds, source.Kind{Group: group, Kind: kind})
	}
	return attach.New(append(options, attach.WithRouteKinds(kinds...))...), nil
}
