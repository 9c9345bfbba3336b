package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/grant"
)

func registerGrant(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "grant", "Enforces ReferenceGrants on references to other namespaces.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return grant.New(), nil })
}
