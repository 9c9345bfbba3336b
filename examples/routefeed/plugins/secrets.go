package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/secrets"
)

func registerSecrets(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "secrets", "Loads the Secrets that policies refer to. A proxy brings it if a handler needs any.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return secrets.New(), nil })
}
