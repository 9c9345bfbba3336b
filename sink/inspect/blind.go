package inspect

import (
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/source"
)

// A blindSpot is something that bears on requests and that routes do not show.
// It is equal on two sides that have it alike.
type blindSpot struct {
	kind, namespace, name string
	field, value          string
}

// blindSpots returns those of the objects that have a route for a host that counts.
func (s *snapshot) blindSpots(counts func(host string) bool) map[blindSpot]source.Finding {
	spots := map[blindSpot]source.Finding{}
	served := map[source.Ref]bool{}
	for _, route := range s.routes {
		if !counts(route.Host) {
			continue
		}
		served[route.Origin.Ref] = true
		l := route.Listener()
		if l == nil || !l.Assumed || l.Name == "" {
			continue
		}
		spot := blindSpot{kind: l.Parent.Kind, namespace: l.Parent.Namespace, name: l.Parent.Name}
		f := findingOn(route, source.Warning, CodeUnsure, "%s is not in the files, so its listeners are taken to answer every scheme and host; add it", l.Parent)
		if known, ok := spots[spot]; !ok || describe.CompareFindings(f, known) < 0 {
			spots[spot] = f
		}
	}
	for _, report := range s.reports {
		o := report.Origin
		// An object without routes may have lost them to what is not supported.
		if !served[o.Ref] && report.Routes > 0 {
			continue
		}
		for _, f := range report.Findings {
			if !isBlindSpot(f) {
				continue
			}
			spot := blindSpot{kind: o.Kind, namespace: o.Namespace, value: f.Message}
			// Which requests meet it is compared elsewhere, so a rule may move, and an object be renamed.
			if key, ok := strings.CutPrefix(f.Field, "metadata.annotations["); ok {
				spot.field, spot.value = f.Field, o.Annotations.Get(strings.TrimSuffix(key, "]"))
			}
			if known, ok := spots[spot]; !ok || describe.CompareFindings(f, known) < 0 {
				spots[spot] = f
			}
		}
	}
	return spots
}

func isBlindSpot(f source.Finding) bool {
	switch f.Code {
	case source.CodeUnsupported:
		return f.Severity == source.Warning // an error has left a route out
	case source.CodeAmbiguous:
		return strings.HasSuffix(f.Field, ".path")
	}
	return f.Code == source.CodeUnmodelled
}
