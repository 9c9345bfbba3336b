package status

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

func TestARouteWhoseRulesAllRefuseIsNotPartlyValid(t *testing.T) {
	var o resolve.Object
	conditions := func() (all []string) {
		var seen observation
		routes{}.observe(&o, &seen)
		parent := attach.Parent{Outcome: &attach.Outcome{Accepted: holds(accepted)}}
		for _, c := range conditionsAt(parent, &sink.Report{Origin: &source.Origin{}, Findings: o.Findings}, seen.routeless) {
			all = append(all, c.Type+"="+string(c.Status))
		}
		return all
	}
	unread := o.Unread("spec.rules[1].filters[0]", "UnsupportedValue", source.Extension{Kind: "ExternalAuth"})
	o.Routes = []source.IngressValues{{Field: "spec.rules[1].matches[0]", Filters: []source.Filter{unread}}}
	assert.Equal(t, []string{"Accepted=False", "ResolvedRefs=True"}, conditions())
	o.Routes = append(o.Routes, source.IngressValues{Field: "spec.rules[10]"})
	assert.Equal(t, []string{"Accepted=True", "ResolvedRefs=True", "PartiallyInvalid=True"}, conditions())
}
