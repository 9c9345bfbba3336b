package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/httproute"
)

func registerHTTPRoute(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "httproute", "Turns HTTPRoutes into routes.",
		func(*routefeed.Env, struct{}) (source.Adapter, error) { return httproute.New(), nil })
}
