package inspect

import (
	"fmt"
	"slices"

	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
)

// sectionFindings reports the unread policies that name a port or a listener which
// their target lacks. A target that is not in the input may have any.
func (s *snapshot) sectionFindings() (findings []source.Finding) {
	sections := map[source.Ref][]string{}
	for _, o := range s.foreign {
		if o.Service != nil {
			for _, port := range o.Service.Ports {
				sections[plainRef(o.Ref)] = append(sections[plainRef(o.Ref)], port.Name)
			}
		}
	}
	for _, report := range s.reports {
		if g, ok := attach.GatewayFact.Get(report.Facts); ok {
			for _, l := range g.Listeners {
				sections[plainRef(report.Origin.Ref)] = append(sections[plainRef(report.Origin.Ref)], l.Name)
			}
		}
	}
	for _, o := range s.foreign {
		for _, t := range o.Targets {
			target, section := targetOf(o, t), "listener"
			if t.Kind == "Service" {
				section = "port"
			}
			if names, known := sections[target]; known && t.SectionName != "" && !slices.Contains(names, t.SectionName) {
				findings = append(findings, source.Finding{
					Code: source.CodeNotAttached, Severity: source.Warning, Origin: o.Ref, File: o.File, Line: o.Line,
					Message: fmt.Sprintf("%s has no %s named %q, so the policy does not apply there; correct the sectionName", target, section, t.SectionName),
				})
			}
		}
	}
	return findings
}
