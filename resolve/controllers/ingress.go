package controllers

import (
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// Ingresses returns the resolver named "ingress-controllers", for the Ingresses of
// GKE's and AWS's load balancers. A class without an IngressClass is known by its
// usual name.
func Ingresses() resolve.Resolver {
	d := resolve.Description{Name: "ingress-controllers", Stage: resolve.StageShape, Inputs: []resolve.Dependency{written.Input}}
	return resolve.New(d, func(o *resolve.Object) error {
		if !o.Is(kinds.Ingress) || len(o.Routes) == 0 || o.Routes[0].Entry == nil {
			return nil
		}
		switch e := o.Routes[0].Entry; {
		case e.Controller == "ingress.k8s.aws/alb", e.Controller == "eks.amazonaws.com/alb", e.Controller == "" && e.Class == "alb":
			followALB(o)
		case e.Controller == "" && (e.Class == "gce" || e.Class == "gce-internal"):
			followGKE(o)
		}
		return nil
	})
}

// followGKE reads paths as a URL map does: a final /* stands for any rest, any
// other path for itself, and the longest wins.
func followGKE(o *resolve.Object) {
	spec := written.Of(o)
	written.DropPatternNotes(o)
	for i := range o.Routes {
		route := &o.Routes[i]
		start, open := strings.CutSuffix(route.Path, "/*")
		switch path := written.Path(route); {
		case !spec.ImplementationSpecific(route):
		case open && start == "":
			route.Path = "/"
		case open:
			route.Path = start + "/"
			route.Rank = rank(route, controller.AmongPrefixes)
			route.Path, route.PathType = regexp.QuoteMeta(route.Path)+".*", source.PathRegexp
			continue
		case strings.Contains(path, "*"):
			o.Findf(source.Error, source.CodeInvalid, route.Field+".path", "GKE takes a star only at the end, after a slash")
		case !spec.Blank(route):
			route.PathType = source.PathExact
		}
		route.Rank = rank(route, controller.AmongPrefixes)
	}
}
