package command

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/examples/routefeed/plugins"
	"github.com/routefeed/routefeed/sink/proxy/edge"
)

// addForwardingFlags adds a flag for each key that both modes have.
func addForwardingFlags(cmd *cobra.Command, f *plugins.Forwarding) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.TrustedProxies, "trusted-proxies", nil, "believe the forwarded headers of these clients (`IP_OR_CIDR`,...; default none)")
	flags.BoolVar(&f.ProxyProtocol, "proxy-protocol", false, "expect the PROXY protocol, version 1 or 2, from --trusted-proxies")
	flags.BoolVar(&f.ExternalNames, "external-names", false, "follow Services of type ExternalName, but not to link-local addresses or our own ports")
	flags.StringVar(&f.Zone, "zone", "", "follow zone hints and trafficDistribution, for a proxy in this `ZONE`")

	flags.IntVar(&f.MaxConnections, "max-connections", edge.DefaultMaxConnections, "close further connections of clients at once")
	flags.IntVar(&f.MaxRequests, "max-requests", edge.DefaultMaxRequests, "answer further requests in flight with 503")
	flags.IntVar(&f.MaxHeaders, "max-headers", 256, "answer a request with more headers with 431")
	flags.DurationVar(&f.HeaderTimeout, "header-timeout", 30*time.Second, "close a connection whose TLS handshake or headers take longer")
	flags.DurationVar(&f.PauseTimeout, "pause-timeout", time.Minute, "end a request whose upload or answer stalls for longer")
	flags.DurationVar(&f.DrainDelay, "drain-delay", 0, "after a signal, fail /readyz but serve on for this long")
	flags.DurationVar(&f.DrainTimeout, "drain-timeout", 25*time.Second, "cut off the requests that are still in flight this long after that")

	flags.StringVar(&f.AccessLog, "access-log", "", "write a line of JSON for each request to `PATH`, or with - to standard output")
	flags.BoolVar(&f.AccessLogQueries, "access-log-queries", false, "also log each request's query, which may hold credentials")
	flags.BoolVar(&f.WithoutRouteMetrics, "without-route-metrics", false, "keep no metrics by route and backend")
	flags.StringVar(&f.Traces, "traces", "", "send a span for each request to the OTLP/HTTP collector at `URL`")
	for _, name := range []string{"traces", "trusted-proxies", "zone", "max-connections", "max-requests", "max-headers", "header-timeout", "pause-timeout", "drain-delay", "drain-timeout"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
}
