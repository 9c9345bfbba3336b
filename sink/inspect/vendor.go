package inspect

import (
	"fmt"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/source"
)

// isIgnored reports whether a guard is written for another proxy than the one that
// serves the route. It is false where either is not known.
func isIgnored(route *source.IngressValues, e *source.Extension) bool {
	wanted, serving := controller.VendorIn(e.Group), controller.Vendor(route.Entry)
	if wanted != "" && serving == "" { // an Ingress controller's annotation is seldom read on another kind
		return e.Kind == source.AnnotationExtension("").Kind && route.Listener().OfGateway()
	}
	return wanted != "" && wanted != serving
}

// guardSettings returns what the guards of a verdict ask for.
func guardSettings(route *source.IngressValues, v *source.Verdict) (all []setting) {
	// Traefik's Middlewares count in their order, whether an annotation or a filter names them.
	chained := 0
	middleware := func(name, digest string) string {
		chained++
		return source.JoinID("Middleware", fmt.Sprint(chained), name, digest)
	}
	for _, f := range guardsOf(v) {
		e, meanings := f.Extension, []string{meaningOfGuard(route, f)}
		switch names, annotated := route.Origin.Annotations.Lookup(foreign.TraefikMiddlewares); {
		case !f.IsUnread():
		case e.Group == "traefik.io" && e.Kind == "Middleware":
			meanings[0] = middleware(route.Origin.Namespace+"-"+e.Name+"@kubernetescrd", e.Digest)
		case annotated && route.Origin.Kind == "Ingress" && e.Group+"/"+e.Name == foreign.TraefikMiddlewares:
			meanings = nil
			for name := range strings.SplitSeq(names, ",") {
				meanings = append(meanings, middleware(strings.TrimSpace(name), ""))
			}
		}
		for _, meaning := range meanings {
			all = append(all, setting{meaning: meaning, text: describe.Guard(*f), unread: f.IsUnread(), ignored: e != nil && isIgnored(route, e)})
		}
	}
	return all
}
