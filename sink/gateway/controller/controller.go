// Package controller makes a [gateway.Server] the implementation of one controller
// name: one sink that serves that name's classes and writes their status.
package controller

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/gateway"
	"github.com/routefeed/routefeed/sink/gateway/service"
	"github.com/routefeed/routefeed/sink/status"
	"github.com/routefeed/routefeed/source"
)

// A Config says what a controller writes.
type Config struct {
	// Name is the controller name of its GatewayClasses and IngressClasses.
	Name string
	// Cluster is where it writes. With nil it writes nothing, as for files.
	Cluster *rest.Config
	// Source names the feed's source for that cluster, if the feed has several.
	Source string
	// Published, if it has a name, is the Service whose addresses Ingresses get in their
	// status, in place of the server's own.
	Published types.NamespacedName
	// Services gives each Gateway a Service.
	Services bool
	// Policies are the kinds of policy object that get status, beside BackendTLSPolicy.
	Policies []source.Resource
}

// New returns the sink to add to a feed in place of the server. It brings the
// writers, which run on the leader.
func New(server *gateway.Server, c Config) (sink.Sink, error) {
	whole := &controller{Server: server, name: c.Name}
	if c.Name == "" {
		return nil, errors.New("the controller has no name")
	}
	if c.Cluster == nil {
		return whole, nil
	}
	features := gateway.Features()
	if c.Services {
		writer, err := service.New(c.Cluster, c.Name)
		if err != nil {
			return nil, err
		}
		whole.writers, features = append(whole.writers, writer), append(features, service.Feature)
	}
	addresses := status.WithIngressAddresses(server.IngressAddresses()...)
	if c.Published.Name != "" {
		addresses = status.WithIngressService(c.Published.Namespace, c.Published.Name)
	}
	reporter, err := status.New(c.Cluster, c.Name, status.WithSource(c.Source), status.WithGateways(features...),
		status.WithPolicies(c.Policies...), addresses)
	if err != nil {
		return nil, err
	}
	whole.writers = append(whole.writers, reporter)
	return whole, nil
}

type controller struct {
	*gateway.Server
	name    string
	writers []sink.Sink
}

func (c *controller) Sinks() []sink.Sink { return c.writers }

func (c *controller) Needs() sink.Needs {
	needs := c.Server.Needs()
	needs.Controller = c.name
	return needs
}

func (c *controller) Run(ctx context.Context, control *sink.Control) error {
	control.Logger.Info("serving the classes of a controller", "controller", c.name)
	if !c.HasEntries() {
		control.Logger.Warn("nothing to serve yet: no accepted listener and no IngressClass belongs to the controller", "controller", c.name)
	}
	return c.Server.Run(ctx, control)
}
