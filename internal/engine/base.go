package engine

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/source"
)

// A base is what the resolvers start from.
//
// An object keeps only what it cannot work out again. Mostly the resolvers add
// nothing to the routes but an entry, so that the claims have them, and there
// is nothing else but an origin and a binding.
type base struct {
	draft source.Draft
	lines fieldLines
	mode  mode
	// unreadable is true if the source has sent findings alone.
	unreadable bool
	adaptErr   *string // why the adapter failed
}

// A mode says which resolvers run on an object.
type mode uint8

const (
	finished mode = iota // none: it is relayed, or has only findings
	active
	inactive
)

// base puts the object's base together.
func (o *object) base() base {
	b := base{mode: active}
	if o.rest != nil {
		b = *o.rest
	}
	b.draft.Origin, b.draft.Binding = o.origin, o.binding
	if o.routesInClaims > 0 {
		b.draft.Routes = make([]source.IngressValues, o.routesInClaims)
		for i := range b.draft.Routes {
			b.draft.Routes[i] = *o.claims[i].item.(*source.IngressValues)
			b.draft.Routes[i].Entry = nil
		}
	}
	return b
}

// setBase gives the object a new base, which its claims do not reflect yet.
func (o *object) setBase(b *base) {
	o.origin, o.binding, o.rest, o.routesInClaims = b.draft.Origin, b.draft.Binding, b, 0
}

// keep stores b, without what the object's present claims hold.
func (o *object) keep(b *base) {
	rest, d := *b, &b.draft
	o.rest, o.routesInClaims = nil, 0
	if o.claimsHold(d.Routes) {
		rest.draft.Routes, o.routesInClaims = nil, int32(len(d.Routes))
	}
	if rest.mode != active || rest.adaptErr != nil || d.Facts != (source.Attachments{}) || !d.Annotations.IsZero() ||
		rest.draft.Routes != nil || d.Items != nil || d.Findings != nil || rest.lines != nil {
		o.rest = new(rest)
	}
}

func (o *object) claimsHold(routes []source.IngressValues) bool {
	if len(routes) == 0 || len(o.claims) < len(routes) {
		return false
	}
	for i := range routes {
		route, ok := o.claims[i].item.(*source.IngressValues)
		if !ok || routes[i].Entry != nil || !equalButForEntry(route, &routes[i]) {
			return false
		}
	}
	return true
}

func (o *object) hasBase(b *base) bool {
	return o.origin.Generation == b.draft.Origin.Generation && reflect.DeepEqual(new(o.base()), b)
}

func (o *object) isInactive() bool { return o.rest != nil && o.rest.mode == inactive }

func (o *object) lineOf(field string) int {
	if o.rest == nil {
		return o.origin.Line
	}
	return o.rest.lineOf(field)
}

// fieldLines are ordered by field.
type fieldLines []source.FieldLine

func newFieldLines(lines []source.FieldLine) fieldLines {
	if len(lines) == 0 {
		return nil
	}
	lines = slices.Clone(lines)
	slices.SortFunc(lines, func(a, b source.FieldLine) int { return cmp.Compare(a.Field, b.Field) })
	return lines
}

// lineOf returns the line of a field, else of its nearest parent that has one.
func (b *base) lineOf(field string) int {
	for len(b.lines) > 0 && field != "" {
		i, ok := slices.BinarySearchFunc(b.lines, field, func(l source.FieldLine, field string) int { return cmp.Compare(l.Field, field) })
		if ok {
			return b.lines[i].Line
		}
		field = field[:max(strings.LastIndexAny(field, ".["), 0)]
	}
	return b.draft.Origin.Line
}
