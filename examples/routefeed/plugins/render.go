package plugins

import (
	"fmt"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/render"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

type renderConfig struct {
	Cluster
	Resources []customResource `json:"resources" doc:"the kinds whose objects get an Ingress; each needs an adapter"`
	Preset    string           `json:"preset" doc:"milvus, which adds that kind"`
	Owner     string           `json:"owner" doc:"the name in the mark on its Ingresses; by default \"default\""`
	TakeOver  bool             `json:"takeOver" doc:"delete the Ingresses that other settings rendered and these leave out; set it for one start"`
}

func registerRender(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "render", "Keeps an Ingress in the cluster for each object of some kinds.", buildRender)
}

func buildRender(env *routefeed.Env, c renderConfig) (sink.Sink, error) {
	var errs *multierror.Error
	var resources []source.Resource
	for i, given := range c.Resources {
		resource, err := given.resource(fmt.Sprintf("resources[%d]", i))
		resources, errs = append(resources, resource), multierror.Append(errs, err)
	}
	if c.Preset == "milvus" {
		resources = append(resources, custom.MilvusResource)
	} else if c.Preset != "" {
		errs = multierror.Append(errs, fmt.Errorf("preset: %q is unknown; use milvus", c.Preset))
	}
	cluster, err := c.source(env)
	if err := multierror.Append(errs, err).ErrorOrNil(); err != nil {
		return nil, err
	}
	options := []render.Option{render.WithOwner(c.Owner), render.WithSource(c.Cluster.Cluster), render.WithNamespaces(cluster.Namespaces()...)}
	if c.TakeOver {
		options = append(options, render.WithTakeOver())
	}
	return render.New(cluster.Config(), resources, options...)
}
