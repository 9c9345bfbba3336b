package plugins

import (
	"cmp"
	"fmt"
	"time"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/haproxy"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

type haproxyConfig struct {
	Ports        []haproxyPort `json:"ports" doc:"where to listen (required)"`
	IngressClass string        `json:"ingressClass" doc:"serve only this ingress class, and gateway if that is set"`
	Gateway      string        `json:"gateway" doc:"serve only this NAMESPACE/NAME, and ingressClass if that is set"`
	Program      string        `json:"program" doc:"the name or the path of HAProxy; by default haproxy"`
	Threads      int           `json:"threads" doc:"HAProxy's threads; by default one for each processor"`
	Interval     time.Duration `json:"interval" doc:"the least time between two changes, and so between two reloads"`
	Drain        time.Duration `json:"drain" doc:"how long a replaced or stopping process may take over its requests; by default 30s"`
}

type haproxyPort struct {
	Listen string `json:"listen" doc:"the address, such as :8080 (required)"`
	TLS    bool   `json:"tls" doc:"speak HTTPS, with the certificates of the Ingresses and the listeners"`
	Port   int32  `json:"port" doc:"the port that clients and listeners know it by; by default 80, or 443 with tls"`
}

func registerHAProxy(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "haproxy", "Runs HAProxy, and keeps it serving the routes.", buildHAProxy)
}

func buildHAProxy(_ *routefeed.Env, c haproxyConfig) (_ sink.Sink, err error) {
	config := haproxy.Config{Program: c.Program, Threads: c.Threads, Interval: c.Interval, Drain: c.Drain}
	if c.Gateway != "" {
		if config.Scope, err = memory.GatewayScope(c.Gateway); err != nil {
			return nil, fmt.Errorf("gateway: %w", err)
		}
	}
	config.Scope.Class = c.IngressClass
	for _, p := range c.Ports {
		config.Ports = append(config.Ports, haproxy.Port{Address: p.Listen, Door: source.Door{Secure: p.TLS, Port: cmp.Or(p.Port, source.UsualDoor(p.TLS).Port)}})
	}
	return haproxy.New(config)
}
