package command

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/internal/network"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/resolve/upstream"
	"github.com/routefeed/routefeed/sink/admin"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/proxy"
)

// A proxyCommand holds the flags that all modes of the proxy share.
type proxyCommand struct {
	*app
	in             *input
	listen         string
	admin          *adminAddress
	trustedProxies []string
	externalNames  bool
	drainTimeout   time.Duration
}

func newProxyCommand(a *app) *cobra.Command {
	c := &proxyCommand{app: a}
	var gateways *gatewayMode
	cmd := &cobra.Command{
		Use:   "proxy (--listen ADDR | --controller-name NAME --address IP_OR_CIDR)",
		Short: "Forward HTTP requests by the routes",
		Long: `Forward HTTP requests by the routes of a cluster or of files, and follow changes.

With --listen it serves every route on one address, in plain HTTP, from the
moment that it knows them all. It writes nothing to the cluster. With -f the
endpoints come from the EndpointSlices in the files. Routes of HTTPS listeners
take only the requests for which one of --trusted-proxies has ended TLS.

With --controller-name it implements the GatewayClasses and IngressClasses that
have this controller name: it opens their ports on --address, terminates TLS
with their Secrets and, unless it reads files, writes their status.

SIGINT and SIGTERM close the ports and let the requests in flight finish.`,
		Example: `  routefeed proxy --listen :8080 --admin :9090
  routefeed proxy --listen localhost:8080 -f manifests/
  routefeed proxy --controller-name example.com/routefeed --address 10.80.0.0/24`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.check(); err != nil {
				return usageError(cmd, err)
			}
			c.tuneCollector()
			switch err := gateways.check(cmd); {
			case err != nil:
				return usageError(cmd, err)
			case gateways.controller != "":
				return untilStopped(cmd.Context(), gateways.serve(cmd.Context()))
			case c.listen == "":
				return usageError(cmd, errors.New("--listen is missing; to implement Gateways, give --controller-name instead"))
			}
			return untilStopped(cmd.Context(), c.serveOnOneAddress(cmd.Context()))
		},
	}
	c.in, gateways = a.addInput(cmd), c.addGatewayMode(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.listen, "listen", "", "serve every route on `ADDR`, such as :8080")
	flags.StringSliceVar(&c.trustedProxies, "trusted-proxies", nil, "believe the forwarded headers of these clients (`IP_OR_CIDR`,...; default none)")
	flags.BoolVar(&c.externalNames, "external-names", false, "follow Services of type ExternalName, wherever they point")
	flags.DurationVar(&c.drainTimeout, "drain-timeout", 25*time.Second, "cut off the requests that are still in flight this long after a signal")
	c.admin = a.addAdmin(cmd)
	for _, name := range []string{"listen", "trusted-proxies", "drain-timeout"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	flags.Lookup("strict").Hidden, flags.Lookup("ingress-only").Hidden = true, true
	return cmd
}

func (c *proxyCommand) check() error {
	c.in.strict = true
	switch {
	case c.in.ingressOnly:
		return errors.New("--ingress-only reads no endpoints to forward to: use --kinds ingress")
	case c.drainTimeout <= 0:
		return errors.New("--drain-timeout: use a duration above zero")
	}
	if _, _, err := net.SplitHostPort(c.listen); err != nil && c.listen != "" {
		return fmt.Errorf("--listen: %q is not of the form HOST:PORT or :PORT", c.listen)
	}
	return nil
}

// tuneCollector trades some processor time for memory: by default, the garbage of
// requests grows as large as the table before it is collected.
func (c *proxyCommand) tuneCollector() {
	if c.ownsProcess && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
}

func (c *proxyCommand) proxyOptions() ([]proxy.Option, error) {
	options := []proxy.Option{proxy.WithLogger(c.logger)}
	if c.externalNames {
		options = append(options, proxy.WithExternalNames())
	}
	for _, text := range c.trustedProxies {
		trusted, err := network.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("--trusted-proxies: %w", err)
		}
		options = append(options, proxy.WithTrustedProxies(trusted))
	}
	return options, nil
}

// feedOptions returns the input, and the resolvers for the policies of backends
// unless a config chooses its own.
func (c *proxyCommand) feedOptions(p *proxy.Proxy, tlsOptions ...backendtls.Option) ([]routefeed.Option, error) {
	options, err := c.in.options(follow)
	if err != nil {
		return nil, err
	}
	options = append(options, routefeed.WithLogger(c.logger), routefeed.Resolve(p.Resolver()))
	if c.in.config != "" {
		return options, nil
	}
	options = append(options, routefeed.Resolve(upstream.New()))
	// Without the Gateway API, nothing takes the right to read ConfigMaps.
	if kinds, _ := c.in.selectedKinds(); !slices.Equal(kinds, []string{"ingress"}) {
		options = append(options, routefeed.Resolve(backendtls.New(tlsOptions...)))
	}
	return options, nil
}

func (c *proxyCommand) serveOnOneAddress(ctx context.Context) error {
	proxyOptions, err := c.proxyOptions()
	if err != nil {
		return err
	}
	table := memory.New()
	handler := proxy.New(table, proxyOptions...)
	defer handler.CloseIdleConnections()
	options, err := c.feedOptions(handler, backendtls.WithoutAncestors())
	if err != nil {
		return err
	}
	feed, err := c.admin.newFeed(append(options, routefeed.To(table, routefeed.Named("proxy")))...)
	if err != nil {
		return err
	}

	var listening atomic.Bool
	stopAdmin, err := c.admin.serve(admin.WithWait(func() string {
		if listening.Load() && ctx.Err() == nil {
			return ""
		}
		return "the port " + c.listen + " to be open"
	}))
	if err != nil {
		return err
	}
	defer stopAdmin()

	// The feed outlives the signal, so that what drains still finds its endpoints.
	feeding, stopFeed := context.WithCancel(context.WithoutCancel(ctx))
	defer stopFeed()
	started := context.AfterFunc(ctx, stopFeed)
	if err := feed.Start(feeding); err != nil {
		return c.in.advise(err)
	}
	started()
	serving, stopServing := context.WithCancel(ctx)
	defer stopServing()
	feedEnded := make(chan error, 1)
	go func() {
		feedEnded <- feed.Wait()
		stopServing()
	}()

	listener, err := net.Listen("tcp", c.listen)
	if err != nil {
		err = fmt.Errorf("--listen: %w", err)
	} else {
		listening.Store(true)
		c.logger.Info("serving routes", "listen", listener.Addr().String(), "routes", table.Len())
		err = (&proxy.Server{Handler: handler, DrainTimeout: c.drainTimeout, Logger: c.logger}).Serve(serving, listener)
	}
	stopFeed()
	return errors.Join(err, <-feedEnded)
}
