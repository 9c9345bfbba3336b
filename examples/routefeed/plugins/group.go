package plugins

import (
	"errors"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/group"
)

type groupConfig struct {
	Classes       []string `json:"classes" doc:"group only the Ingresses of these classes; by default all"`
	Controllers   []string `json:"controllers" doc:"group only, or also, those of classes with these controller names"`
	WithoutParams bool     `json:"withoutParams" doc:"go by annotations alone, and read no IngressClassParams or Namespaces"`
	EnforceParams bool     `json:"enforceParams" doc:"apply IngressClassParams also to Ingresses that name their class in an annotation"`
}

func registerGroup(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "group", "Gathers Ingresses into ordered groups, as the AWS load balancer controller does.", buildGroup)
}

func buildGroup(_ *routefeed.Env, c groupConfig) (resolve.Resolver, error) {
	options := []group.Option{group.WithClasses(c.Classes...), group.WithControllers(c.Controllers...)}
	switch {
	case c.WithoutParams && c.EnforceParams:
		return nil, errors.New("enforceParams: cannot be combined with withoutParams")
	case c.WithoutParams:
		options = append(options, group.WithoutParams())
	case c.EnforceParams:
		options = append(options, group.WithEnforcedParams())
	}
	return group.New(options...), nil
}
