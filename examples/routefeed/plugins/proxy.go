package plugins

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/source"
)

// Forwarding has the keys that the sinks "proxy" and "gateway" share.
type Forwarding struct {
	TrustedProxies []string      `json:"trustedProxies" doc:"the ranges, such as 10.0.0.0/8, of the clients whose forwarded headers are believed; by default none"`
	ExternalNames  bool          `json:"externalNames" doc:"follow Services of type ExternalName, wherever they point"`
	DrainTimeout   time.Duration `json:"drainTimeout" doc:"how long the requests in flight may take once the feed stops; by default 25s"`
}

func (c *Forwarding) options(env *routefeed.Env) (options []proxy.Option, errs *multierror.Error) {
	if c.DrainTimeout < 0 {
		errs = multierror.Append(errs, errors.New("drainTimeout: use a duration above zero"))
	}
	handlers, err := env.Handlers()
	options, errs = append(options, proxy.WithLogger(env.Logger), proxy.WithHandlers(handlers...)), multierror.Append(errs, err)
	if c.ExternalNames {
		options = append(options, proxy.WithExternalNames())
	}
	for i, text := range c.TrustedProxies {
		trusted, err := source.ParseNetwork(text)
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("trustedProxies[%d]: %w", i, err))
		}
		options = append(options, proxy.WithTrustedProxies(trusted))
	}
	return options, errs
}

// ProxyConfig is the config of the sink "proxy".
type ProxyConfig struct {
	Listen string `json:"listen" doc:"the address to serve on in plain HTTP, such as :8080"`
	Forwarding
}

func registerProxy(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "proxy", "Forwards HTTP requests by the routes.", buildProxy)
}

func buildProxy(env *routefeed.Env, c ProxyConfig) (sink.Sink, error) {
	options, errs := c.options(env)
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		errs = multierror.Append(errs, fmt.Errorf("listen: %q is not of the form HOST:PORT or :PORT", c.Listen))
	}
	s := proxy.NewSink(memory.New(), c.Listen, options...)
	s.Server.DrainTimeout = c.DrainTimeout
	return s, errs.ErrorOrNil()
}
