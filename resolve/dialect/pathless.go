package dialect

import (
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// standIn marks a route that is there only so that its Ingress gets a class. Its
// value is the name of the dialect that has asked for it.
var standIn = source.NewAttachment[string]("stand-in")

// standIns returns the resolver that gives an Ingress without paths such a route.
func standIns(dialect string) resolve.Resolver {
	description := resolve.Description{Name: dialect + "-hosts", Stage: resolve.StageAttach - 1, Inputs: []resolve.Dependency{specs}}
	return resolve.New(description, func(o *resolve.Object) error {
		if !o.Is(kinds.Ingress) || len(o.Routes) > 0 {
			return nil
		}
		spec, ok := specs.Get(o, o.Origin.Namespace, o.Origin.Name)
		if !ok || len(spec.Rules) == 0 || spec.DefaultBackend != nil {
			return nil
		}
		route := source.IngressValues{Path: "/", Default: true, Field: "spec.rules"}
		for _, entry := range spec.TLS {
			route.TLS = append(route.TLS, source.TLS{Hosts: entry.Hosts, Secret: entry.SecretName})
		}
		standIn.Set(&route.Attachments, dialect)
		o.Routes = append(o.Routes, route)
		return nil
	})
}

func dropStandIn(o *resolve.Object, dialect string) {
	o.Routes = slices.DeleteFunc(o.Routes, func(route source.IngressValues) bool {
		owner, _ := standIn.Get(route.Attachments)
		return owner == dialect
	})
}
