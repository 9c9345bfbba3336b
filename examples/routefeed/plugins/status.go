package plugins

import (
	"errors"
	"fmt"
	"strings"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/status"
)

type statusConfig struct {
	Cluster
	Controller    string `json:"controller" doc:"the controller name to speak for, as in example.com/gateway; required"`
	WithoutRoutes bool   `json:"withoutRoutes" doc:"write no conditions on HTTPRoutes and GRPCRoutes"`
	WithoutEvents bool   `json:"withoutEvents" doc:"record no Event when an object's problems change"`
	Ingress       struct {
		Classes   []string `json:"classes" doc:"also report on these classes, beside those with the controller name"`
		Addresses []string `json:"addresses" doc:"publish these IP addresses or DNS names"`
		Service   string   `json:"service" doc:"publish the load balancer addresses of this Service, as NAMESPACE/NAME"`
	} `json:"ingress"`
}

func registerStatus(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "status", "Writes route conditions, Ingress addresses and Events to the cluster.", buildStatus)
}

func buildStatus(env *routefeed.Env, c statusConfig) (sink.Sink, error) {
	if c.Controller == "" {
		return nil, errors.New("controller: is missing; give the controller name of your GatewayClass or IngressClass")
	}
	cluster, err := c.source(env)
	if err != nil {
		return nil, err
	}
	options := []status.Option{
		status.WithSource(c.Cluster.Cluster), status.WithNamespaces(cluster.Namespaces()...),
		status.WithIngressClasses(c.Ingress.Classes...), status.WithIngressAddresses(c.Ingress.Addresses...),
	}
	if c.Ingress.Service != "" {
		namespace, name, ok := strings.Cut(c.Ingress.Service, "/")
		if !ok {
			return nil, fmt.Errorf("ingress.service: %q lacks a namespace; write NAMESPACE/NAME", c.Ingress.Service)
		}
		options = append(options, status.WithIngressService(namespace, name))
	}
	if c.WithoutRoutes {
		options = append(options, status.WithRoutes())
	}
	if c.WithoutEvents {
		options = append(options, status.WithoutEvents())
	}
	return status.New(cluster.Config(), c.Controller, options...)
}
