package convert

import (
	"maps"

	"github.com/routefeed/routefeed/source"
)

// The annotations of external-dns, which has dropped the "alpha" in 0.22. It reads the
// target from a Gateway, and the others from a route.
var (
	dnsPrefixes = []string{"external-dns.alpha.kubernetes.io/", "external-dns.kubernetes.io/"}
	dnsTargets  = []string{dnsPrefixes[0] + "target", dnsPrefixes[1] + "target"}
)

// dnsOfRoute returns those of an object that belong on its routes.
func dnsOfRoute(origin *source.Origin) map[string]string {
	annotations := annotationsOf(origin, dnsPrefixes...)
	for _, prefix := range dnsPrefixes {
		// Without this, hosts that it keeps out of DNS would get records.
		if value, ok := annotations[prefix+"ingress-hostname-source"]; ok {
			annotations[prefix+"gateway-hostname-source"] = value
		}
		delete(annotations, prefix+"ingress-hostname-source")
		delete(annotations, prefix+"target")
	}
	return annotations
}

// carryDNSTarget gives the Gateway the target that all routes agree on. It has none
// if it exists already.
func (o *output) carryDNSTarget(c *class, to *holder) {
	var origins []*source.Origin
	for _, route := range c.routes {
		if len(origins) == 0 || route.Origin != origins[len(origins)-1] {
			origins = append(origins, route.Origin)
		}
	}
	for _, key := range dnsTargets {
		targets := map[string]bool{}
		for _, origin := range origins {
			targets[origin.Annotations.Get(key)] = true
		}
		for _, origin := range origins {
			switch target, object := origin.Annotations.Get(key), (&source.IngressValues{Origin: origin}); {
			case to == nil && len(annotationsOf(origin, "cert-manager.io/", key)) > 0:
				o.doubt(object, "its annotations for cert-manager, or for the target of external-dns, belong on the Gateway, which is not written; move them there")
			case target == "":
			case len(targets) > 1:
				o.doubt(object, "external-dns reads the target %q only from a Gateway, whose routes do not all have it; give these hosts a Gateway of their own", target)
			default:
				to.annotations = maps.Collect(maps.All(to.annotations))
				to.annotations[key] = target
			}
		}
	}
}
