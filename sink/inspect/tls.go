package inspect

import (
	"strings"

	"github.com/routefeed/routefeed/sink/memory"
	"github.com/routefeed/routefeed/source"
)

// A tlsSite is a host pattern of one Gateway or class.
type tlsSite struct {
	owner memory.Scope
	host  string
}

// tlsFindings reports the hosts that are served without TLS although others have
// it: with a warning if those are in the same object, which suggests a slip, and
// with a note if they only share the Gateway or the class.
func (s *snapshot) tlsFindings() (findings []source.Finding) {
	covered, securedObjects, securedOwners := map[tlsSite]bool{}, map[*source.Origin]bool{}, map[memory.Scope]bool{}
	for _, route := range s.routes {
		owner, l := ownerOf(route), route.Listener()
		if l != nil && l.Protocol == source.HTTPS {
			covered[tlsSite{owner, route.Host}] = true
		} else if len(route.TLS) == 0 {
			continue
		}
		for _, entry := range route.TLS {
			if len(entry.Hosts) == 0 {
				covered[tlsSite{owner, route.Host}] = true
			} else if !securedObjects[route.Origin] { // all routes of an object have the same entries
				for _, host := range entry.Hosts {
					covered[tlsSite{owner, strings.ToLower(host)}] = true
				}
			}
		}
		securedObjects[route.Origin], securedOwners[owner] = true, true
	}

	type objectHost struct {
		origin *source.Origin
		host   string
	}
	bare, secured := map[objectHost]*source.IngressValues{}, map[objectHost]bool{}
	for _, route := range s.routes {
		owner, at := ownerOf(route), objectHost{route.Origin, route.Host}
		switch first := bare[at]; {
		case route.Host == "" || !securedOwners[owner]:
		case hasTLS(covered, owner, route):
			secured[at] = true
		case first == nil || route.Order < first.Order:
			bare[at] = route
		}
	}
	for at, route := range bare {
		if secured[at] { // through another Gateway
			continue
		}
		severity, others := source.Note, "hosts of other objects"
		if securedObjects[route.Origin] {
			severity, others = source.Warning, "other hosts of this object"
		}
		format := "no tls entry covers the host %s, though %s have one; add it to spec.tls, where a wildcard covers one label"
		if route.Listener() != nil {
			format = "the host %s has no route on an HTTPS listener, though %s have; add a listener that covers it, and attach a route"
		}
		findings = append(findings, findingOn(route, severity, CodeMissingTLS, format, route.Host, others))
	}
	return findings
}

func hasTLS(covered map[tlsSite]bool, owner memory.Scope, route *source.IngressValues) bool {
	onListener := route.Listener() != nil
	for pattern, deep := range memory.PatternsOver(route.Host) {
		if covered[tlsSite{owner, pattern}] && (onListener || !deep) {
			return true
		}
	}
	return false
}
