package command

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/examples/routefeed/internal/network"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/gateway/service"
	"github.com/routefeed/routefeed/sink/leader"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
)

// A gatewayMode is the proxy as the implementation of some classes.
type gatewayMode struct {
	*proxyCommand
	controller, address, lease string
	rbacFor                    string
	advertised                 []string
	ingressPorts               []uint
	services                   bool
}

// gatewayFlags mean nothing without --controller-name.
var gatewayFlags = []string{"address", "advertise", "ingress-ports", "services", "lease", "print-rbac"}

func (c *proxyCommand) addGatewayMode(cmd *cobra.Command) *gatewayMode {
	m := &gatewayMode{proxyCommand: c}
	flags := cmd.Flags()
	flags.StringVar(&m.controller, "controller-name", "", "implement the GatewayClasses and IngressClasses with this controller `NAME`")
	flags.StringVar(&m.address, "address", "", "the address that Gateways share, or the range that each gets its own from (`IP_OR_CIDR`)")
	flags.StringSliceVar(&m.advertised, "advertise", nil, "write these in the status instead of a single --address (`IP_OR_HOSTNAME`,...)")
	flags.UintSliceVar(&m.ingressPorts, "ingress-ports", []uint{80, 443}, "the ports of Ingresses, on the first address; 0 for none (`HTTP,HTTPS`)")
	flags.BoolVar(&m.services, "services", false, "give each Gateway a Service, with the labels and annotations of its spec.infrastructure")
	flags.StringVar(&m.lease, "lease", "", "with several replicas, elect the one that writes on this Lease (`NAMESPACE/NAME`)")
	flags.StringVar(&m.rbacFor, "print-rbac", "", "only print the roles that the other flags take, bound to this service account (`NAMESPACE/NAME`)")
	for _, name := range []string{"controller-name", "address", "advertise", "ingress-ports", "lease", "print-rbac"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
	return m
}

func (m *gatewayMode) check(cmd *cobra.Command) error {
	if m.controller == "" {
		for _, name := range gatewayFlags {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s needs --controller-name", name)
			}
		}
		return nil
	}
	switch ports := m.ingressPorts; {
	case m.listen != "":
		return errors.New("with --controller-name the Gateways say which ports to open: drop --listen")
	case m.address == "":
		return errors.New("--address is missing")
	case m.in.config != "" || len(m.in.kinds) > 0:
		return errors.New("--controller-name chooses the plugins itself: drop --config and --kinds")
	case len(m.in.files) > 0 && (m.services || m.lease != "" || m.rbacFor != ""):
		return errors.New("with -f nothing is written to a cluster: drop --services, --lease and --print-rbac")
	case len(ports) != 2 || max(ports[0], ports[1]) > math.MaxUint16:
		return errors.New("--ingress-ports: give two ports, for HTTP and HTTPS, as in 8080,8443")
	case m.lease != "" && !strings.Contains(m.lease, "/"):
		return fmt.Errorf("--lease: %q lacks a namespace; write NAMESPACE/NAME", m.lease)
	}
	return nil
}

func (m *gatewayMode) serve(ctx context.Context) error {
	table := memory.New()
	server, err := m.newServer(table)
	if err != nil {
		return err
	}
	options, err := m.feedOptions(server.Proxy())
	if err != nil {
		return err
	}
	options = append(options, routefeed.To(server), routefeed.Resolve(
		attach.New(attach.WithControllers(m.controller), attach.WithParameterKinds()),
		class.New(class.WithControllers(m.controller)),
	))
	if len(m.in.files) == 0 {
		config, err := kubeconfig.Load(m.in.kubeconfig, m.in.context)
		if err != nil {
			return err
		}
		writers, err := m.writers(config, server)
		if err != nil {
			return err
		}
		options = append(options, writers...)
	}
	feed, err := m.admin.newFeed(options...)
	if err != nil {
		return err
	}
	if m.rbacFor != "" {
		namespace, name, err := parseServiceAccount(m.rbacFor)
		if err != nil {
			return fmt.Errorf("--print-rbac: %w", err)
		}
		return m.printRBAC(feed.ClusterPermissions()["cluster"], namespace, name)
	}
	stopAdmin, err := m.admin.serve()
	if err != nil {
		return err
	}
	defer stopAdmin()
	if err := feed.Start(ctx); err != nil {
		return m.in.advise(err)
	}
	m.logger.Info("serving the classes of a controller", "controller", m.controller, "address", m.address)
	if len(slices.Collect(table.Entries())) == 0 {
		m.logger.Warn("nothing to serve yet: no accepted listener and no IngressClass belongs to the controller", "controller", m.controller)
	}
	return feed.Wait()
}

func (m *gatewayMode) newServer(table *memory.Table) (*gateway.Server, error) {
	addresses, err := network.Parse(m.address)
	if err != nil {
		return nil, fmt.Errorf("--address: %w", err)
	}
	proxyOptions, err := m.proxyOptions()
	if err != nil {
		return nil, err
	}
	return gateway.New(table, addresses,
		gateway.WithProxy(proxyOptions...),
		gateway.WithAdvertised(m.advertised...),
		gateway.WithIngressPorts(uint16(m.ingressPorts[0]), uint16(m.ingressPorts[1])),
		gateway.WithDrainTimeout(m.drainTimeout))
}

// writers returns the plugins that write to the cluster.
func (m *gatewayMode) writers(config *rest.Config, server *gateway.Server) (options []routefeed.Option, _ error) {
	features := gateway.Features()
	if m.services {
		writer, err := service.New(config, m.controller)
		if err != nil {
			return nil, err
		}
		options, features = append(options, routefeed.To(writer)), append(features, service.Feature)
	}
	if namespace, name, ok := strings.Cut(m.lease, "/"); ok {
		elector, err := leader.New(config, namespace, name)
		if err != nil {
			return nil, fmt.Errorf("--lease: %w", err)
		}
		options = append(options, routefeed.WithElector(elector))
	}
	reporter, err := status.New(config, m.controller, status.WithGateways(features...), status.WithIngressAddresses(server.IngressAddresses()...))
	if err != nil {
		return nil, err
	}
	return append(options, routefeed.To(reporter)), nil
}
