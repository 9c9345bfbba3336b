// Routefeed-plugin is the routefeed command with two more plugins: an adapter
// for the kind Redirect, and a DNS server.
package main

import (
	"errors"
	"log"
	"time"

	"example.com/routefeed-plugin/nameserver"
	"example.com/routefeed-plugin/redirect"
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func main() {
	r := plugins.Registry()
	if err := register(r); err != nil {
		log.Fatal(err)
	}
	command.Main(r)
}

type dnsConfig struct {
	Listen string        `json:"listen" doc:"the address for UDP and TCP, as in 127.0.0.1:5353 (required)"`
	Zones  []string      `json:"zones" doc:"the domains to answer for; queries for others are refused (required)"`
	TTL    time.Duration `json:"ttl" doc:"how long answers may be cached; by default 30s"`
}

func register(r *routefeed.Registry) error {
	return errors.Join(
		routefeed.RegisterAdapter(r, "redirect", "Reads Redirects, which send whole hosts to another URL.",
			func(*routefeed.Env, struct{}) (source.Adapter, error) { return redirect.New(), nil }),
		routefeed.RegisterSink(r, "dns", "Answers for routed hosts with their Gateway's or Ingress's addresses.",
			func(_ *routefeed.Env, c dnsConfig) (sink.Sink, error) { return nameserver.New(nameserver.Config(c)) }),
	)
}
