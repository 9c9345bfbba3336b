package selection

import (
	"cmp"

	"github.com/routefeed/routefeed/source"
)

// Scope returns the filter as a limit.
func (f *Filter) Scope(limit string) source.Scope {
	var values []string
	for _, class := range f.Classes {
		values = append(values, cmp.Or(class, "(none)"))
	}
	for _, controller := range f.Controllers {
		values = append(values, "controller="+controller)
	}
	return source.Scope{}.With(limit, values...)
}
