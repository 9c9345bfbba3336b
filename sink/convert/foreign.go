package convert

import (
	"github.com/routefeed/routefeed/internal/foreign"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/sink/inspect"
	"github.com/routefeed/routefeed/source"
)

// unconverted says why an object that no plugin reads leaves the proof in doubt.
var unconverted = map[foreign.Role]string{
	foreign.Routes:   "it is not read, so its routes are not converted, and the output may take their requests; see --kinds",
	foreign.Holder:   "it may make routes that cannot be seen here, and so are not converted; convert what it renders",
	foreign.Unopened: "it was not rendered, so what it makes or changes is not converted",
}

// addForeign keeps the policies of other projects for the proof, and doubts the objects
// that may hold routes.
func (in *input) addForeign(changes []sink.Change) {
	for _, change := range changes {
		set, ok := change.New.(*foreign.Set)
		if !ok {
			continue
		}
		policies := &foreign.Set{Source: set.Source}
		for _, o := range set.Objects {
			if o.Role == foreign.Policy {
				policies.Objects = append(policies.Objects, o)
			} else if why := unconverted[o.Role]; why != "" && o.Group != gatewayGroup {
				in.doubts = append(in.doubts, source.Finding{Code: inspect.CodeUnsure, Severity: source.Warning, Origin: o.Ref, File: o.File, Line: o.Line, Message: why})
			}
		}
		in.policies = append(in.policies, sink.Change{Key: change.Key, New: policies})
	}
}
