package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/policystatus"
)

func registerPolicyStatus(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "policy-status", "Writes the condition and the Events of ApisixUpstream objects.", buildPolicyStatus)
}

func buildPolicyStatus(env *routefeed.Env, c Cluster) (sink.Sink, error) {
	cluster, err := c.source(env)
	if err != nil {
		return nil, err
	}
	return policystatus.New(cluster.Config(), policystatus.WithSource(c.Cluster), policystatus.WithNamespaces(cluster.ReferenceNamespaces()...))
}
