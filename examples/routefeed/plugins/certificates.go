package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/certificates"
)

func registerCertificates(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "certificates", "Checks that TLS Secrets exist. On a cluster it takes the right to list Secrets.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return certificates.New(), nil })
}
