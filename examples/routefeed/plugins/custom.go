package plugins

import (
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/validate"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/custom"
)

type customConfig struct {
	Resource customResource `json:"resource" doc:"the namespaced kind to read (required)"`
	custom.Paths
}

type milvusConfig struct {
	DefaultClass string `json:"defaultClass" doc:"the ingress class of the objects that name none"`
}

func registerCustom(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "custom", "Turns a custom resource into routes, with JSONPath.", buildCustom)
}

func buildCustom(_ *routefeed.Env, c customConfig) (source.Adapter, error) {
	resource, resourceErr := c.Resource.resource("resource")
	adapter, err := custom.FromPaths(resource, c.Paths)
	return adapter, multierror.Append(resourceErr, err).ErrorOrNil()
}

func registerMilvus(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "milvus", "Turns the ingress section of Milvus resources into routes.", buildMilvus)
}

func buildMilvus(_ *routefeed.Env, c milvusConfig) (source.Adapter, error) {
	if err := validate.Name(c.DefaultClass); err != nil && c.DefaultClass != "" {
		return nil, fmt.Errorf("defaultClass: %w", err)
	}
	return custom.Milvus(custom.WithDefaultClass(c.DefaultClass)), nil
}

// A customResource names a kind that this program has no Go type for.
type customResource struct {
	APIVersion string `json:"apiVersion" doc:"its group and version, as in example.com/v1"`
	Kind       string `json:"kind" doc:"its kind, as in App"`
	Plural     string `json:"plural" doc:"its name in URLs and roles, as in apps"`
}

func (c customResource) resource(key string) (source.Resource, error) {
	group, version, ok := strings.Cut(c.APIVersion, "/")
	if !ok {
		group, version = "", group
	}
	var errs *multierror.Error
	if validate.Label(version) != nil || ok && validate.Name(group) != nil {
		errs = multierror.Append(errs, fmt.Errorf("%s.apiVersion: %q is no group and version such as example.com/v1", key, c.APIVersion))
	}
	if validate.Label(strings.ToLower(c.Kind)) != nil {
		errs = multierror.Append(errs, fmt.Errorf("%s.kind: %q is no kind such as App", key, c.Kind))
	}
	if validate.Label(c.Plural) != nil {
		errs = multierror.Append(errs, fmt.Errorf("%s.plural: %q is no lower-case plural such as apps", key, c.Plural))
	}
	return source.Resource{Kind: source.Kind{Group: group, Kind: c.Kind}, Plural: c.Plural, Versions: []string{version}}, errs.ErrorOrNil()
}
