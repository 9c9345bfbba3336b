package plugins

import (
	"crypto/tls"
	"errors"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/routepolicy"
	"github.com/routefeed/routefeed/sink/handler"
	"github.com/routefeed/routefeed/sink/proxy/addresslist"
	"github.com/routefeed/routefeed/sink/proxy/affinity"
	"github.com/routefeed/routefeed/sink/proxy/anyof"
	"github.com/routefeed/routefeed/sink/proxy/basiclogin"
	"github.com/routefeed/routefeed/sink/proxy/bodylimit"
	"github.com/routefeed/routefeed/sink/proxy/clientcert"
	"github.com/routefeed/routefeed/sink/proxy/errorpages"
	"github.com/routefeed/routefeed/sink/proxy/externallogin"
	"github.com/routefeed/routefeed/sink/proxy/forwarding"
	"github.com/routefeed/routefeed/sink/proxy/headers"
	"github.com/routefeed/routefeed/sink/proxy/mirror"
	"github.com/routefeed/routefeed/sink/proxy/ratelimit"
	"github.com/routefeed/routefeed/sink/proxy/urlredirect"
)

func registerRoutePolicy(r *routefeed.Registry) error {
	return routefeed.RegisterPolicy(r, "route-policy", "Gives routes the logins, address lists and limits of RoutePolicy objects.",
		func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return routepolicy.New(), nil })
}

type insideConfig struct {
	Inside bool `json:"inside" doc:"also follow URLs to loopback and link-local addresses and to the proxy's own ports; whoever writes a route can then reach those"`
}

type loginConfig struct {
	insideConfig
	SkipVerify bool `json:"skipVerify" doc:"accept any certificate of a login server, as ingress-nginx does"`
}

func (c loginConfig) client() (client externallogin.Client) {
	client.Inside = c.Inside
	if c.SkipVerify {
		client.TLS = &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}
	}
	return client
}

func registerHandlers(r *routefeed.Registry) error {
	plain := func(h handler.Handler, summary string) error {
		return routefeed.RegisterHandler(r, h.Kind().Name, summary, func(*routefeed.Env, struct{}) (handler.Handler, error) { return h, nil })
	}
	return errors.Join(
		plain(addresslist.New(), "Admits clients by their address."),
		plain(basiclogin.New(), "Asks for a name and a password."),
		routefeed.RegisterHandler(r, "external-login", "Asks a login server about each request.",
			func(_ *routefeed.Env, c loginConfig) (handler.Handler, error) {
				return externallogin.New(c.client()), nil
			}),
		routefeed.RegisterHandler(r, "any-of", "Admits a request that an address list or any of its logins admits.",
			func(_ *routefeed.Env, c loginConfig) (handler.Handler, error) { return anyof.New(c.client()), nil }),
		plain(clientcert.New(), "Checks a client's certificate."),
		plain(ratelimit.New(), "Limits how often each client may ask."),
		plain(ratelimit.NewConnections(), "Limits the requests that each client has under way."),
		plain(bodylimit.New(), "Limits the length of a request's body."),
		plain(affinity.New(), "Keeps a client with one endpoint."),
		plain(forwarding.New(), "Applies a route's scheme, timeouts, balancing and failover."),
		plain(forwarding.NewBackendTLS(), "Applies a route's TLS settings for its backends."),
		plain(forwarding.NewTrustedProxies(), "Lets a route name the peers whose forwarded headers count."),
		plain(headers.New(), "Sets headers whose values depend on the request."),
		plain(headers.NewHSTS(), "Sets Strict-Transport-Security."),
		plain(urlredirect.New(), "Redirects the requests whose URL a pattern changes."),
		plain(errorpages.New(), "Replaces some answers by the pages of another Service."),
		routefeed.RegisterHandler(r, "mirror", "Sends a copy of each request to a URL.",
			func(_ *routefeed.Env, c insideConfig) (handler.Handler, error) {
				return mirror.New(mirror.Client{Inside: c.Inside}), nil
			}),
	)
}
