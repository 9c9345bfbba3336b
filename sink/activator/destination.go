package activator

import (
	"strings"

	"github.com/routefeed/routefeed/source"
)

// A Workload is what a [Scaler] starts.
type Workload struct {
	// Source names the feed's source that the route comes from.
	Source          string
	Namespace, Name string
}

// A Destination is where the requests for a target go, and what serves them.
type Destination struct {
	Backend source.BackendID
	// PortName finds the port if Backend has no number, as when an Ingress names
	// the port of a Service that does not exist yet.
	PortName string
	Workload Workload
}

// A Mapper returns the destination of a target, or false to leave the target to
// the proxy. It is called for each request, and must be quick.
type Mapper func(route *source.IngressValues, t *source.Target) (Destination, bool)

// A Template maps targets by their names, in their own namespace. In its texts
// "{name}" stands for the target's name, and an empty text is just that.
type Template struct {
	// Service and Port are for targets of type [source.TargetName], which are
	// left to the proxy if Port is 0. A Service target has its own.
	Service string
	Port    int32
	// Workload is for both kinds.
	Workload string
}

// Map is a [Mapper].
func (m Template) Map(route *source.IngressValues, t *source.Target) (Destination, bool) {
	expand := func(text string) string {
		if text == "" {
			return t.Name
		}
		return strings.ReplaceAll(text, "{name}", t.Name)
	}
	to := Destination{Backend: route.Backend(t), Workload: Workload{route.Origin.Source, t.Namespace, expand(m.Workload)}}
	switch {
	case t.Type == source.TargetName && m.Port != 0:
		to.Backend.Name, to.Backend.Port = expand(m.Service), m.Port
	case t.Type != source.TargetService:
		return Destination{}, false
	case t.Port == 0:
		to.PortName = t.PortName
	}
	return to, true
}

// A Pick says which target of a canary pair gets the requests. A pair is a route
// with two targets, both reachable and without filters of their own. On all
// other routes the weights decide.
type Pick int

// The picks.
const (
	ByWeight Pick = iota // the default
	Primary              // always the first
	Canary               // always the second
)

func (p Pick) among(targets []source.Target, drawn *source.Target) *source.Target {
	plain := func(t *source.Target) bool { return t.Reachable() && len(t.Filters) == 0 }
	switch {
	case p == ByWeight || len(targets) != 2 || !plain(&targets[0]) || !plain(&targets[1]):
		return drawn
	case p == Primary:
		return &targets[0]
	}
	return &targets[1]
}
