package controllers

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/routefeed/routefeed/internal/controller"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/dialect"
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
		case isALB(e):
			followALB(o)
		case isGKE(e):
			followGKE(o)
		case controller.IsNginx(e):
			checkWebhook(o)
		}
		return nil
	})
}

func isALB(e *source.Entry) bool {
	return e.Controller == "ingress.k8s.aws/alb" || e.Controller == "eks.amazonaws.com/alb" || e.Controller == "" && e.Class == "alb"
}

func isGKE(e *source.Entry) bool {
	return e.Controller == "" && (e.Class == "gce" || e.Class == "gce-internal")
}

// OpenPaths returns the resolver named "open-paths", which goes with [Ingresses]. It notes
// the ImplementationSpecific paths of the classes whose reading of them is not known.
func OpenPaths() resolve.Resolver {
	d := resolve.Description{Name: "open-paths", Stage: resolve.StageFinish, Inputs: []resolve.Dependency{written.Input}}
	return resolve.New(d, func(o *resolve.Object) error {
		if !o.Is(kinds.Ingress) || len(o.Routes) == 0 || o.Routes[0].Entry == nil || o.Routes[0].OwnsHost || o.Routes[0].Decoded {
			return nil
		}
		e := o.Routes[0].Entry
		name := cmp.Or(e.Controller, e.Class)
		if name == "" || isALB(e) || isGKE(e) || controller.IsNginx(e) || controller.Named(name).Product != "" {
			return nil
		}
		spec, noted := written.Of(o), map[string]bool{}
		for _, f := range o.Findings {
			noted[f.Field] = true
		}
		for i := range o.Routes {
			route := &o.Routes[i]
			if field := route.Field + ".path"; spec.ImplementationSpecific(route) && route.PathType == source.PathPrefix && route.Path != "/" && !noted[field] {
				noted[field] = true
				o.Findf(source.Note, source.CodeAmbiguous, field, "%q is taken as a Prefix, but how %s reads ImplementationSpecific is not known", written.Path(route), name)
			}
		}
		return nil
	})
}

// ALBGroups returns the resolver named "alb-groups", which goes with [Ingresses]. It gives
// each group that an annotation names an entry of its own, as it has a load balancer of
// its own. Unlike package group it reads no IngressClassParams, and leaves other Ingresses alone.
func ALBGroups() resolve.Resolver {
	return resolve.New(resolve.Description{Name: "alb-groups", Stage: resolve.StageShape}, func(o *resolve.Object) error {
		if !o.Is(kinds.Ingress) || len(o.Routes) == 0 || o.Routes[0].Entry == nil || !isALB(o.Routes[0].Entry) || o.Routes[0].Entry.Group != "" {
			return nil
		}
		entry := *o.Routes[0].Entry
		if entry.Group = o.Origin.Annotations.Get(albPrefix + "group.name"); !written.IsGroupName(entry.Group) {
			return nil // a bad name stays unread, with its warning
		}
		dialect.MarkRead(o, albPrefix+"group.name")
		if _, ok := written.GroupOrder(o.Origin.Annotations.Get(albPrefix + "group.order")); ok {
			dialect.MarkRead(o, albPrefix+"group.order")
		}
		for i := range o.Routes {
			o.Routes[i].Entry = &entry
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
