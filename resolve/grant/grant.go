// Package grant enforces ReferenceGrants: on the backends, mirrors and policies of any
// kind of route, and on the certificates of Gateways and ListenerSets.
//
// A grant is never assumed, and counts only within its own source.
package grant

import (
	"fmt"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/routefeed/routefeed/resolve"
	"github.com/routefeed/routefeed/resolve/attach"
	"github.com/routefeed/routefeed/resolve/internal/selection"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kinds"
)

// grants has a key for each reference that a grant permits, so that an edit
// wakes only the objects whose answer changes.
var grants = resolve.NewIndex(resolve.NewInput(kinds.ReferenceGrant, permitted), func(keys []string) []string { return keys })

// faults holds what is wrong with the grants that an API server would refuse.
var faults = resolve.NewInput(kinds.ReferenceGrant, faultOf)

// maxEntries is the CRD's limit for from and to. Files bypass it, and the number
// of keys is the product of the two.
const maxEntries = 16

func faultOf(g *gatewayv1.ReferenceGrant) (source.Finding, bool) {
	field, entries := "spec.from", len(g.Spec.From)
	if entries > 0 && entries <= maxEntries {
		field, entries = "spec.to", len(g.Spec.To)
	}
	if entries > 0 && entries <= maxEntries {
		return source.Finding{}, false
	}
	return source.Finding{Severity: source.Error, Code: source.CodeInvalid, Field: field,
		Message: fmt.Sprintf("with %d entries the grant permits nothing; list from 1 to %d", entries, maxEntries)}, true
}

func permitted(g *gatewayv1.ReferenceGrant) ([]string, bool) {
	if _, faulty := faultOf(g); faulty {
		return nil, false
	}
	var keys []string
	for _, f := range g.Spec.From {
		from := source.Ref{Group: string(f.Group), Kind: string(f.Kind), Namespace: string(f.Namespace)}
		for _, t := range g.Spec.To {
			key := kindKey(from, source.Ref{Group: string(t.Group), Kind: string(t.Kind), Namespace: g.Namespace})
			if t.Name != nil {
				key = source.JoinID(key, string(*t.Name))
			}
			keys = append(keys, key)
		}
	}
	return keys, true
}

func kindKey(from, to source.Ref) string {
	return source.JoinID(from.Group, from.Kind, from.Namespace, to.Group, to.Kind, to.Namespace)
}

// Input returns what a resolver that calls [Check] must list among its inputs.
func Input() resolve.Dependency { return grants }

// Check returns nil if o may refer to the object to, and otherwise a problem
// that says which grant is missing. References within a namespace, and from or
// to an object without one, need no grant and read nothing.
func Check(o *resolve.Object, to source.Ref) *source.Problem {
	from := o.Origin.Ref
	if to.Namespace == from.Namespace || to.Namespace == "" || from.Namespace == "" {
		return nil
	}
	if key := kindKey(from, to); grants.Has(o, key) || grants.Has(o, source.JoinID(key, to.Name)) {
		return nil
	}
	return &source.Problem{Code: source.CodeNotPermitted, Message: fmt.Sprintf(
		"%s is in another namespace; add a ReferenceGrant in %q from %s in %q to this %s",
		to, to.Namespace, from.Kind, from.Namespace, to.Kind)}
}

// New returns the resolver named "grant". It must run before those that look
// for the objects referred to, so that nobody learns what exists in a namespace
// that they may not refer to.
func New() resolve.Resolver {
	return resolve.New(resolve.Description{
		Name:     "grant",
		Stage:    resolve.StageCheck,
		Inputs:   []resolve.Dependency{grants, faults},
		Subjects: []source.Resource{kinds.Gateway, kinds.ListenerSet, kinds.ReferenceGrant},
	}, enforce)
}

func enforce(o *resolve.Object) error {
	if o.Is(kinds.ReferenceGrant) {
		if fault, ok := faults.Get(o, o.Origin.Namespace, o.Origin.Name); ok {
			o.Findings = append(o.Findings, fault)
		}
	}
	if selection.Excluded(o) {
		return nil
	}
	attach.CheckReferences(o, func(ref attach.Reference) *source.Problem { return Check(o, ref.To) })
	own := ownServices(o)
	for t := range o.Targets() {
		if t.Invalid != nil || own[t] || t.Type == source.TargetName {
			continue
		}
		kind := kinds.Service.Kind
		if t.Resource != nil {
			kind = *t.Resource
		}
		if t.Invalid = Check(o, source.Ref{Group: kind.Group, Kind: kind.Kind, Namespace: t.Namespace, Name: t.Name}); t.Invalid != nil {
			o.Findf(source.Error, t.Invalid.Code, t.Field, "%s", t.Invalid.Message).Reason = string(gatewayv1.RouteReasonRefNotPermitted)
		}
	}
	CheckSecrets(o)
	return nil
}

// ownServices returns those that policies name in their own namespace. They need
// no grant, even where a Gateway's policy is on the route of another.
func ownServices(o *resolve.Object) (own map[*source.Target]bool) {
	for i := range o.Routes {
		for f := range o.Routes[i].AllFilters() {
			for j := 0; f.Policy != nil && j < len(f.Policy.Services); j++ {
				if own == nil {
					own = map[*source.Target]bool{}
				}
				own[&f.Policy.Services[j]] = f.Policy.Services[j].Namespace == f.Policy.Namespace
			}
		}
	}
	return own
}

// CheckSecrets marks as invalid the Secrets that the object's policies may not refer to.
func CheckSecrets(o *resolve.Object) {
	for s, policy := range o.Secrets() {
		if s.Invalid != nil || s.Namespace == policy.Namespace {
			continue
		}
		if s.Invalid = Check(o, source.Ref{Kind: kinds.Secret.Kind.Kind, Namespace: s.Namespace, Name: s.Name}); s.Invalid != nil {
			o.Findf(source.Error, s.Invalid.Code, s.Field, "%s", s.Invalid.Message).Reason = string(gatewayv1.RouteReasonRefNotPermitted)
		}
	}
}
