package command

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime/debug"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/plugins"
)

// A proxyCommand turns its flags into the config of the sink "proxy" or "gateway",
// and runs that as the subcommand run would.
type proxyCommand struct {
	*app
	in    *input
	admin *adminAddress

	listen, pprof    string
	scope            scopeFlags
	forwarding       plugins.Forwarding
	gateway          plugins.GatewayConfig
	lease, rbacFor   string
	without          []string
	behindController bool
}

func newProxyCommand(a *app) *cobra.Command {
	c := &proxyCommand{app: a}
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

In both modes --config adds a file's adapters, resolvers and handlers. A route
with a guard that the proxy cannot apply is answered with 500.

SIGINT and SIGTERM fail /readyz, close the ports after --drain-delay, and let the
requests in flight finish.`,
		Example: `  routefeed proxy --listen :8080 --admin :9090
  routefeed proxy --listen localhost:8080 -f manifests/
  routefeed proxy --controller-name example.com/routefeed --address 10.80.0.0/24`,
		Args:              arguments(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := cmp.Or(c.check(), c.checkGateway(cmd)); err != nil {
				return usageError(cmd, err)
			}
			return untilStopped(cmd.Context(), c.serve(cmd))
		},
	}
	c.in = a.addInput(cmd)
	c.addGatewayFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.listen, "listen", "", "serve every route on `ADDR`, such as :8080")
	flags.StringVar(&c.scope.class, "ingress-class", "", "with --listen, serve only the Ingresses of this `CLASS`")
	flags.StringVar(&c.scope.gateway, "gateway", "", "with --listen, serve only the routes of this Gateway, as `NAMESPACE/NAME[/LISTENER]`")
	flags.StringVar(&c.gateway.DefaultCertificate, "default-certificate", "", "with --controller-name, the Secret for Ingress hosts without one (`NAMESPACE/NAME`)")
	addForwardingFlags(cmd, &c.forwarding)
	flags.StringVar(&c.pprof, "pprof", "", "serve /debug/pprof/ on `ADDR`, such as localhost:6060")
	flags.StringSliceVar(&c.without, "without", nil, "leave out these plugins; without backendtls, backends that ask for TLS are reached in the clear (`NAME`,...)")
	flags.BoolVar(&c.behindController, "behind-controller", false, "apply no guard, since all requests come through the controller that enforces them")
	flags.StringVar(&c.rbacFor, "print-rbac", "", "only print the roles that the other flags take, bound to this service account (`NAMESPACE/NAME`)")
	c.admin = a.addAdmin(cmd)
	for _, name := range []string{"listen", "ingress-class", "gateway", "default-certificate", "pprof", "without", "print-rbac"} {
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
	case c.listen == "" && c.scope.class+c.scope.gateway != "":
		return errors.New("--ingress-class and --gateway narrow --listen; a controller serves the classes with its name")
	case c.gateway.ControllerName == "" && c.gateway.DefaultCertificate != "":
		return errors.New("--default-certificate needs --controller-name, since --listen serves plain HTTP")
	case min(c.forwarding.MaxConnections, c.forwarding.MaxRequests, c.forwarding.MaxHeaders) == 0, min(c.forwarding.HeaderTimeout, c.forwarding.PauseTimeout) == 0:
		return errors.New("a limit cannot be turned off: use a large value in place of 0")
	case c.forwarding.DrainTimeout <= 0:
		return errors.New("--drain-timeout: use a duration above zero")
	}
	return nil
}

// tuneCollector trades some processor time for memory: by default, the garbage of
// requests grows as large as the table before it is collected. The first load makes
// the most garbage, and delays no request, so until loaded is called it trades more.
func (c *proxyCommand) tuneCollector() (loaded func()) {
	loaded = func() {}
	if c.ownsProcess && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
		loaded = func() { debug.SetGCPercent(60) }
	}
	if c.ownsProcess {
		// Collect harder before a container's limit. It heeds GOMEMLIMIT, and fails outside one.
		_, _ = memlimit.SetGoMemLimitWithOpts(memlimit.WithRatio(0.7))
	}
	return loaded
}

func (c *proxyCommand) serve(cmd *cobra.Command) error {
	env := c.env()
	env.DryRun = c.rbacFor != ""
	roles := []routefeed.Role{routefeed.RoleHandler}
	if c.gateway.ControllerName != "" && c.lease == "" && len(c.in.files) == 0 {
		roles = append(roles, routefeed.RoleElector)
	}
	assembly, err := c.in.assemble(env, follow, roles...)
	if err != nil {
		return err
	}
	if err := c.addSink(assembly); err != nil {
		return usageError(cmd, asFlagError(cmd, err))
	}
	options, err := assembly.Options()
	if err != nil {
		return err
	}
	feed, err := c.admin.newFeed(append(options, routefeed.WithLogger(c.logger))...)
	if err != nil {
		return err
	}
	if c.rbacFor == "" {
		err := c.admin.run(cmd.Context(), c.tuneCollector())
		if busy, ok := errors.AsType[*net.OpError](err); ok && busy.Op == "listen" && strings.HasPrefix(err.Error(), "sink proxy") {
			return fmt.Errorf("--listen: %w", busy)
		}
		return c.in.advise(err)
	}
	namespace, name, err := parseServiceAccount(c.rbacFor)
	if err != nil {
		return fmt.Errorf("--print-rbac: %w", err)
	}
	rights, err := rightsIn(feed, cmp.Or(c.in.config, "the proxy"), "")
	if err != nil {
		return err
	}
	return c.printRBAC(rights, namespace, name)
}

func (c *proxyCommand) addSink(assembly *routefeed.Assembly) error {
	for _, name := range c.without {
		if err := assembly.Without(name); err != nil {
			return fmt.Errorf("without: %w", err)
		}
	}
	if c.pprof != "" {
		if err := assembly.To("pprof", plugins.PprofConfig{Listen: c.pprof}); err != nil {
			return errors.New("pprof" + strings.TrimPrefix(err.Error(), "listen"))
		}
	}
	// Only the admin address shows them.
	c.forwarding.WithoutRouteMetrics = c.forwarding.WithoutRouteMetrics || c.admin.address == ""
	var options []routefeed.SinkOption
	if c.behindController {
		options = append(options, routefeed.BehindController())
	}
	if c.gateway.ControllerName == "" {
		return assembly.To("proxy", plugins.ProxyConfig{Listen: c.listen, IngressClass: c.scope.class, Gateway: c.scope.gateway, Forwarding: c.forwarding}, options...)
	}
	if namespace, name, ok := strings.Cut(c.lease, "/"); ok {
		if err := assembly.Elect("lease", plugins.LeaseConfig{Namespace: namespace, Lease: name}); err != nil {
			return fmt.Errorf("lease: %w", err)
		}
	}
	c.gateway.Forwarding = c.forwarding
	return assembly.To("gateway", c.gateway, options...)
}

var (
	leadingKey = regexp.MustCompile(`^(\w+)(?:\[\d+\])?: `)
	capital    = regexp.MustCompile(`[A-Z]+`)
)

// asFlagError names the flag in a factory's first error, which starts with a key.
func asFlagError(cmd *cobra.Command, err error) error {
	if list, ok := errors.AsType[*multierror.Error](err); ok {
		err = list.Errors[0]
	}
	if key := leadingKey.FindStringSubmatch(err.Error()); key != nil {
		if name := strings.ToLower(capital.ReplaceAllString(key[1], "-$0")); cmd.Flags().Lookup(name) != nil {
			return fmt.Errorf("--%s: %s", name, err.Error()[len(key[0]):])
		}
	}
	return err
}
