package plugins

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink/proxy"
	"github.com/routefeed/routefeed/sink/proxy/access"
	"github.com/routefeed/routefeed/sink/proxy/edge"
	"github.com/routefeed/routefeed/source"
)

// Forwarding has the keys that the sinks "proxy" and "gateway" share.
type Forwarding struct {
	TrustedProxies []string `json:"trustedProxies" doc:"the ranges, such as 10.0.0.0/8, of the clients whose forwarded headers are believed; by default none"`
	ProxyProtocol  bool     `json:"proxyProtocol" doc:"connections from trustedProxies start with a header of the PROXY protocol, version 1 or 2"`
	ExternalNames  bool     `json:"externalNames" doc:"follow Services of type ExternalName, but not to link-local addresses or our own ports"`
	Zone           string   `json:"zone" doc:"the zone that this process runs in, for zone hints and trafficDistribution; by default they are not followed"`

	MaxConnections int           `json:"maxConnections" doc:"how many connections clients may have; by default 8192"`
	MaxRequests    int           `json:"maxRequests" doc:"how many requests may be in flight; by default 4096"`
	MaxHeaders     int           `json:"maxHeaders" doc:"how many headers a request may have; by default 256"`
	HeaderTimeout  time.Duration `json:"headerTimeout" doc:"how long a TLS handshake and a request's headers may take; by default 30s"`
	PauseTimeout   time.Duration `json:"pauseTimeout" doc:"how long an upload or a write may stall; by default 1m"`
	DrainDelay     time.Duration `json:"drainDelay" doc:"how long to serve on, no longer ready, once the feed stops; by default 0"`
	DrainTimeout   time.Duration `json:"drainTimeout" doc:"how long the requests in flight may take after that; by default 25s"`

	AccessLog           string `json:"accessLog" doc:"write a line of JSON for each request to this file, or with - to standard output; by default nowhere"`
	AccessLogQueries    bool   `json:"accessLogQueries" doc:"also log each request's query, which may hold credentials"`
	WithoutRouteMetrics bool   `json:"withoutRouteMetrics" doc:"keep no metrics by route and backend"`
	Traces              string `json:"traces" doc:"send a span for each request to this OTLP/HTTP collector, such as http://collector:4318; by default nowhere"`
}

// front returns the options of the proxy, and the limits of its ports.
func (c *Forwarding) front(env *routefeed.Env) (options []proxy.Option, limits proxy.Server, errs *multierror.Error) {
	errs = c.checkLimits()
	limits = proxy.Server{
		Gate:       &edge.Gate{MaxConnections: c.MaxConnections, MaxRequests: c.MaxRequests},
		MaxHeaders: c.MaxHeaders, HeaderTimeout: c.HeaderTimeout, PauseTimeout: c.PauseTimeout, DrainTimeout: c.DrainTimeout,
	}
	handlers, err := env.Handlers()
	errs = multierror.Append(errs, err)
	options = []proxy.Option{proxy.WithLogger(env.Logger), proxy.WithHandlers(handlers...), proxy.WithZone(c.Zone)}
	if c.ExternalNames {
		options = append(options, proxy.WithExternalNames())
	}
	for i, text := range c.TrustedProxies {
		trusted, err := source.ParseNetwork(text)
		if err != nil {
			errs = multierror.Append(errs, fmt.Errorf("trustedProxies[%d]: %w", i, err))
		}
		if options = append(options, proxy.WithTrustedProxies(trusted)); c.ProxyProtocol {
			limits.Gate.ProxyProtocol = append(limits.Gate.ProxyProtocol, trusted)
		}
	}
	if c.ProxyProtocol && len(c.TrustedProxies) == 0 {
		errs = multierror.Append(errs, errors.New("proxyProtocol: name the balancers as trusted proxies, or any client could claim any address"))
	}
	observers, err := c.observers(env)
	return append(options, proxy.WithObservers(observers...)), limits, multierror.Append(errs, err)
}

func (c *Forwarding) checkLimits() (errs *multierror.Error) {
	for _, limit := range []struct {
		key, unit string
		value     int64
	}{
		{"maxConnections", "number", int64(c.MaxConnections)}, {"maxRequests", "number", int64(c.MaxRequests)}, {"maxHeaders", "number", int64(c.MaxHeaders)},
		{"headerTimeout", "duration", int64(c.HeaderTimeout)}, {"pauseTimeout", "duration", int64(c.PauseTimeout)},
		{"drainDelay", "duration", int64(c.DrainDelay)}, {"drainTimeout", "duration", int64(c.DrainTimeout)},
	} {
		if limit.value < 0 {
			errs = multierror.Append(errs, fmt.Errorf("%s: use a %s above zero", limit.key, limit.unit))
		}
	}
	return errs
}

func (c *Forwarding) observers(env *routefeed.Env) (observers []access.Observer, err error) {
	if !c.WithoutRouteMetrics {
		observers = append(observers, new(access.Meter))
	}
	if c.Traces != "" && !env.DryRun {
		tracer, err := newTracer(c.Traces)
		if err != nil {
			return nil, fmt.Errorf("traces: %w", err)
		}
		observers = append(observers, tracer)
	}
	log := &access.Log{To: env.Stdout, Queries: c.AccessLogQueries, Logger: env.Logger}
	switch {
	case c.AccessLog == "" && c.AccessLogQueries:
		return nil, errors.New("accessLogQueries: has no effect without an access log")
	case c.AccessLog == "" || env.DryRun:
		return observers, nil
	case c.AccessLog == "-":
		// Otherwise Go ends the process once the reader of its standard output has gone.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	default:
		if log.To, err = access.OpenFile(env.Path(c.AccessLog)); err != nil {
			return nil, fmt.Errorf("accessLog: %w", err)
		}
	}
	return append(observers, log), nil
}
