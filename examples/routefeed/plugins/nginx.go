package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/nginx"
)

type nginxConfig struct {
	Classes            []string `json:"classes" doc:"read only the Ingresses of these classes this way; by default all"`
	Controllers        []string `json:"controllers" doc:"read only, or also, those of classes with these controller names"`
	WithoutSSLRedirect bool     `json:"withoutSSLRedirect" doc:"redirect to HTTPS only where an annotation asks for it, as with ssl-redirect: \"false\" in the ConfigMap"`
}

func registerNginx(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "nginx", "Reads Ingresses and their annotations as ingress-nginx does.", buildNginx)
}

func buildNginx(_ *routefeed.Env, c nginxConfig) (resolve.Resolver, error) {
	options := []nginx.Option{nginx.WithClasses(c.Classes...), nginx.WithControllers(c.Controllers...)}
	if c.WithoutSSLRedirect {
		options = append(options, nginx.WithoutSSLRedirect())
	}
	return nginx.New(options...), nil
}
