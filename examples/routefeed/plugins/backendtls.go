package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/backendtls"
)

func registerBackendTLS(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "backendtls", "Attaches BackendTLSPolicy objects to backends; reads ConfigMaps. The sinks that need it bring it.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return backendtls.New(), nil })
}
