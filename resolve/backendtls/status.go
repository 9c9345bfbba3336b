package backendtls

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/internal/policystate"
	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

var portNames = resolve.NewInput(kinds.Service, func(s *corev1.Service) (names []string, _ bool) {
	for _, p := range s.Spec.Ports {
		if p.Name != "" {
			names = append(names, p.Name)
		}
	}
	return names, true
})

func (r *resolver) report(o *resolve.Object, d *definition) {
	policy, references := d.complete(o)
	refusals := d.checkTargets(o)
	o.Findings = slices.Concat(o.Findings, d.mistakes, d.ignored, references, refusals)

	status := policystate.Status{
		Accepted:     attach.Condition{Status: true, Reason: string(gatewayv1.PolicyReasonAccepted)},
		ResolvedRefs: attach.Condition{Status: true, Reason: string(gatewayv1.BackendTLSPolicyReasonResolvedRefs)},
	}
	if i := slices.IndexFunc(references, func(f source.Finding) bool { return f.Severity == source.Error }); i >= 0 {
		status.ResolvedRefs = conditionOf(references[i])
	}
	switch {
	case len(d.mistakes) > 0:
		status.Accepted = conditionOf(d.mistakes[0])
	case len(refusals) == len(d.targets):
		status.Accepted = conditionOf(refusals[0])
	case policy.Invalid != nil:
		status.Accepted = attach.Condition{Reason: string(gatewayv1.BackendTLSPolicyReasonNoValidCACertificate), Message: policy.Invalid.Message}
	}
	if !r.noAncestors {
		status.Ancestors = d.ancestors(o)
	}
	policystate.Fact.Set(&o.Facts, status)
}

func conditionOf(f source.Finding) attach.Condition {
	return attach.Condition{Reason: f.Reason, Message: problemOf(f).Message}
}

// checkTargets returns a finding for each target that the policy does not govern.
func (d *definition) checkTargets(o *resolve.Object) (refusals []source.Finding) {
	for _, t := range d.targets {
		key := serviceKey(d.origin.Namespace, t.service)
		ports, found := portNames.Get(o, d.origin.Namespace, t.service)
		switch best := winner(byService.List(o, key), t.service, t.port); {
		case !found && !portNames.Assumed(o):
			refusals = append(refusals, failure(source.CodeMissingBackend, gatewayv1.PolicyReasonTargetNotFound, t.field,
				fmt.Sprintf("Service %s does not exist; create it or correct the name", key)))
		case found && t.port != "" && !slices.Contains(ports, t.port):
			refusals = append(refusals, failure(source.CodeMissingBackend, gatewayv1.PolicyReasonTargetNotFound, t.field+".sectionName",
				fmt.Sprintf("Service %s has no port named %q; add it to the Service or correct the name", key, t.port)))
		case best.origin.Name != d.origin.Name:
			refusals = append(refusals, failure(source.CodeConflict, gatewayv1.PolicyReasonConflicted, t.field,
				fmt.Sprintf("%v has the same target and comes first; delete one of the two", best.origin.Ref)))
		}
	}
	return refusals
}

// A user is a route object, with the Gateways that serve it and the Services
// that it leads to.
type user struct {
	gateways []policystate.Ancestor
	services []string
}

var httpUsers, grpcUsers, tlsUsers = usersOf(kinds.HTTPRoute), usersOf(kinds.GRPCRoute), usersOf(kinds.TLSRoute)

// passesThrough reports whether the client's own TLS reaches the backend, so that no policy applies.
func passesThrough(route source.IngressValues) bool {
	return route.Listener() != nil && route.Listener().Passthrough
}

func usersOf(kind source.Resource) *resolve.Index[user] {
	return resolve.NewIndex(resolve.NewResolvedInput(kind, func(d *source.Draft) (u user, _ bool) {
		for t := range d.Targets() {
			// Without a grant, a route must not get its Gateway into another's status.
			if t.Invalid == nil || t.Invalid.Code == source.CodeMissingBackend {
				u.services = append(u.services, serviceKey(t.Namespace, t.Name))
			}
		}
		u.gateways, u.services = policystate.AncestorsOf(slices.DeleteFunc(slices.Clone(d.Routes), passesThrough)), distinct(u.services)
		return u, len(u.gateways) > 0
	}), func(u user) []string { return u.services })
}

func (d *definition) ancestors(o *resolve.Object) (all []policystate.Ancestor) {
	for _, t := range d.targets {
		key := serviceKey(d.origin.Namespace, t.service)
		for _, u := range slices.Concat(httpUsers.List(o, key), grpcUsers.List(o, key), tlsUsers.List(o, key)) {
			all = append(all, u.gateways...)
		}
	}
	return policystate.Distinct(all)
}

func distinct(keys []string) []string {
	slices.Sort(keys)
	return slices.Clone(slices.Compact(keys))
}
