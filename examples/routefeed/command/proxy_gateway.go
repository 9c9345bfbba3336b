package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// gatewayFlags mean nothing without --controller-name.
var gatewayFlags = []string{"address", "advertise", "publish-service", "ingress-ports", "services", "lease"}

func (c *proxyCommand) addGatewayFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.gateway.ControllerName, "controller-name", "", "implement the GatewayClasses and IngressClasses with this controller `NAME`")
	flags.StringVar(&c.gateway.Address, "address", "", "the address that Gateways share, or the range that each gets its own from (`IP_OR_CIDR`)")
	flags.StringSliceVar(&c.gateway.Advertise, "advertise", nil, "write these in the status instead of a single --address (`IP_OR_HOSTNAME`,...)")
	flags.StringVar(&c.gateway.PublishService, "publish-service", "", "write the load balancer addresses of this Service in the status of Ingresses, and of Gateways that have no other (`NAMESPACE/NAME`)")
	flags.UintSliceVar(&c.gateway.IngressPorts, "ingress-ports", []uint{80, 443}, "the ports of Ingresses, on the first address; 0 for none (`HTTP,HTTPS`)")
	flags.BoolVar(&c.gateway.Services, "services", false, "give each Gateway a Service, with the labels and annotations of its spec.infrastructure")
	flags.StringVar(&c.lease, "lease", "", "with several replicas, elect the one that writes on this Lease (`NAMESPACE/NAME`)")
	for _, name := range []string{"controller-name", "address", "advertise", "publish-service", "ingress-ports", "lease"} {
		complete(cmd, name, cobra.NoFileCompletions)
	}
}

func (c *proxyCommand) checkGateway(cmd *cobra.Command) error {
	if c.gateway.ControllerName == "" {
		for _, name := range gatewayFlags {
			if cmd.Flags().Changed(name) {
				return fmt.Errorf("--%s needs --controller-name", name)
			}
		}
		if c.listen == "" {
			return errors.New("--listen is missing; to implement Gateways, give --controller-name instead")
		}
		return nil
	}
	switch {
	case c.listen != "":
		return errors.New("with --controller-name the Gateways say which ports to open: drop --listen")
	case c.gateway.Address == "":
		return errors.New("--address is missing")
	case len(c.in.files) > 0 && (c.gateway.Services || c.lease != "" || c.rbacFor != ""):
		return errors.New("with -f nothing is written to a cluster: drop --services, --lease and --print-rbac")
	case c.lease != "" && !strings.Contains(c.lease, "/"):
		return fmt.Errorf("--lease: %q lacks a namespace; write NAMESPACE/NAME", c.lease)
	}
	return nil
}
