package plugins

import (
	"cmp"
	"errors"
	"time"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/leader"
)

// LeaseConfig is the config of the elector "lease".
type LeaseConfig struct {
	Cluster
	Namespace string        `json:"namespace" doc:"the namespace of the Lease; required"`
	Lease     string        `json:"lease" doc:"its name; by default routefeed"`
	Duration  time.Duration `json:"duration" doc:"how long the others wait for a silent leader, in whole seconds; by default 15s"`
}

func registerLease(r *routefeed.Registry) error {
	return routefeed.RegisterElector(r, "lease", "Elects the replica that writes, on a Kubernetes Lease.", buildLease)
}

func buildLease(env *routefeed.Env, c LeaseConfig) (sink.Elector, error) {
	if c.Namespace == "" {
		return nil, errors.New("namespace: is missing; name the namespace that the replicas run in")
	}
	config, err := c.RESTConfig(env)
	if err != nil {
		return nil, err
	}
	options := []leader.Option{leader.WithSource(c.Cluster.Cluster)}
	if c.Duration != 0 {
		options = append(options, leader.WithDuration(c.Duration))
	}
	return leader.New(config, c.Namespace, cmp.Or(c.Lease, "routefeed"), options...)
}
