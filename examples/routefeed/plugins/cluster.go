package plugins

import (
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source/kube"
)

// Cluster is the key "cluster", for the config of a plugin that talks to an API
// server to embed.
type Cluster struct {
	Cluster string `json:"cluster" doc:"the name of the kube source whose cluster to use; may be left out if there is only one"`
}

// RESTConfig returns a copy of the config of the kube source that the key
// names. In a dry run it names no server.
func (c Cluster) RESTConfig(env *routefeed.Env) (*rest.Config, error) {
	cluster, err := c.source(env)
	if err != nil {
		return nil, err
	}
	return cluster.Config(), nil
}

func (c Cluster) source(env *routefeed.Env) (*kube.Source, error) {
	cluster, err := routefeed.SourceOf[*kube.Source](env, c.Cluster)
	if err != nil {
		return nil, fmt.Errorf("cluster: %w", err)
	}
	return cluster, nil
}
