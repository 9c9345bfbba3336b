package plugins

import (
	"fmt"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/finalizer"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

type finalizerConfig struct {
	Cluster
	Owner     string   `json:"owner" doc:"the last part of the finalizer's name, which feeds that see the same objects must not share; by default \"default\""`
	Kinds     []string `json:"kinds" doc:"which of Ingress, HTTPRoute and GRPCRoute get the finalizer; by default Ingress"`
	Uninstall bool     `json:"uninstall" doc:"remove the finalizer from every object, and add it to none"`
	TakeOver  bool     `json:"takeOver" doc:"release the objects that got the finalizer under other settings and that these leave out; set it for one start"`
}

func registerFinalizer(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "finalizer", "Keeps an object in the cluster until the remote sinks have dropped its routes.", buildFinalizer)
}

func buildFinalizer(env *routefeed.Env, c finalizerConfig) (sink.Sink, error) {
	cluster, err := c.source(env)
	if err != nil {
		return nil, err
	}
	known := map[string]source.Resource{"Ingress": kinds.Ingress, "HTTPRoute": kinds.HTTPRoute, "GRPCRoute": kinds.GRPCRoute}
	var resources []source.Resource
	for i, kind := range c.Kinds {
		r, ok := known[kind]
		if !ok {
			return nil, fmt.Errorf("kinds[%d]: %q is not Ingress, HTTPRoute or GRPCRoute", i, kind)
		}
		resources = append(resources, r)
	}
	options := []finalizer.Option{
		finalizer.WithOwner(c.Owner), finalizer.WithKinds(resources...),
		finalizer.WithSource(c.Cluster.Cluster), finalizer.WithNamespaces(cluster.Namespaces()...),
	}
	if c.Uninstall {
		options = append(options, finalizer.WithUninstall())
	}
	if c.TakeOver {
		options = append(options, finalizer.WithTakeOver())
	}
	return finalizer.New(cluster.Config(), options...)
}
