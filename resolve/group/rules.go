package group

import (
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/internal/written"
	"github.com/routefeed/routefeed/source"
)

// join moves the routes into the group's entry, and ranks them.
func join(o *resolve.Object, entry *source.Entry, order int) {
	spec := written.Of(o)
	written.DropPatternNotes(o)
	for i := range o.Routes {
		route := &o.Routes[i]
		route.Entry = entry
		if written.Rank(o, route, spec, order); spec.ImplementationSpecific(route) {
			written.ExpandWildcards(route)
		}
	}
}
