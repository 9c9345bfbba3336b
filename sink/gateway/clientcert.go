package gateway

import (
	"crypto/tls"
	"net/http"
	"net/url"
	"slices"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/policy"
)

// tlsFor returns a door's settings for one host. They ask for a client's certificate
// if the host's routes check it, which they do for all paths or for none.
func (k *socket) tlsFor(d *door, host string) *tls.Config {
	if d.tls == nil || d.tls.ClientAuth != tls.NoClientCert {
		return d.tls
	}
	// Not "/", which often only redirects.
	match, ok := k.server.table.LookupIn(d.scope, &http.Request{Host: host, URL: &url.URL{Path: "/-"}})
	if !ok || !slices.ContainsFunc(match.Route.Filters, checksCertificate) {
		return d.tls
	}
	config := d.tls.Clone()
	// A resumed session may be from before the host asked.
	config.ClientAuth, config.SessionTicketsDisabled = tls.RequestClientCert, true
	return config
}

func checksCertificate(f source.Filter) bool {
	return f.Policy != nil && f.Policy.Type == policy.ClientCertificate.Name
}
