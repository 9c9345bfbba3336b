package policies

import (
	"fmt"
	"slices"
	"strings"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// A usage says which policies the routes of one object have.
type usage struct {
	keys      []string
	ancestors []policystate.Ancestor
}

// usageKey finds the objects that have d through a target, or with the zero target in any way.
func (d *definition) usageKey(t target) string {
	return source.JoinID(d.origin.Namespace, d.origin.Name, t.Group, t.Kind, t.Name, t.SectionName)
}

// users are the objects of one kind that have policies.
type users struct {
	kind  source.Kind
	input *resolve.Input[usage]
	index *resolve.Index[usage]
}

// A parent is a Gateway or a ListenerSet.
type parent struct {
	ancestor policystate.Ancestor
	sections []string
}

var gateways, listenerSets = parentsOf(kinds.Gateway), parentsOf(kinds.ListenerSet)

func parentsOf(r source.Resource) *resolve.Input[parent] {
	return resolve.NewResolvedInput(r, func(d *source.Draft) (parent, bool) {
		g, ok := attach.GatewayFact.Get(d.Facts)
		if !ok {
			return parent{}, false
		}
		p := parent{policystate.Ancestor{Ref: g.Gateway, Controller: g.Controller}, []string{""}}
		for i := range g.Listeners {
			p.sections = append(p.sections, g.Listeners[i].Name)
		}
		return p, true
	})
}

var parentInputs = map[source.Kind]*resolve.Input[parent]{kinds.Gateway.Kind: gateways, kinds.ListenerSet.Kind: listenerSets}

func isParent(t target) bool { return parentInputs[t.in("").GroupKind()] != nil }

func (r *resolver) report(o *resolve.Object, d *definition) {
	status := policystate.Status{Accepted: attach.Condition{Status: true, Reason: string(gatewayv1.PolicyReasonAccepted)}}
	var refusals []attach.Condition
	refuse := func(severity source.Severity, code source.Code, reason gatewayv1.PolicyConditionReason, field, message string) {
		o.Findf(severity, code, field, "%s", message).Reason = string(reason)
		refusals = append(refusals, attach.Condition{Reason: string(reason), Message: field + ": " + message})
	}
	if d.invalid != nil {
		refuse(source.Error, d.invalid.Code, gatewayv1.PolicyReasonInvalid, "spec", d.invalid.Message)
	}
	for _, u := range r.users {
		for _, used := range u.index.List(o, d.usageKey(target{})) {
			status.Ancestors = append(status.Ancestors, used.ancestors...)
		}
	}
	for i, t := range d.targets {
		field, ref := fmt.Sprintf("spec.targetRefs[%d]", i), t.in(d.origin.Namespace)
		if !r.findTarget(o, d, t, &status) {
			name := strings.TrimSuffix(ref.String()+", section "+t.SectionName, ", section ")
			refuse(source.Warning, source.CodeNotAttached, gatewayv1.PolicyReasonTargetNotFound, field,
				fmt.Sprintf("the policy has no effect on %s of the group %q, since this feed has no route for that; correct the reference", name, t.Group))
			continue
		}
		all := r.byTarget.List(o, keyOf(ref))
		for _, f := range d.filters {
			if winner := d.rival(all, t, f); winner != nil {
				refuse(source.Error, source.CodeConflict, gatewayv1.PolicyReasonConflicted, field,
					fmt.Sprintf("%s sets %s on the same target and comes first; delete one of the two", winner.origin.Ref, f.Policy.Type))
				break
			}
		}
	}
	if d.invalid != nil || len(refusals) > 0 && len(refusals) == len(d.targets) {
		status.Accepted = refusals[0]
	}
	status.Ancestors = policystate.Distinct(status.Ancestors)
	policystate.Fact.Set(&o.Facts, status)
}

// findTarget reports whether a target exists or has to be assumed, and adds the
// ancestor of a Gateway or ListenerSet.
func (r *resolver) findTarget(o *resolve.Object, d *definition, t target, status *policystate.Status) bool {
	kind := t.in("").GroupKind()
	if input := parentInputs[kind]; input != nil {
		p, found := input.Get(o, d.origin.Namespace, t.Name)
		if found {
			status.Ancestors = append(status.Ancestors, p.ancestor)
		}
		return slices.Contains(p.sections, t.SectionName) || input.Assumed(o)
	}
	return slices.ContainsFunc(r.users, func(u users) bool { return u.index.Has(o, d.usageKey(t)) || u.kind == kind && u.input.Assumed(o) })
}
