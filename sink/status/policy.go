package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/backendtls"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// maxAncestors is the most that a policy's status may list.
const maxAncestors = 16

// policies reports on BackendTLSPolicies.
type policies struct{ entryList }

func newPolicies(controller string) policies {
	return policies{entryList{controller, "ancestors", "ancestorRef", maxAncestors, conditionTypes{accepted, resolvedRefs}}}
}

func (policies) observe(*resolve.Object, *observation) {}

func (k policies) want(r *sink.Report, _ *observation) (update, bool) {
	status, _ := backendtls.Fact.Get(r.Facts)
	var entries []entry
	for _, a := range status.Ancestors {
		if g := a.Gateway; a.Controller == k.controller && len(entries) < maxAncestors {
			entries = append(entries, entry{source.ParentRef{Group: g.Group, Kind: g.Kind, Namespace: g.Namespace, Name: g.Name}, []metav1.Condition{
				condition(accepted, status.Accepted, r.Origin.Generation),
				condition(resolvedRefs, status.ResolvedRefs, r.Origin.Generation),
			}})
		}
	}
	return k.update(entries), len(entries) > 0
}
