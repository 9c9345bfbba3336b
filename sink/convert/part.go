package convert

import (
	"slices"

	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// Whole returns a sink for all of an input of which the converter's own feed has only a
// part, such as a namespace. Still only that part is written, but with what other objects
// put on its hosts, and the proof shows the requests that it takes from them. The sources
// of both feeds must have the same names.
func (c *Converter) Whole() sink.Sink {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.whole == nil {
		c.whole = &Converter{options: c.options, changes: map[source.Key]sink.Change{}}
	}
	return c.whole
}

// withinWhole returns a part with its routes as the whole has them, and the routes and
// reports of the objects that it leaves out.
func withinWhole(part, whole []sink.Change) (changes, leftOut []sink.Change) {
	if len(whole) == 0 {
		return part, nil
	}
	routing := func(change sink.Change) bool {
		_, isNeighbour := change.New.(*neighbour)
		return isNeighbour || source.RouteOf(change.New) != nil || listenerOf(change.New) != nil
	}
	chosen, own := map[source.Ref]bool{}, map[source.Ref]bool{}
	for _, change := range part {
		if route := source.RouteOf(change.New); route != nil {
			chosen[route.Origin.Ref] = true
		} else if report, ok := change.New.(*sink.Report); ok {
			chosen[report.Origin.Ref] = true
		} else if set, ok := change.New.(*foreign.Set); ok {
			for _, o := range set.Objects {
				own[o.Ref] = true
			}
		}
	}
	changes = slices.DeleteFunc(part, routing)
	for _, change := range whole {
		if route := source.RouteOf(change.New); route != nil && route.Origin.Group != gatewayGroup && !chosen[route.Origin.Ref] {
			leftOut = append(leftOut, change)
		} else if routing(change) {
			changes = append(changes, change)
		} else if set, ok := change.New.(*foreign.Set); ok {
			change.New, change.Key.ID = actingOnPart(set, own), change.Key.ID+" whole"
			changes = append(changes, change)
		} else if report, ok := change.New.(*sink.Report); ok && !chosen[report.Origin.Ref] {
			leftOut = append(leftOut, change)
		}
	}
	return changes, leftOut
}

// actingOnPart returns the objects of other projects that the part lacks, and that may guard it or tell what does.
func actingOnPart(whole *foreign.Set, own map[source.Ref]bool) *foreign.Set {
	return &foreign.Set{Source: whole.Source + " whole", Objects: slices.DeleteFunc(slices.Clone(whole.Objects), func(o foreign.Object) bool {
		return own[o.Ref] || o.Role != foreign.Part && o.Role != foreign.Policy && o.Role != foreign.Backend
	})}
}

// addLeftOut gives each class the routes that share its hosts, and are not to be written.
func (in *input) addLeftOut(changes []sink.Change, byName map[string]*class) {
	for _, change := range changes {
		route := source.RouteOf(change.New)
		if route == nil {
			continue
		}
		in.leftOut[route.Origin.Ref] = true
		in.noteRoute(route)
		if c := byName[classOf(route)]; c != nil && c.hosts[route.Host] && change.Winner == nil && route.Unattached == "" && route.Stream == nil {
			c.leftOut = append(c.leftOut, change)
		}
	}
}
