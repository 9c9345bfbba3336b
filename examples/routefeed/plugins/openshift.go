package plugins

import (
	"fmt"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/openshift"
)

func registerRoute(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "route", "Turns OpenShift's Routes into routes.", buildRoute)
}

func buildRoute(_ *routefeed.Env, c openshift.Config) (source.Adapter, error) {
	if err := validate.Name(c.Domain); err != nil && c.Domain != "" {
		return nil, fmt.Errorf("domain: %w", err)
	}
	return openshift.New(c), nil
}
