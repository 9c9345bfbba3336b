package plugins

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/manifest"
)

type manifestConfig struct {
	Paths []string `json:"paths" doc:"the files and folders to read, or - for standard input (required)"`
	Watch bool     `json:"watch" doc:"keep following the files"`
	selection
	DefaultNamespace string `json:"defaultNamespace" doc:"the namespace of objects that name none; by default \"default\""`
	Partial          bool   `json:"partial" doc:"assume that references are good if the files hold nothing of that kind; not for serving traffic"`
}

func registerManifest(r *routefeed.Registry) error {
	return routefeed.RegisterSource(r, "manifest", "Reads Kubernetes objects from YAML and JSON files.", buildManifest)
}

func buildManifest(env *routefeed.Env, c manifestConfig) (source.Source, error) {
	errs := c.check()
	if len(c.Paths) == 0 {
		errs = multierror.Append(errs, errors.New("paths: name at least one file or folder"))
	}
	options := []manifest.Option{
		manifest.WithNamespaces(c.Namespaces...), manifest.WithSelector(c.Selector), manifest.WithDefaultNamespace(c.DefaultNamespace),
	}
	for i, path := range c.Paths {
		switch {
		case path == "":
			errs = multierror.Append(errs, fmt.Errorf("paths[%d]: the path is empty", i))
		case path != "-":
			options = append(options, manifest.WithPaths(env.Path(path)))
		case slices.Index(c.Paths, path) == i:
			options = append(options, manifest.WithReader("<stdin>", env.Stdin))
		}
	}
	if c.Watch {
		options = append(options, manifest.WithWatch())
	}
	if c.Partial {
		options = append(options, manifest.WithPartial())
	}
	return manifest.New(options...), errs.ErrorOrNil()
}
