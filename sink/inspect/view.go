package inspect

import (
	"maps"
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A view is one side of a comparison, within a scope.
type view struct {
	*layout
	scope memory.Scope
	// doors are those of the listeners, and false for those that are only assumed.
	doors map[source.Door]bool
	// speaks says whether there is an HTTP listener, and an HTTPS one.
	speaks map[bool]bool
	// tls has the host patterns with TLS, and whether each covers any depth.
	tls map[string]bool
	// ports has the host patterns' doors, other than the usual two.
	ports map[string][]source.Door
	// fenced has the host patterns that keep requests from some broader ones.
	fenced map[string]bool
}

func inScope(scope memory.Scope, l *source.Listener) bool {
	scope.Source = ""
	return scope.Includes(&source.IngressValues{Entry: &source.Entry{Listener: l}})
}

func newView(s side, scope memory.Scope, routes []*source.IngressValues, listeners []*source.Listener) *view {
	v := &view{
		layout: newLayout(s, routes, listeners), scope: scope, doors: map[source.Door]bool{}, speaks: map[bool]bool{},
		tls: map[string]bool{}, ports: map[string][]source.Door{}, fenced: map[string]bool{},
	}
	for _, b := range v.buckets {
		if b.OwnsHost {
			v.fenced[b.Host] = true
		}
		if l := b.listener; l != nil && l.Port != 0 {
			d := l.Door()
			if d != httpDoor && d != httpsDoor {
				v.ports[b.Host] = append(v.ports[b.Host], d)
			}
			if l.Assumed {
				v.doors[source.Door{Secure: false, Port: l.Port}], v.doors[source.Door{Secure: true, Port: l.Port}] = false, false
			}
		}
	}
	for _, l := range listeners {
		if inScope(scope, l) {
			d := l.Door()
			v.doors[d], v.speaks[d.Secure], v.fenced[l.Hostname] = true, true, true
		}
	}
	v.noteTLS(routes)
	return v
}

func (v *view) noteTLS(routes []*source.IngressValues) {
	mark := func(host string, anyDepth bool) { v.tls[host] = v.tls[host] || anyDepth }
	listed := map[*source.Origin]bool{}
	for _, route := range routes {
		if l := route.Listener(); l != nil && l.Door().Secure {
			mark(route.Host, true)
		}
		for f := range route.AllFilters() {
			if f.Redirect != nil && f.Redirect.FromScheme != "" { // TLS may end in front
				mark(route.Host, route.AnyDepth)
			}
		}
		for _, entry := range route.TLS {
			if len(entry.Hosts) == 0 {
				mark(route.Host, route.AnyDepth)
			} else if !listed[route.Origin] {
				for _, host := range entry.Hosts {
					mark(strings.ToLower(host), false)
				}
			}
		}
		if len(route.TLS) > 0 {
			listed[route.Origin] = true
		}
	}
}

// addHosts adds the host patterns that the view tells apart.
func (v *view) addHosts(hosts map[string]bool) {
	for _, host := range v.Hosts() {
		hosts[host] = true
	}
	maps.Copy(hosts, v.tls)
	maps.Copy(hosts, v.fenced)
}

// addDoors adds those, beside plain HTTP, that the view serves a name by.
func (v *view) addDoors(doors []source.Door, name string) []source.Door {
	for pattern, deep := range memory.PatternsOver(name) {
		if anyDepth, ok := v.tls[pattern]; ok && (anyDepth || !deep) {
			doors = append(doors, httpsDoor)
		}
		doors = append(doors, v.ports[pattern]...)
	}
	return doors
}

// portAt returns the port that narrows the listeners at a door, or 0. As in the
// table, one that no listener has does not, unless the other side still has it.
func (v *view) portAt(d source.Door, other *view) int32 {
	if _, listed := v.doors[d]; listed || other.doors[d] && v.speaks[d.Secure] {
		return d.Port
	}
	return 0
}

// open returns the buckets that take requests for a name: those of its own
// pattern, and those of broader ones.
func (v *view) open(name, ownPattern string, secure bool, port int32) (own, broader []*bucket) {
	for g := range v.Reach(name) {
		b := v.buckets[g]
		switch l := b.listener; {
		case l != nil && (!l.Assumed && l.Door().Secure != secure || port != 0 && l.Port != 0 && l.Port != port):
		case g.Host == ownPattern:
			own = append(own, b)
		default:
			broader = append(broader, b)
		}
	}
	return own, broader
}
