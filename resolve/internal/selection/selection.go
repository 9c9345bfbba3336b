// Package selection tells the objects that a feed serves from those that are
// another controller's business.
package selection

import (
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/source"
)

// A Filter selects classes by their own name or their controller's. The zero
// value selects all.
type Filter struct{ Classes, Controllers []string }

// Names reports whether the filter lists the class, which then needs no object.
func (f *Filter) Names(class string) bool { return slices.Contains(f.Classes, class) }

// SelectsAll reports whether the filter is the zero one.
func (f *Filter) SelectsAll() bool { return len(f.Classes)+len(f.Controllers) == 0 }

// Selects reports whether a class with this controller is selected.
func (f *Filter) Selects(class, controller string) bool {
	return f.SelectsAll() || f.Names(class) ||
		controller != "" && slices.Contains(f.Controllers, controller)
}

// MaySelect reports whether a class with an unknown controller could be selected.
func (f *Filter) MaySelect(class string) bool { return len(f.Controllers) > 0 || f.Selects(class, "") }

var excluded = source.NewAttachment[bool]("excluded")

// Exclude marks an object as another controller's.
func Exclude(o *resolve.Object) { excluded.Set(&o.Facts, true) }

// Excluded reports whether the object is another controller's, whose rules for
// references may differ from ours.
func Excluded(o *resolve.Object) bool {
	is, _ := excluded.Get(o.Facts)
	return is
}

// Detach takes all the object's routes out of service.
func Detach(o *resolve.Object, why string) {
	for i := range o.Routes {
		o.Routes[i].Unattached = why
	}
}
