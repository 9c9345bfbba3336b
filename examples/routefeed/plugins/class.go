package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/class"
)

type classConfig struct {
	Classes     []string `json:"classes" doc:"serve only these ingress classes; \"\" stands for Ingresses without one"`
	Controllers []string `json:"controllers" doc:"serve only, or also, the classes with these controller names"`
	Default     string   `json:"default" doc:"take an Ingress without a class to be of this one, unless an IngressClass is marked as the default"`
}

func registerClass(r *routefeed.Registry) error {
	return routefeed.RegisterResolver(r, "class", "Finds the class of each Ingress.", buildClass)
}

func buildClass(_ *routefeed.Env, c classConfig) (resolve.Resolver, error) {
	options := []class.Option{class.WithDefault(c.Default)}
	if len(c.Classes) > 0 {
		options = append(options, class.WithClasses(c.Classes...))
	}
	if len(c.Controllers) > 0 {
		options = append(options, class.WithControllers(c.Controllers...))
	}
	return class.New(options...), nil
}
