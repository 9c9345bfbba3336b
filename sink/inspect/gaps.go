package inspect

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// doubtGaps notes where there was nothing to compare, though there should have been.
func (d *differ) doubtGaps() {
	gap := func(f source.Finding, format string, args ...any) {
		f.Code, f.Severity, f.Reason, f.Message = CodeIncomplete, source.Error, "", fmt.Sprintf(format, args...)
		d.doubts[f] = true
	}
	maps.Copy(d.doubts, d.hidden)
	for s, snapshot := range d.snapshots {
		if len(snapshot.routes)+len(snapshot.streams) == 0 {
			gap(source.Finding{}, "the %s side serves no route", side(s))
		}
		for _, f := range snapshot.omissions(d.scopes[s], d.coversHost) {
			gap(f, "left out on the %s side: %s", side(s), f.Message)
		}
		for _, f := range snapshot.asidesBeyond(d.snapshots[1-s]) {
			gap(f, "on the %s side, %s", side(s), f.Message)
		}
	}
	for _, host := range d.options.Hosts {
		// A route for any host does not show that this one was spelled right.
		names := func(route *source.IngressValues) bool {
			_, meet := hostname.Intersect(host, route.Host)
			return meet && route.Host != ""
		}
		has := func(s *snapshot) bool {
			return slices.ContainsFunc(s.routes, names) || slices.ContainsFunc(s.streams, func(r *source.StreamRoute) bool { return names(r.Values()) })
		}
		if !has(d.snapshots[before]) && !has(d.snapshots[after]) {
			gap(source.Finding{}, "no route on either side names the host %s", host)
		}
	}
}

// asidesBeyond returns those that the other side does not have alike.
func (s *snapshot) asidesBeyond(other *snapshot) (found []source.Finding) {
	surplus := map[string]int{}
	for _, a := range s.asides {
		surplus[a.Key]++
	}
	for _, a := range other.asides {
		surplus[a.Key]--
	}
	for _, a := range s.asides {
		if surplus[a.Key] > 0 {
			found = append(found, a.Finding)
		}
	}
	return found
}

// omissions returns the errors for which a route that may count is not served.
func (s *snapshot) omissions(scope memory.Scope, counts func(host string) bool) (found []source.Finding) {
	var claims map[source.Ref][]*source.IngressValues
	for _, report := range s.reports {
		for _, f := range report.Findings {
			if !mayDropRoutes(f) {
				continue
			}
			if claims == nil {
				claims = map[source.Ref][]*source.IngressValues{}
				for _, route := range s.claims {
					claims[route.Origin.Ref] = append(claims[route.Origin.Ref], route)
				}
			}
			// Where an adapter has found the same fault, its words are better.
			if f.Code == rejected && slices.ContainsFunc(report.Findings, func(other source.Finding) bool {
				return other.Code != rejected && other.Field == f.Field && mayDropRoutes(other) && dropsRoute(other, claims[f.Origin])
			}) {
				continue
			}
			if own := claims[f.Origin]; dropsRoute(f, own) && mayCount(f, own, scope, counts) {
				found = append(found, f)
			}
		}
	}
	return found
}

// rejected is the code of the package source/manifest/schema, which is too heavy to import.
const rejected = "rejected"

func mayDropRoutes(f source.Finding) bool {
	isBackend := f.Origin.Group == "" && f.Origin.Namespace != "" || f.Origin.Kind == "EndpointSlice"
	return f.Severity == source.Error && !isBackend &&
		slices.Contains([]source.Code{source.CodeInvalid, source.CodeUnsupported, source.CodeNotAttached, source.CodeConflict, source.CodePluginFailed, rejected}, f.Code)
}

// ruleField matches the start of a field that lies in one rule, and in one of its matches.
var ruleField = regexp.MustCompile(`^(spec\.rules\[\d+\]|spec\.defaultBackend)(\.http\.paths\[\d+\]|\.matches\[\d+\])?`)

// dropsRoute is false for an error that the routes show, as a target that fails.
func dropsRoute(f source.Finding, own []*source.IngressValues) bool {
	part := ruleField.FindString(f.Field)
	if part == "" && f.Field != "" && !strings.HasPrefix(f.Field, "metadata") && !strings.HasPrefix(f.Field, "spec.tls") ||
		f.Code == source.CodePluginFailed || f.Code == rejected {
		return true
	}
	return !slices.ContainsFunc(own, func(route *source.IngressValues) bool {
		return route.Unattached == "" && strings.HasPrefix(route.Field, part)
	})
}

// mayCount goes by the routes that are left of the object. The rules of an Ingress
// each have a host of their own.
func mayCount(f source.Finding, own []*source.IngressValues, scope memory.Scope, counts func(host string) bool) bool {
	if len(own) > 0 && !slices.ContainsFunc(own, func(route *source.IngressValues) bool { return route.Unattached != "" || scope.Includes(route) }) {
		return false
	}
	if rule := ruleField.FindStringSubmatch(f.Field); rule != nil && f.Origin.Kind == "Ingress" {
		own = slices.DeleteFunc(slices.Clone(own), func(route *source.IngressValues) bool { return !strings.HasPrefix(route.Field, rule[1]) })
	}
	return len(own) == 0 || strings.Contains(f.Field, "host") || slices.ContainsFunc(own, func(route *source.IngressValues) bool { return counts(route.Host) })
}
