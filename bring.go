package routefeed

import (
	"slices"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/sink"
)

// addBrought adds the resolvers that plugins bring, and those that these bring in
// turn. It returns the names of all that were offered.
func (s *settings) addBrought() (offered []string) {
	var plugins []any
	for _, part := range s.Sinks {
		// A controller comes first, since it brings fuller forms, for its status.
		if controllerOf(part.Sink) != "" {
			plugins = slices.Insert(plugins, 0, any(part.Sink))
		} else {
			plugins = append(plugins, part.Sink)
		}
	}
	for _, a := range s.Adapters {
		plugins = append(plugins, a)
	}
	for _, r := range s.Resolvers {
		plugins = append(plugins, r)
	}
	for i := 0; i < len(plugins); i++ {
		bringer, ok := plugins[i].(resolve.Bringer)
		if !ok {
			continue
		}
		for _, r := range bringer.Resolvers() {
			name := r.Describe().Name
			if !slices.Contains(offered, name) {
				offered = append(offered, name)
			}
			if !slices.Contains(s.without, name) && !slices.Contains(s.unwanted, name) &&
				!slices.ContainsFunc(s.Resolvers, func(has resolve.Resolver) bool { return has.Describe().Name == name }) {
				s.Resolvers, plugins = append(s.Resolvers, r), append(plugins, r)
			}
		}
	}
	return offered
}

func controllerOf(s sink.Sink) string {
	if needer, ok := s.(sink.Needer); ok {
		return needer.Needs().Controller
	}
	return ""
}

// narrowToControllers keeps a feed that implements a controller from serving the
// classes of others.
func (s *settings) narrowToControllers() {
	var names []string
	for _, part := range s.Sinks {
		if name := controllerOf(part.Sink); name != "" {
			names = append(names, name)
		}
	}
	for i, r := range s.Resolvers {
		if narrower, ok := r.(resolve.Narrower); ok && len(names) > 0 {
			s.Resolvers[i] = narrower.ForControllers(names)
		}
	}
}
