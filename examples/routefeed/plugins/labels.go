package plugins

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/labels"
)

type labelsConfig struct {
	Keys          []string `json:"keys" doc:"the labels whose values are the targets; an object must have the first"`
	Preset        string   `json:"preset" doc:"nuclio, in place of keys"`
	KeepUnlabeled bool     `json:"keepUnlabeled" doc:"let an object without the first label keep its own targets, rather than leave it out"`
}

func registerLabels(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "labels", "Takes the targets of routes from their object's labels.", buildLabels)
}

func buildLabels(_ *routefeed.Env, c labelsConfig) (resolve.Resolver, error) {
	var options []labels.Option
	if c.KeepUnlabeled {
		options = append(options, labels.WithUnlabeled())
	}
	switch {
	case (len(c.Keys) == 0) == (c.Preset == ""):
		return nil, errors.New("set either keys or preset")
	case c.Preset == "nuclio":
		return labels.Nuclio(options...), nil
	case c.Preset != "":
		return nil, fmt.Errorf("preset: %q is unknown; use nuclio", c.Preset)
	}
	var errs *multierror.Error
	for i, key := range c.Keys {
		if problems := validation.IsQualifiedName(key); len(problems) > 0 {
			errs = multierror.Append(errs, fmt.Errorf("keys[%d]: %q: %s", i, key, strings.Join(problems, "; ")))
		}
	}
	return labels.New(c.Keys, options...), errs.ErrorOrNil()
}
