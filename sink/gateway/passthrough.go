package gateway

import (
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// passthroughClaims keeps a route that passes TLS through from a host of another
// namespace's older Ingress, since it would take all paths and the certificate at once.
func passthroughClaims() resolve.Resolver {
	description := resolve.Description{
		Name:  "gateway-passthrough",
		Stage: resolve.StageFinish + 1, // a dialect adds such routes last
	}
	for _, ranking := range ofIngresses {
		description.Inputs = append(description.Inputs, ranking)
	}
	return resolve.New(description, func(o *resolve.Object) error {
		for i := range o.Routes {
			route := &o.Routes[i]
			if route.Stream == nil || route.Stream.Protocol != source.ProtocolTLS || route.Unattached != "" || route.Listener().OfGateway() {
				continue
			}
			owner := ofIngresses.oldest(o, append(ruled.atEach(oneLabel(route.Host)), shared.below(route.Host))...)
			if owner.before(newClaim(o)) && owner.origin.Namespace != o.Origin.Namespace {
				yield(o, route, route.Field, owner)
			}
		}
		return nil
	})
}
