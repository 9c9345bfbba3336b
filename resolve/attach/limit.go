package attach

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/source"
)

// maxRoutes is how many routes one object may become: one for each of its
// matches, hostnames and listeners. The CRDs' own limits allow four million.
const maxRoutes = 32_768

// afford counts the routes that a parent's doors would add, or rejects the route
// at that parent if they are too many.
func (a *attempt) afford(i int, p *parent, doors []*door) *Outcome {
	perHost, total := len(a.o.Routes)/len(a.hostnames), a.routes
	for _, d := range doors {
		for _, host := range a.hostnames {
			if d.covers(host) {
				total += perHost
			}
		}
	}
	if total <= maxRoutes {
		a.routes = total
		return nil
	}
	message := fmt.Sprintf("with %s its matches, hostnames and listeners make %d routes, and the limit is %d; name fewer listeners with sectionName, or split the route",
		p.ref, total, maxRoutes)
	a.report(i, source.Error, source.CodeUnsupported, string(gatewayv1.RouteReasonUnsupportedValue), message)
	return p.rejection(gatewayv1.RouteReasonUnsupportedValue, "%s", message)
}
