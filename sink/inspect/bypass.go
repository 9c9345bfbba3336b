package inspect

import (
	"slices"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// bypassFindings reports the objects that are served over HTTPS, and that also take
// plain requests from their Gateway's redirect to it.
func (s *snapshot) bypassFindings() (findings []source.Finding) {
	type place struct {
		gateway source.Ref
		port    int32
		host    string
	}
	type use struct {
		origin  *source.Origin
		gateway source.Ref
	}
	redirects, secure := map[place]*source.IngressValues{}, map[use]bool{}
	for _, route := range s.routes {
		switch l := route.Listener(); {
		case l == nil:
		case l.Protocol == source.HTTPS:
			secure[use{route.Origin, l.Gateway}] = true
		case route.Path == "/" && route.PathType == source.PathPrefix && redirectsToHTTPS(route):
			at := place{l.Gateway, l.Port, route.Host}
			if known := redirects[at]; known == nil || compareRoutes(route, known) < 0 {
				redirects[at] = route
			}
		}
	}
	if len(redirects) == 0 {
		return nil
	}
	first := map[*source.Origin][2]*source.IngressValues{}
	for _, route := range s.routes {
		l := route.Listener()
		if l == nil || l.Protocol != source.HTTP || !secure[use{route.Origin, l.Gateway}] || len(route.Targets) == 0 {
			continue
		}
		for pattern := range memory.PatternsOver(route.Host) {
			redirect, known := redirects[place{l.Gateway, l.Port, pattern}], first[route.Origin][0]
			if redirect != nil && compareRoutes(route, redirect) < 0 && (known == nil || compareRoutes(route, known) < 0) {
				first[route.Origin] = [2]*source.IngressValues{route, redirect}
			}
		}
	}
	for _, pair := range first {
		findings = append(findings, findingOn(pair[0], source.Note, CodePlainHTTP,
			"this also takes plain HTTP on the listener %q, where it beats the redirect to HTTPS of %s; name the HTTPS listener as the sectionName in parentRefs",
			pair[0].Listener().Name, pair[1].Origin))
	}
	return findings
}

func redirectsToHTTPS(route *source.IngressValues) bool {
	return slices.ContainsFunc(route.Filters, func(f source.Filter) bool { return f.Redirect != nil && f.Redirect.Scheme == "https" })
}
