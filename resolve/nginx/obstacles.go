package nginx

import (
	"cmp"
	"slices"

	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// An Obstacle is one reason why the proxy would not answer as the controller does.
type Obstacle struct {
	// Cause names a guard, or the field of a finding.
	Cause string
	// Closes is set if requests are refused for it. Otherwise it is not followed.
	Closes bool
	// Objects are those that it holds for, sorted by their names.
	Objects []source.Ref
}

// Obstacles returns what stands in the way of a switch from ingress-nginx, given the
// routes and findings of a feed with the dialect. Those that close routes come first.
func Obstacles(routes []*source.IngressValues, findings []source.Finding) (all []Obstacle) {
	type cause struct {
		text   string
		closes bool
	}
	objects, reported := map[cause][]source.Ref{}, map[string]bool{}
	for _, route := range routes {
		if route.Origin.Kind != kinds.Ingress.Kind.Kind || route.Unattached != "" {
			continue
		}
		for f := range route.AllFilters() {
			if f.IsUnread() || f.IsGuard() && f.Policy.Problem() != nil {
				c := cause{f.Extension.String(), true}
				objects[c] = append(objects[c], route.Origin.Ref)
				reported[source.JoinID(route.Origin.ID(), source.AnnotationField(f.Extension.Group+"/"+f.Extension.Name))] = true
			}
		}
	}
	for _, f := range findings {
		ours := f.Origin.Kind == kinds.Ingress.Kind.Kind || f.Origin.Kind == kinds.ConfigMap.Kind.Kind
		skipped := f.Severity != source.Note && (f.Code == source.CodeUnmodelled || f.Code == source.CodeUnsupported)
		if ours && skipped && !reported[source.JoinID(f.Origin.ID(), f.Field)] {
			c := cause{text: cmp.Or(f.Field, f.Message)}
			objects[c] = append(objects[c], f.Origin)
		}
	}
	for c, refs := range objects {
		slices.SortFunc(refs, func(a, b source.Ref) int { return cmp.Compare(a.ID(), b.ID()) })
		all = append(all, Obstacle{Cause: c.text, Closes: c.closes, Objects: slices.Compact(refs)})
	}
	slices.SortFunc(all, func(a, b Obstacle) int {
		switch {
		case a.Closes == b.Closes:
			return cmp.Compare(a.Cause, b.Cause)
		case a.Closes:
			return -1
		}
		return 1
	})
	return all
}
