package convert

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// servicePorts has none for an ExternalName Service that stands for all.
var servicePorts = resolve.NewInput(kinds.Optional(kinds.Service), func(s *corev1.Service) (ports []int32, _ bool) {
	for _, p := range s.Spec.Ports {
		ports = append(ports, p.Port)
	}
	return ports, len(ports) > 0 || s.Spec.Type == corev1.ServiceTypeExternalName
})

// A mirrorPort is where an object's copies go.
type mirrorPort struct {
	namespace, service string
	port               int32
}

// missingMirrors returns the ports that an object's mirrors name and no Service has. Nothing
// else checks one that is given as a URL.
func missingMirrors(o *resolve.Object) (missing []mirrorPort) {
	for i := range o.Routes {
		for f := range o.Routes[i].AllFilters() {
			if f.Policy == nil {
				continue
			}
			m := foreign.MirrorOf(f, o.Routes[i].AllFilters())
			if m == nil {
				continue
			}
			t := &m.Target
			if ports, found := servicePorts.Get(o, t.Namespace, t.Name); !found && !servicePorts.Assumed(o) || len(ports) > 0 && !slices.Contains(ports, t.Port) {
				missing = append(missing, mirrorPort{t.Namespace, t.Name, t.Port})
			}
		}
	}
	return missing
}

func (b *body) mirror(m *source.Mirror) string {
	b.use("HTTPRouteRequestMirror")
	t, fraction := &m.Target, ""
	if m.Numerator != m.Denominator {
		b.use("HTTPRouteRequestPercentageMirror")
		fraction = flow("numerator", number(m.Numerator), "denominator", number(m.Denominator))
	}
	if !b.dry && b.missingMirrors[mirrorPort{t.Namespace, t.Name, t.Port}] {
		b.doubt(b.route, "the input has no Service %s/%s with the port %d, which its mirror needs; mend that, or add the Service to the input", t.Namespace, t.Name, t.Port)
	}
	return flow("backendRef", flow(b.reference(t)...), "fraction", fraction)
}
