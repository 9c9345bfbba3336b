package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/grpcroute"
)

func registerGRPCRoute(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "grpcroute", "Turns GRPCRoutes into routes.",
		func(*routefeed.Env, struct{}) (source.Adapter, error) { return grpcroute.New(), nil })
}
