package source

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"
)

// An Extension says where a guard is written: in an annotation, or in an object
// in the namespace of the route or of its Gateway.
type Extension struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
	// Digest stands for the text of an unread annotation, so that it can be compared.
	Digest string `json:"digest,omitempty"`
}

// AnnotationExtension returns the place of a guard that an annotation asks for.
func AnnotationExtension(key string) Extension {
	prefix, name, _ := strings.Cut(key, "/")
	return Extension{Group: prefix, Kind: annotationKind, Name: name}
}

const annotationKind = "Annotation"

// String returns "Kind name", or "annotation key".
func (e Extension) String() string {
	if e.Kind == annotationKind {
		return "annotation " + strings.TrimSuffix(e.Group+"/"+e.Name, "/")
	}
	return strings.TrimSpace(e.Kind + " " + e.Name)
}

// Unread returns a guard for a filter that an adapter cannot read, and adds a
// finding with a reason for the route's conditions. The filter may be what
// protects the backend, so neither skipping it nor dropping its rule is safe.
func (d *Draft) Unread(field, reason string, e Extension) Filter {
	f := d.Findf(Warning, CodeUnsupported, field, "no plugin reads the filter %q, so routefeed forwards none of its requests; remove it, or add a plugin for it", e)
	f.Reason, f.Unread = reason, e
	return Filter{Extension: &e}
}

// Understand replaces each unread guard for which read returns filters, and
// takes back its finding.
func (d *Draft) Understand(read func(Extension) []Filter) {
	understood := map[Extension]bool{}
	replace := func(filters *[]Filter) {
		if !slices.ContainsFunc(*filters, Filter.IsUnread) {
			return
		}
		var next []Filter
		for _, f := range *filters {
			var meaning []Filter
			if f.IsUnread() {
				meaning = read(*f.Extension)
			}
			if len(meaning) == 0 {
				next = append(next, f)
			} else {
				place := *f.Extension
				place.Digest = "" // which a resolver may have added since
				next, understood[place] = append(next, cloneReferences(meaning)...), true
			}
		}
		*filters = next
	}
	for i := range d.Routes {
		replace(&d.Routes[i].Filters)
		for j := range d.Routes[i].Targets {
			replace(&d.Routes[i].Targets[j].Filters)
		}
	}
	d.Findings = slices.DeleteFunc(d.Findings, func(f Finding) bool {
		f.Unread.Digest = ""
		return f.Unread.Kind != "" && understood[f.Unread]
	})
}

// AllFilters yields the route's filters and then those of each target.
func (v *IngressValues) AllFilters() iter.Seq[*Filter] {
	return func(yield func(*Filter) bool) {
		for i := range v.Filters {
			if !yield(&v.Filters[i]) {
				return
			}
		}
		for i := range v.Targets {
			for j := range v.Targets[i].Filters {
				if !yield(&v.Targets[i].Filters[j]) {
					return
				}
			}
		}
	}
}

// Guarded reports whether the route, or any of its targets, has a guard.
func (v *IngressValues) Guarded() bool {
	return hasGuard(v.Filters) || slices.ContainsFunc(v.Targets, func(t Target) bool { return hasGuard(t.Filters) })
}

func hasGuard(filters []Filter) bool { return slices.ContainsFunc(filters, Filter.IsGuard) }

// AddFilters adds filters to the route. Both its own and these may be shared.
func (v *IngressValues) AddFilters(filters ...Filter) {
	v.Filters = append(slices.Clip(v.Filters), cloneReferences(filters)...)
}

// AddFilters is [IngressValues.AddFilters] for the requests of one target.
func (t *Target) AddFilters(filters ...Filter) {
	t.Filters = append(slices.Clip(t.Filters), cloneReferences(filters)...)
}

// WithoutGuards returns the route as it is for requests that have passed its
// guards elsewhere. That is v itself if it has none.
func (v *IngressValues) WithoutGuards() *IngressValues {
	if !v.Guarded() {
		return v
	}
	open := v.Clone()
	open.Filters = slices.DeleteFunc(slices.Clone(open.Filters), Filter.IsGuard)
	for i := range open.Targets {
		t := &open.Targets[i]
		t.Filters = slices.DeleteFunc(slices.Clone(t.Filters), Filter.IsGuard)
	}
	return &open
}

// A Phase says when a policy runs. Whatever order an object has them in, a
// request meets the phases in this one, and then all other filters.
type Phase int

// The phases.
const (
	PhaseClient  Phase = 2  // whose word on the client's address and scheme counts
	PhaseAnswer  Phase = 5  // changes to every answer, also to redirects and refusals
	PhaseCORS    Phase = 10 // preflights, which carry no credentials
	PhaseAddress Phase = 20 // where the client is
	PhaseRate    Phase = 30 // how often it asks, before a login costs anything
	PhaseLogin   Phase = 40 // who it is
	PhaseSize    Phase = 50 // how much it sends
	PhaseEdit    Phase = 60 // changes to the request or the response
)

// turn orders the filters of a list that has a policy or a guard.
func (f Filter) turn() (phase Phase, within int) {
	switch {
	case f.Redirect != nil && f.Redirect.Before != 0:
		return f.Redirect.Before, 0
	case f.IsUnread(): // it could be of any phase
		return PhaseCORS, 1
	case f.Policy != nil:
		return f.Policy.Phase, 2
	case f.CORS != nil:
		return PhaseCORS, 3
	}
	return math.MaxInt, 0
}

// inTurn returns the filters in the order in which they run. One that is of no
// kind becomes a guard. It does not change the list, which may be shared.
func inTurn(filters []Filter) []Filter {
	if i := slices.Index(filters, Filter{}); i >= 0 {
		return inTurn(slices.Replace(slices.Clone(filters), i, i+1, Filter{Extension: &Extension{Kind: unknownKind}}))
	}
	byTurn := func(a, b Filter) int {
		phaseA, withinA := a.turn()
		phaseB, withinB := b.turn()
		return cmp.Or(cmp.Compare(phaseA, phaseB), cmp.Compare(withinA, withinB))
	}
	if !slices.ContainsFunc(filters, Filter.isOpen) || slices.IsSortedFunc(filters, byTurn) {
		return filters
	}
	return slices.SortedStableFunc(slices.Values(filters), byTurn)
}

func (f Filter) isOpen() bool { return f.Extension != nil || f.Policy != nil }
