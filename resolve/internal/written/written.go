// Package written tells resolvers what an Ingress says beyond its routes, for
// those that read it as one particular controller does.
package written

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/routefeed/routefeed/internal/field"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/kinds"
)

// Input is what a resolver that calls [Of] must list among its inputs.
var Input = resolve.NewInput(kinds.Ingress, trim)

// A Spec is the outline of an Ingress's rules.
type Spec struct {
	// specific has the sorted fields of the ImplementationSpecific paths, and blank
	// those of them that are empty.
	specific, blank []string
}

func trim(ing *networkingv1.Ingress) (Spec, bool) {
	var s Spec
	for i, rule := range ing.Spec.Rules {
		if rule.HTTP == nil {
			continue
		}
		for j, p := range rule.HTTP.Paths {
			if p.PathType != nil && *p.PathType == networkingv1.PathTypeImplementationSpecific {
				s.specific = append(s.specific, field.Spec.Child("rules").Index(i).Child("http").Child("paths").Index(j).String())
				if p.Path == "" {
					s.blank = append(s.blank, s.specific[len(s.specific)-1])
				}
			}
		}
	}
	slices.Sort(s.specific)
	return s, true
}

// Of returns the outline of the Ingress being resolved.
func Of(o *resolve.Object) Spec {
	s, _ := Input.Get(o, o.Origin.Namespace, o.Origin.Name)
	return s
}

// ImplementationSpecific reports whether the route's path has that type.
func (s Spec) ImplementationSpecific(route *source.IngressValues) bool {
	_, found := slices.BinarySearch(s.specific, route.Field)
	return found
}

// Blank reports whether the route's path is left out, and so stands for any.
func (s Spec) Blank(route *source.IngressValues) bool { return slices.Contains(s.blank, route.Field) }

// Path returns the route's path as the Ingress spells it.
func Path(route *source.IngressValues) string {
	if path, ok := ingress.WrittenPath.Get(route.Attachments); ok {
		return path
	}
	return route.Path
}

// DropPatternNotes removes the adapter's notes on paths that look like patterns.
func DropPatternNotes(o *resolve.Object) {
	paths := map[string]bool{}
	for i := range o.Routes {
		if _, ok := ingress.WrittenPath.Get(o.Routes[i].Attachments); ok {
			paths[o.Routes[i].Field+".path"] = true
		}
	}
	o.Findings = slices.DeleteFunc(o.Findings, func(f source.Finding) bool { return f.Code == source.CodeAmbiguous && paths[f.Field] })
}
