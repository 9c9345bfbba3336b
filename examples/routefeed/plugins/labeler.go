package plugins

import (
	"cmp"
	"fmt"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/labeler"
	"github.com/routefeed/routefeed/source"
)

type labelerConfig struct {
	Cluster
	Preset    string         `json:"preset" doc:"kyma or kyma-applications, whose values the next five keys override"`
	Mapping   customResource `json:"mapping" doc:"the namespaced kind that asks for the label"`
	Resource  customResource `json:"resource" doc:"the cluster-scoped kind that a mapping names"`
	Reference string         `json:"reference" doc:"where a mapping names its resource; by default {.metadata.name}"`
	Label     string         `json:"label" doc:"the label's key"`
	Value     string         `json:"value" doc:"where the resource has the label's value, as in {.spec.accessLabel}"`
	Owner     string         `json:"owner" doc:"the name in the mark on its Namespaces; by default \"default\""`
	TakeOver  bool           `json:"takeOver" doc:"change and remove the labels that another rule has set; set it for one start"`
}

func registerLabeler(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "labeler", "Labels each Namespace as a mapping object in it asks.", buildLabeler)
}

func buildLabeler(env *routefeed.Env, c labelerConfig) (sink.Sink, error) {
	var errs *multierror.Error
	var rule labeler.Rule
	switch c.Preset {
	case "":
	case "kyma":
		rule = labeler.Kyma()
	case "kyma-applications":
		rule = labeler.KymaApplications()
	default:
		return nil, fmt.Errorf("preset: %q is unknown; use kyma or kyma-applications", c.Preset)
	}
	override := func(key string, preset source.Resource, c customResource) source.Resource {
		if preset.Plural != "" {
			c = customResource{
				cmp.Or(c.APIVersion, preset.Kind.Group+"/"+preset.Versions[0]), cmp.Or(c.Kind, preset.Kind.Kind), cmp.Or(c.Plural, preset.Plural),
			}
		}
		resource, err := c.resource(key)
		errs = multierror.Append(errs, err)
		return resource
	}
	rule.Mapping, rule.Resource = override("mapping", rule.Mapping, c.Mapping), override("resource", rule.Resource, c.Resource)
	rule.Reference, rule.Label, rule.Value = cmp.Or(c.Reference, rule.Reference), cmp.Or(c.Label, rule.Label), cmp.Or(c.Value, rule.Value)
	cluster, err := c.source(env)
	if err := multierror.Append(errs, err).ErrorOrNil(); err != nil {
		return nil, err
	}
	// Mappings are read where references are, so only there is their absence known.
	options := []labeler.Option{labeler.WithOwner(c.Owner), labeler.WithSource(c.Cluster.Cluster), labeler.WithNamespaces(cluster.ReferenceNamespaces()...)}
	if c.TakeOver {
		options = append(options, labeler.WithTakeOver())
	}
	return labeler.New(cluster.Config(), rule, options...)
}
