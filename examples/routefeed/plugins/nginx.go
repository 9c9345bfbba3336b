package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/nginx"
)

type nginxConfig struct {
	dialect.Classes
	WithoutSSLRedirect bool `json:"withoutSSLRedirect" doc:"redirect to HTTPS only where an annotation asks for it, as with ssl-redirect: \"false\" in the ConfigMap"`
}

func registerNginx(r *routefeed.Registry) error {
	return routefeed.RegisterDialect(r, "nginx", "Reads Ingresses and their annotations as ingress-nginx does.", dialect.Nginx, buildNginx)
}

func buildNginx(_ *routefeed.Env, c nginxConfig) (resolve.Resolver, error) {
	options := []nginx.Option{nginx.WithClasses(c.Names...), nginx.WithControllers(c.Controllers...)}
	if c.WithoutSSLRedirect {
		options = append(options, nginx.WithoutSSLRedirect())
	}
	return nginx.New(options...), nil
}
