package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/policies"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
)

// maxAncestors is the most that a policy's status may list.
const maxAncestors = 16

// policyKind reports on one kind of policy object.
type policyKind struct{ entryList }

func newPolicyKind(controller string) policyKind {
	return policyKind{entryList{controller, "ancestors", "ancestorRef", maxAncestors, conditionTypes{accepted, resolvedRefs}}}
}

func (policyKind) observe(*resolve.Object, *observation) {}

func (k policyKind) want(r *sink.Report, _ *observation) (update, bool) {
	status, _ := policies.Fact.Get(r.Facts)
	conditions := []metav1.Condition{condition(accepted, status.Accepted, r.Origin.Generation)}
	if status.ResolvedRefs.Reason != "" {
		conditions = append(conditions, condition(resolvedRefs, status.ResolvedRefs, r.Origin.Generation))
	}
	var entries []entry
	for _, a := range status.Ancestors {
		if g := a.Ref; a.Controller == k.controller && len(entries) < maxAncestors {
			entries = append(entries, entry{source.ParentRef{Group: g.Group, Kind: g.Kind, Namespace: g.Namespace, Name: g.Name}, conditions})
		}
	}
	return k.update(entries), len(entries) > 0
}
