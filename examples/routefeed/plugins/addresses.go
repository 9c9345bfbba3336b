package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/addresses"
)

func registerAddresses(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "addresses", "Publishes the addresses in the status of Gateways and Ingresses.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return addresses.New(), nil })
}
