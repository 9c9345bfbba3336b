package routefeed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/class"
	"github.com/routefeed/routefeed/resolve/dialect"
	"github.com/routefeed/routefeed/resolve/endpoints"
	"github.com/routefeed/routefeed/resolve/grant"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/grpcroute"
	"github.com/routefeed/routefeed/source/httproute"
	"github.com/routefeed/routefeed/source/ingress"
	"github.com/routefeed/routefeed/source/streamroute"
)

func standardAdapters() []source.Adapter {
	return []source.Adapter{ingress.New(), httproute.New(), grpcroute.New(), streamroute.TLS(), streamroute.TCP(), streamroute.UDP()}
}

func standardResolvers() []resolve.Resolver {
	return []resolve.Resolver{class.New(), attach.New(), grant.New(), endpoints.New()}
}

// standardNames returns the names that [Without] accepts.
func standardNames() (names []string) {
	for _, a := range standardAdapters() {
		name, _ := identifyAdapter(a)
		names = append(names, name)
	}
	for _, r := range standardResolvers() {
		names = append(names, r.Describe().Name)
	}
	return names
}

func identifyAdapter(a source.Adapter) (name, id string) {
	kind := a.Resource().Kind
	return strings.ToLower(kind.Kind), kind.String()
}

func identifyResolver(r resolve.Resolver) (name, id string) {
	name = r.Describe().Name
	return name, name
}

// addStandard puts the standard plugins before the user's own, and after those
// what they bring and the resolver that no feed goes without.
func (s *settings) addStandard() {
	if slices.Contains(s.without, "attach") { // without a listener they have no port
		s.without = append(s.without, "tlsroute", "tcproute", "udproute")
	}
	s.Adapters = merge(s, standardAdapters(), s.Adapters, identifyAdapter)
	s.Resolvers = merge(s, standardResolvers(), s.Resolvers, identifyResolver)
	known := append(standardNames(), s.addBrought()...)
	for _, name := range s.without {
		if !slices.Contains(known, name) {
			s.fail(fmt.Errorf("cannot leave out %q: the standard plugins are %s", name, strings.Join(known, ", ")))
		}
	}
	s.narrowToControllers()
	for _, r := range s.Resolvers {
		if v, ok := dialect.VocabularyOf(r); ok {
			s.vocabularies = append(s.vocabularies, v)
		}
	}
	s.Resolvers = append(s.Resolvers, dialect.Unread(s.vocabularies...))
}

// merge returns the standard plugins that are wanted, each replaced by the
// user's own with the same ID, and then the user's others.
func merge[P any](s *settings, standard, own []P, identify func(P) (name, id string)) []P {
	var merged []P
	for _, plugin := range standard {
		name, id := identify(plugin)
		i := slices.IndexFunc(own, func(p P) bool {
			_, ownID := identify(p)
			return ownID == id
		})
		switch {
		case i >= 0:
			merged, own = append(merged, own[i]), slices.Delete(own, i, i+1)
		case !s.bare && !slices.Contains(s.without, name):
			merged = append(merged, plugin)
		}
	}
	return append(merged, own...)
}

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
