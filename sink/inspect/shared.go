package inspect

import (
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// CodeSharedHost says that Ingresses of several namespaces serve one host.
const CodeSharedHost source.Code = "shared-host"

// sharingFindings has a note for each Ingress on a host that another namespace had
// first. Members of a group are left out, since they have asked to share.
func (s *snapshot) sharingFindings() (findings []source.Finding) {
	type site struct{ source, class, host string }
	siteOf := func(route *source.IngressValues) (site, bool) {
		at := site{source: route.Origin.Source, host: route.Host}
		if route.Entry != nil {
			at.class = route.Entry.Class
		}
		return at, route.Host != "" && !route.Default && route.Origin.GroupKind() == kinds.Ingress.Kind && (route.Entry == nil || route.Entry.Group == "")
	}
	oldest := map[site]*source.Origin{}
	for _, route := range s.routes {
		if at, ok := siteOf(route); ok && (oldest[at] == nil || route.Origin.Compare(oldest[at]) < 0) {
			oldest[at] = route.Origin
		}
	}
	type guest struct {
		site
		object source.Ref
	}
	firsts := map[guest]*source.IngressValues{}
	for _, route := range s.routes {
		if at, ok := siteOf(route); ok && route.Origin.Namespace != oldest[at].Namespace {
			if g := (guest{at, route.Origin.Ref}); firsts[g] == nil || route.Order < firsts[g].Order {
				firsts[g] = route
			}
		}
	}
	for g, route := range firsts {
		findings = append(findings, findingOn(route, source.Note, CodeSharedHost,
			"the host %s is shared with %s of another namespace, and the more specific path wins, without the other's guards", g.host, oldest[g.site]))
	}
	return findings
}
