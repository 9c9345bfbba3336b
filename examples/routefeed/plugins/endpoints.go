package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/endpoints"
)

type endpointsConfig struct {
	WithoutSlices bool `json:"withoutSlices" doc:"read no EndpointSlices: backends then have cluster IPs and no endpoints"`
}

func registerEndpoints(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "endpoints", "Checks Services, and finds the endpoints behind them.", buildEndpoints)
}

func buildEndpoints(_ *routefeed.Env, c endpointsConfig) (resolve.Resolver, error) {
	if c.WithoutSlices {
		return endpoints.New(endpoints.WithoutSlices()), nil
	}
	return endpoints.New(), nil
}
