package plugins

import (
	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
)

func registerIngress(r *routefeed.Registry) error {
	return routefeed.RegisterAdapter(r, "ingress", "Turns Ingresses into routes.",
		func(*routefeed.Env, struct{}) (source.Adapter, error) { return ingress.New(), nil })
}
