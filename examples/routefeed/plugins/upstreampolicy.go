package plugins

import (
	"fmt"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/upstream"
)

type upstreamPolicyConfig struct {
	Subsets bool   `json:"subsets" doc:"turn subsets on, which takes a watch on the metadata of Pods"`
	Class   string `json:"class" doc:"leave alone the policies whose ingressClassName names another class; by default none"`
}

func registerUpstreamPolicy(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "upstream-policy", "Attaches the settings of ApisixUpstream objects to backends.", buildUpstreamPolicy)
}

func buildUpstreamPolicy(_ *routefeed.Env, c upstreamPolicyConfig) (resolve.Resolver, error) {
	var options []upstream.Option
	if c.Subsets {
		options = append(options, upstream.WithSubsets())
	}
	if c.Class != "" {
		if err := validate.Name(c.Class); err != nil {
			return nil, fmt.Errorf("class: %w", err)
		}
		options = append(options, upstream.WithClass(c.Class))
	}
	return upstream.New(options...), nil
}
