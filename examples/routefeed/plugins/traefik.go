package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/traefik"
)

func registerIngressRoute(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "ingressroute", "Turns Traefik's IngressRoutes into routes, with their Middlewares.",
		func(_ *routefeed.Env, c traefik.Config) (source.Adapter, error) { return traefik.New(c), nil })
}
