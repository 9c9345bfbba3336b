package plugins

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/internal/network"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

type proxyConfig struct {
	Listen         string        `json:"listen" doc:"the address to serve on in plain HTTP, such as :8080"`
	TrustedProxies []string      `json:"trustedProxies" doc:"the ranges, such as 10.0.0.0/8, of the clients whose forwarded headers are believed; by default none"`
	ExternalNames  bool          `json:"externalNames" doc:"follow Services of type ExternalName, wherever they point"`
	DrainTimeout   time.Duration `json:"drainTimeout" doc:"how long the requests in flight may take once the feed stops; by default 25s"`
}

func registerProxy(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "proxy", "Forwards HTTP requests by the routes.", buildProxy)
}

func buildProxy(env *routefeed.Env, c proxyConfig) (sink.Sink, error) {
	var errs *multierror.Error
	if _, _, err := net.SplitHostPort(c.Listen); err != nil {
		errs = multierror.Append(errs, fmt.Errorf("listen: %q is not of the form HOST:PORT or :PORT", c.Listen))
	}
	if c.DrainTimeout < 0 {
		errs = multierror.Append(errs, errors.New("drainTimeout: use a duration above zero"))
	}
	options := []proxy.Option{proxy.WithLogger(env.Logger)}
	if c.ExternalNames {
		options = append(options, proxy.WithExternalNames())
	}
	for i, text := range c.TrustedProxies {
		trusted, err := network.Parse(text)
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("trustedProxies[%d]: %w", i, err))
		}
		options = append(options, proxy.WithTrustedProxies(trusted))
	}
	table := memory.New()
	handler := proxy.New(table, options...)
	// Under the sink's name, since a feed may have several proxies.
	checks := handler.Resolver()
	description := checks.Describe()
	description.Name = env.Name
	return &proxySink{table, resolve.New(description, checks.Resolve), handler, c}, errs.ErrorOrNil()
}

type proxySink struct {
	*memory.Table
	resolve.Resolver
	handler *proxy.Proxy
	config  proxyConfig
}

// Run opens the port, which a feed has it do once the table is complete.
func (s *proxySink) Run(ctx context.Context, c *sink.Control) error {
	listener, err := net.Listen("tcp", s.config.Listen)
	if err != nil {
		return sink.Permanent(err)
	}
	defer s.handler.CloseIdleConnections()
	c.Logger.Info("serving routes", "listen", listener.Addr().String(), "routes", s.Len())
	return (&proxy.Server{Handler: s.handler, DrainTimeout: s.config.DrainTimeout, Logger: c.Logger}).Serve(ctx, listener)
}
