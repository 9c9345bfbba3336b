// Routefeed-plugin is the routefeed command with more plugins: a JWT guard, a
// dialect, an adapter for the kind Redirect, and a DNS server.
package main

import (
	"errors"
	"log"
	"time"

	"example.com/routefeed-plugin/acme"
	"example.com/routefeed-plugin/jwt"
	"example.com/routefeed-plugin/nameserver"
	"example.com/routefeed-plugin/redirect"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/command"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/handler"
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
		routefeed.RegisterPolicy(r, "jwt", "Attaches JWTPolicy objects to routes.",
			func(*routefeed.Env, struct{}) (resolve.Resolver, error) { return jwt.Input(), nil }),
		routefeed.RegisterHandler(r, "jwt", "Lets in only the requests with a valid JSON Web Token.",
			func(*routefeed.Env, struct{}) (handler.Handler, error) { return jwt.Handler(), nil }),
		routefeed.RegisterDialect(r, "acme", "Reads Ingresses as the Acme controller does.", acme.Dialect.Vocabulary,
			func(_ *routefeed.Env, c dialect.Classes) (resolve.Resolver, error) {
				return acme.Dialect.Resolver(c), nil
			}),
		routefeed.RegisterAdapter(r, "redirect", "Reads Redirects, which send whole hosts to another URL.",
			func(*routefeed.Env, struct{}) (source.Adapter, error) { return redirect.New(), nil }),
		routefeed.RegisterSink(r, "dns", "Answers for routed hosts with their Gateway's or Ingress's addresses.",
			func(_ *routefeed.Env, c dnsConfig) (sink.Sink, error) { return nameserver.New(nameserver.Config(c)) }),
	)
}
