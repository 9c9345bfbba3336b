package plugins

import (
	"fmt"
	"net"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

// ProxyConfig is the config of the sink "proxy".
type ProxyConfig struct {
	Listen       string `json:"listen" doc:"the address to serve on in plain HTTP, such as :8080"`
	IngressClass string `json:"ingressClass" doc:"serve only the Ingresses of this class; by default, without gateway too, all routes"`
	Gateway      string `json:"gateway" doc:"serve only the routes of this Gateway, as NAMESPACE/NAME or NAMESPACE/NAME/LISTENER"`
	Forwarding
}

func registerProxy(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "proxy", "Forwards HTTP requests by the routes.", buildProxy)
}

func buildProxy(env *routefeed.Env, c ProxyConfig) (sink.Sink, error) {
	options, limits, errs := c.front(env)
	errs = multierror.Append(errs, checkListen(c.Listen))
	s := proxy.NewSink(memory.New(), c.Listen, options...)
	limits.Handler = s.Server.Handler
	s.Server, s.DrainDelay = limits, c.DrainDelay
	if c.Gateway != "" {
		var err error
		if s.Scope, err = memory.GatewayScope(c.Gateway); err != nil {
			errs = multierror.Append(errs, fmt.Errorf("gateway: %w", err))
		}
	}
	s.Scope.Class = c.IngressClass
	return s, errs.ErrorOrNil()
}

func checkListen(address string) error {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return fmt.Errorf("listen: %q is not of the form HOST:PORT or :PORT", address)
	}
	return nil
}
