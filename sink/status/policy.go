package status

import (
	"slices"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/routefeed/routefeed/internal/kube/kubewrite"
	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/sink"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// maxAncestors is the most that a policy's status may list.
const maxAncestors = 16

// policyKind reports on one kind of policy object.
type policyKind struct{ entryList }

func (s *Sink) addPolicies(r source.Resource) {
	if !slices.Contains(s.description.Inputs, resolve.Dependency(unservedGateways)) {
		s.description.Inputs = append(s.description.Inputs, unservedGateways, ingressClasses)
	}
	s.write(r, kubewrite.Raw(r), policyKind{entryList{s.controller, "ancestors", "ancestorRef", maxAncestors, conditionTypes{accepted, resolvedRefs}}})
}

// These have possible ancestors, by their controller.
var (
	unservedGateways = byController(resolve.NewResolvedInput(kinds.Gateway, func(d *source.Draft) (policystate.Ancestor, bool) {
		if g, ok := attach.GatewayFact.Get(d.Facts); ok && g.Excluded {
			return policystate.Ancestor{Ref: g.Gateway, Controller: g.Controller}, true
		}
		return policystate.Ancestor{}, false
	}))
	ingressClasses = byController(resolve.NewInput(kinds.IngressClass, func(c *networkingv1.IngressClass) (policystate.Ancestor, bool) {
		kind := kinds.IngressClass.Kind
		return policystate.Ancestor{Ref: source.Ref{Group: kind.Group, Kind: kind.Kind, Name: c.Name}, Controller: c.Spec.Controller}, true
	}))
)

func byController(all *resolve.Input[policystate.Ancestor]) *resolve.Index[policystate.Ancestor] {
	return resolve.NewIndex(all, func(a policystate.Ancestor) []string { return []string{a.Controller} })
}

func ancestorRef(a policystate.Ancestor) source.ParentRef {
	return source.ParentRef{Group: a.Ref.Group, Kind: a.Ref.Kind, Namespace: a.Ref.Namespace, Name: a.Ref.Name}
}

func (k policyKind) observe(o *resolve.Object, seen *observation) {
	for _, gateway := range unservedGateways.List(o, k.controller) {
		seen.unserved = append(seen.unserved, ancestorRef(gateway))
	}
	for _, class := range ingressClasses.List(o, k.controller) {
		if _, served := classControllers.Get(o, "", class.Ref.Name); !served {
			seen.unserved = append(seen.unserved, ancestorRef(class))
		}
	}
}

func (k policyKind) want(r *sink.Report, seen *observation) (update, bool) {
	status, _ := policystate.Fact.Get(r.Facts)
	conditions := []metav1.Condition{condition(accepted, status.Accepted, r.Origin.Generation)}
	if status.ResolvedRefs.Reason != "" {
		conditions = append(conditions, condition(resolvedRefs, status.ResolvedRefs, r.Origin.Generation))
	}
	var entries []entry
	for _, a := range status.Ancestors {
		if ref := ancestorRef(a); a.Controller == k.controller && len(entries) < maxAncestors && !slices.Contains(seen.unserved, ref) {
			entries = append(entries, entry{ref, conditions})
		}
	}
	u := k.update(entries)
	u.keep = seen.unserved
	return u, len(entries) > 0
}
