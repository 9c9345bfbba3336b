package plugins

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/gateway/controller"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// GatewayConfig is the config of the sink "gateway".
type GatewayConfig struct {
	Cluster
	ControllerName     string   `json:"controllerName" doc:"implement the GatewayClasses and IngressClasses with this controller name (required)"`
	Address            string   `json:"address" doc:"the IP address that Gateways share, or the range that each gets its own from (required)"`
	Advertise          []string `json:"advertise" doc:"the addresses or hostnames to write in the status, in place of a single address"`
	PublishService     string   `json:"publishService" doc:"write the load balancer addresses of this Service, NAMESPACE/NAME, in the status of Ingresses, and of Gateways that have no other"`
	IngressPorts       []uint   `json:"ingressPorts" doc:"the HTTP and the HTTPS port of Ingresses, with 0 for none; by default 80 and 443"`
	Services           bool     `json:"services" doc:"give each Gateway a Service, with the labels and annotations of its spec.infrastructure"`
	DefaultCertificate string   `json:"defaultCertificate" doc:"the Secret, as NAMESPACE/NAME, for the hosts of Ingresses that have no certificate; by default their handshakes fail"`
	Forwarding
}

func registerGateway(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "gateway", "Implements Gateways and IngressClasses: opens their ports, ends TLS, forwards, and writes status.", buildGateway)
}

func buildGateway(env *routefeed.Env, c GatewayConfig) (sink.Sink, error) {
	server, serverErr := c.server(env)
	whole, err := c.controller(env)
	if err := multierror.Append(serverErr, err).ErrorOrNil(); err != nil {
		return nil, err
	}
	return controller.New(server, whole)
}

func (c *GatewayConfig) server(env *routefeed.Env) (*gateway.Server, error) {
	forwarding, limits, errs := c.front(env)
	options := []gateway.Option{gateway.WithProxy(forwarding...), gateway.WithAdvertised(c.Advertise...), gateway.WithLimits(limits), gateway.WithDrainDelay(c.DrainDelay)}
	if namespace, name, _ := strings.Cut(c.DefaultCertificate, "/"); namespace != "" && name != "" {
		options = append(options, gateway.WithDefaultCertificate(namespace, name))
	} else if c.DefaultCertificate != "" {
		errs = multierror.Append(errs, fmt.Errorf("defaultCertificate: %q is not of the form NAMESPACE/NAME", c.DefaultCertificate))
	}
	switch ports := c.IngressPorts; {
	case ports == nil:
	case len(ports) != 2 || max(ports[0], ports[1]) > math.MaxUint16:
		errs = multierror.Append(errs, errors.New("ingressPorts: give two ports, for HTTP and HTTPS, as in 8080,8443"))
	default:
		options = append(options, gateway.WithIngressPorts(uint16(ports[0]), uint16(ports[1])))
	}
	addresses, err := source.ParseNetwork(c.Address)
	if err != nil {
		errs = multierror.Append(errs, fmt.Errorf("address: %w", err))
	}
	if err := errs.ErrorOrNil(); err != nil {
		return nil, err
	}
	return gateway.New(memory.New(), addresses, options...)
}

func (c *GatewayConfig) controller(env *routefeed.Env) (whole controller.Config, err error) {
	if c.ControllerName == "" {
		return whole, errors.New("controllerName: is missing; give the controller name of your GatewayClass or IngressClass")
	}
	whole = controller.Config{Name: c.ControllerName, Source: c.Cluster.Cluster, Services: c.Services}
	if c.PublishService != "" {
		if whole.Published.Namespace, whole.Published.Name, _ = strings.Cut(c.PublishService, "/"); whole.Published.Name == "" {
			return whole, fmt.Errorf("publishService: %q is not of the form NAMESPACE/NAME", c.PublishService)
		}
	}
	whole.Cluster, err = c.RESTConfig(env)
	if errors.Is(err, routefeed.ErrNoSource) && c.Cluster.Cluster == "" && !c.Services {
		return whole, nil // it reads files
	}
	if err == nil {
		whole.Policies, err = env.PolicyKinds()
	}
	return whole, err
}
