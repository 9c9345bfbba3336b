package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/routefeed/routefeed/internal/describe"
	"github.com/routefeed/routefeed/source"
)

// doubtSections notes the routes that name other listeners of a Gateway which is not in the files.
func (d *differ) doubtSections() {
	type place struct {
		parent     source.Ref
		host, path string
	}
	var sections [sides]map[place][]string
	first := map[place]*source.IngressValues{}
	for s, snapshot := range d.snapshots {
		sections[s] = map[place][]string{}
		for _, route := range snapshot.routes {
			l := route.Listener()
			if l == nil || !l.Assumed || !d.coversHost(route.Host) {
				continue
			}
			at := place{plainRef(l.Parent), route.Host, route.Path}
			sections[s][at] = append(sections[s][at], fmt.Sprint(l.Name, ":", l.Port))
			if side(s) == after && (first[at] == nil || describe.CompareRoutes(route, first[at]) < 0) {
				first[at] = route
			}
		}
	}
	for at, route := range first {
		if old := sections[before][at]; old != nil && !slices.Equal(sortedSet(old), sortedSet(sections[after][at])) {
			d.reportObject(ChangeEntry, false, findingOn(route, source.Warning, CodeUnsure,
				"the sectionName or the port in parentRefs differs, and %s is not in the files; add it", route.Listener().Parent))
		}
	}
}

// compareCertificates reports the certificates that only the new side cannot use. HTTPS is
// sure to fail where a listener may not read its own, whereas a Secret may be kept elsewhere.
func (d *differ) compareCertificates() {
	faults := d.snapshots[after].certificateFaults()
	if len(faults) == 0 {
		return
	}
	known := map[string]bool{}
	for _, f := range d.snapshots[before].certificateFaults() {
		known[f.Message] = true
	}
	type place struct {
		object source.Ref
		field  string
	}
	needed := map[place]bool{}
	for _, route := range d.snapshots[after].routes {
		switch l := route.Listener(); {
		case !d.coversHost(route.Host):
		case l == nil:
			needed[place{object: route.Origin.Ref}] = true
		case !slices.ContainsFunc(l.Certificates, func(c source.SecretRef) bool { return c.Invalid == nil }):
			for _, c := range l.Certificates {
				needed[place{l.Parent, c.Field}] = true
			}
		}
	}
	for _, f := range faults {
		if !known[f.Message] && (needed[place{f.Origin, f.Field}] || needed[place{object: f.Origin}]) {
			f.Reason, f.Message = "", "HTTPS has no certificate on the new side: "+f.Message
			d.reportObject(ChangeRemoved, f.Code == source.CodeNotPermitted, f)
		}
	}
}

func (s *snapshot) certificateFaults() (faults []source.Finding) {
	for _, report := range s.reports {
		for _, f := range report.Findings {
			if (f.Code == source.CodeNotPermitted || f.Code == source.CodeMissingSecret) && strings.Contains(f.Field, ".tls") {
				faults = append(faults, f)
			}
		}
	}
	slices.SortFunc(faults, describe.CompareFindings)
	return faults
}
